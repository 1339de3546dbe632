"""In CI a skip is a failure, since a test that did not run would pass for one that did."""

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
