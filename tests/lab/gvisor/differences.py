"""A plugin that leaves out the cluster tests of what gVisor does otherwise. docs/gvisor.md tells users."""

import os

import pytest

# By the start of a test's name, with the reason.
_ALWAYS = {}
_BY_CLASS = {"runsc-bookworm": {}, "runsc-trixie": {}}


def pytest_collection_modifyitems(items):
    reasons = _ALWAYS | _BY_CLASS[os.environ["TEST_RUNTIME_CLASS"]]
    for item in items:
        for start, reason in reasons.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
