"""In CI a skip is a failure, since a test that did not run would pass for one that did.
Elsewhere the run ends by saying what it left out."""

import collections
import os

import pytest

# The tests that may skip in CI, by the start of their id, each with the reason.
ALLOWED = {}


def _judge(report):
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and os.environ.get("CI") and not report.nodeid.startswith(tuple(ALLOWED)):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}\nIn CI only the tests in tests/skips.py may skip."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _judge((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _judge((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    yield
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = collections.Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        terminalreporter.section("This run says nothing about these tests", yellow=True, bold=True)
        for reason, count in reasons.most_common():
            terminalreporter.line(f"{count:4} did not run: {reason}")
