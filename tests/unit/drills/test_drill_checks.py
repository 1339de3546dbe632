"""Each check of the drills passes what is right, and fails on what is wrong."""

import base64
import collections
import contextlib
import random
import threading

import pytest

import execbay
from tests.drills import checks, faults
from tests.drills.checks import MIB, Size
from tests.drills.traffic import Flow, Scene, Traffic

SECRET = "0123456789abcdef0123456789abcdef"


def test_a_file_holds_the_acknowledged_write_or_all_of_a_later_one():
    file = checks.Versions()
    assert (file.lost(None), bool(file.lost(b""))) == ([], True)

    file.acknowledged(b"first")
    file.acknowledged(b"second")
    file.attempted(b"third")

    found = (b"second", b"third", b"first", b"thi", None)
    assert [bool(file.lost(each)) for each in found] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (checks.changed, (b"ab", b"ab"), (b"ab", b"a")),
        (checks.changed, (b"", b""), (b"ab", b"ba")),
        (checks.repeated, (["1", "2"],), (["1", "2", "1"],)),
        (checks.missing, (["1"], ["1", "2"]), (["1", "2"], ["2"])),
        (checks.over_limit, (["a", "b"], 2), (["a", "b", "c"], 2)),
        (checks.uncounted, (5, 6), (5, 4)),
        (checks.mischarged, (8, [10], 20), (7, [10], 20)),
        (checks.mischarged, (22, [10], 20), (23, [10], 20)),
        (checks.mischarged, (17, [10, 10], 30), (10, [10, 10], 30)),
        (checks.undocumented, ("evicted", "", {"evicted"}), ("internal_error", "", {"evicted"})),
        (checks.stuck, ({"forks": 1}, {"forks": 2}), ({"forks": 1}, {"forks": 1})),
        (checks.stuck, ({}, {"forks": 1}), ({}, {"forks": 0, "files": 9})),
    ],
)
def test_a_check_tells_right_from_wrong(check, right, wrong):
    assert (check(*right), len(check(*wrong))) == ([], 1)


@pytest.mark.parametrize("before", ["", "a", "ab", "user:"])
@pytest.mark.parametrize("encode", [bytes, base64.b64encode, lambda text: text.hex().encode()])
def test_a_secret_is_found_in_its_encodings(before, encode):
    search = checks.Search({"the token": SECRET}, {})

    assert search.leaks("logs", encode(f"{before}{SECRET}!".encode())) == ["the token is there"]
    assert search.leaks("logs", encode(f"{before}{'*' * 32}!".encode())) == []


def test_a_search_that_never_meets_its_control_is_blind():
    search = checks.Search({}, {"logs": b"secret.use", "files": b"plain"})

    search.leaks("logs", b"a line about secret.use, in plain words")
    search.leaks("files", b"")

    assert search.blind() == ["the search of files never met b'plain'"]


def sizes(bytes_each=0, faults_for_a_descriptor=1000):
    """Of a process that warms up, and whose calls come and go."""
    chance = random.Random(1)
    return [
        Size(
            (60 + min(n, 100) // 5) * MIB + chance.randrange(2 * MIB) + n * bytes_each,
            30 + chance.randrange(12) + n // faults_for_a_descriptor,
        )
        for n in range(500)
    ]


def test_a_leak_is_told_from_warming_up_and_from_noise():
    assert checks.grown(sizes()) == []
    assert [each.split()[0] for each in checks.grown(sizes(bytes_each=20_000))] == ["memory"]
    assert [each.split()[0] for each in checks.grown(sizes(faults_for_a_descriptor=50))] == ["descriptors"]


def test_a_violation_is_told_at_once_and_only_once():
    findings = checks.Findings((told := []).append)

    for problems in ([], ["7 ran twice"], ["7 ran twice"]):
        findings.judge(checks.ONCE, "commands", problems)

    assert told == ['VIOLATION of "nothing runs twice" by commands: 7 ran twice']
    assert (findings.looks[checks.ONCE], len(findings.violations)) == (3, 1)


class Failing(Flow):
    kinds, documented = ("forks",), {"evicted"}

    def connect(self):
        return contextlib.nullcontext()

    def round(self, client, number):
        raise self.credentials


@pytest.mark.parametrize(
    ("error", "violated"),
    [
        (execbay.CommandLostError("evicted", "Gone."), []),
        (execbay.CommandLostError("evicted", f"Gone with {SECRET}."), [checks.SECRETS]),
        (execbay.ServerError(500, "internal_error", "Oh."), [checks.CALLS]),
        (KeyError("a mistake in the drill itself"), [checks.CALLS]),
    ],
)
def test_traffic_that_never_succeeds_fails_the_drill(error, violated):
    findings = checks.Findings(list)
    flow = Failing(Scene(findings, {"the token": SECRET}), "saved", error)
    (stop := threading.Event()).set()

    flow.run(stop)
    Traffic(findings, [flow]).await_every_kind(seconds=0)

    assert [check for check, _ in findings.violations] == [*violated, checks.PROGRESS]


def test_a_seed_fixes_the_faults_and_every_kind_comes():
    shares = {name: fault.share for name, fault in faults.FAULTS.items() if fault.share}
    drawn = faults.draw(500, random.Random(1))

    assert drawn == faults.draw(500, random.Random(1)) != faults.draw(500, random.Random(2))
    assert collections.Counter(drawn) == shares
    assert min(shares.values()) >= 3
    assert set(faults.draw(30, random.Random(1))) == set(shares)
