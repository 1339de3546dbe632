"""A plugin that leaves out the cluster tests of what gVisor does otherwise. docs/gvisor.md tells users."""

import pytest

from tests.cluster.workspaces import RUNTIME_CLASS

# By the start of a test's name, with the reason.
_ALWAYS = {}
_BY_CLASS = {"runsc-bookworm": {}, "runsc-trixie": {}}


def pytest_collection_modifyitems(items):
    reasons = _ALWAYS | _BY_CLASS[RUNTIME_CLASS]
    for item in items:
        for start, reason in reasons.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
