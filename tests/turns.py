"""The order of the tests, and their turns at the cluster.

Cluster tests share it, and a file of disruptive tests has it alone, also across pytest runs.
"""

import fcntl
import hashlib

import pytest

from devenv.paths import CACHE, CHECKOUT_NAME

_MODES = {"cluster": fcntl.LOCK_SH, "disruptive": fcntl.LOCK_EX}
_HELD = pytest.StashKey()


def kind_of(item):
    return item.path.parent.name


def pytest_addoption(parser):
    parser.addoption("--order-seed", help="shuffle the files, and the tests in each, by this text")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Any order works. With the disruptive files last, nothing waits for them."""

    # By name, so that a file runs in the same order alone as among the rest, and a new test moves no other.
    def place(name):
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    if seed := config.getoption("--order-seed"):
        items.sort(key=lambda item: (place(item.nodeid.partition("::")[0]), place(item.nodeid)))
    items.sort(key=lambda item: kind_of(item) == "disruptive")


def _lock(name, mode):
    path = CACHE / "locks" / f"{CHECKOUT_NAME}-{name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    fcntl.flock(file := path.open("w"), mode)
    return file


# Outermost, so that the wait does not count against the test's time limit.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """The turn lasts for a whole file, since its fixtures do."""
    stash = item.config.stash
    if _HELD not in stash and (mode := _MODES.get(kind_of(item))):
        # Whoever waits keeps newcomers out, so sharers can't starve a disruptive file.
        with _lock("queue", fcntl.LOCK_EX):
            stash[_HELD] = _lock("tests", mode)
    try:
        return (yield)
    finally:
        if _HELD in stash and (nextitem is None or nextitem.path != item.path):
            stash[_HELD].close()
            del stash[_HELD]
