"""The order of the tests, and their turns at the cluster.

Cluster tests share it, and a file of disruptive tests has it alone, also across pytest runs.
A file with the mark `quiet_machine` waits until no other runs, in either cluster.
"""

import contextlib
import fcntl
import hashlib

import pytest

from devenv.paths import CACHE, CHECKOUT_NAME, FIRST_CLUSTER_NAME

_MODES = {"cluster": fcntl.LOCK_SH, "disruptive": fcntl.LOCK_EX}
_HELD = pytest.StashKey()


def kind_of(item):
    return item.path.parent.name


def needs_quiet(item):
    return item.get_closest_marker("quiet_machine") is not None


def pytest_configure(config):
    config.addinivalue_line("markers", "quiet_machine: the whole file needs the processor to itself")


def pytest_addoption(parser):
    parser.addoption("--order-seed", help="shuffle the files, and the tests in each, by this text")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Any order works. The short files that need no cluster fill the gaps as the long ones end.

    With the disruptive files last, nothing waits for them.
    """

    # By name, so that a file runs in the same order alone as among the rest, and a new test moves no other.
    def place(name):
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    if seed := config.getoption("--order-seed"):
        items.sort(key=lambda item: (place(item.nodeid.partition("::")[0]), place(item.nodeid)))
    items.sort(key=lambda item: (needs_quiet(item), {"cluster": 0, "disruptive": 2}.get(kind_of(item), 1)))


@contextlib.contextmanager
def _lock(name, mode):
    path = CACHE / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, mode)
        try:
            yield
        finally:
            # Closing alone would leave it to a child that a test has forked.
            fcntl.flock(file, fcntl.LOCK_UN)


def _take_turn(item):
    with contextlib.ExitStack() as held:
        if mode := _MODES.get(kind_of(item)):
            # Whoever waits keeps newcomers out, so sharers can't starve a disruptive file.
            with _lock(f"{CHECKOUT_NAME}-queue", fcntl.LOCK_EX):
                held.enter_context(_lock(f"{CHECKOUT_NAME}-tests", mode))
        # This has no queue: a quiet file should come after the others, rather than hold them up.
        mode = fcntl.LOCK_EX if needs_quiet(item) else fcntl.LOCK_SH
        held.enter_context(_lock(f"{FIRST_CLUSTER_NAME}-machine", mode))
        return held.pop_all()


# Outermost, so that the wait does not count against the test's time limit.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """The turn lasts for a whole file, since its fixtures do."""
    stash = item.config.stash
    if _HELD not in stash:
        stash[_HELD] = _take_turn(item)
    try:
        return (yield)
    finally:
        if nextitem is None or nextitem.path != item.path:
            stash[_HELD].close()
            del stash[_HELD]
