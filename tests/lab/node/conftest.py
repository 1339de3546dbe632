"""The cluster tests' fixtures, with every workspace on the second node. So their tests can run here too."""

import functools
import os

import pytest

from tests.cluster.conftest import _inside_the_local_cluster, _workspaces, agent, store, workspace  # noqa: F401
from tests.lab.node.machine import PINNED
from tests.waiting import PATIENCE


def pytest_collection_modifyitems(config, items):
    if "LAB_MONITOR" not in os.environ:
        pytest.exit("These tests run through hack/lab node.", returncode=2)
    for item in items:
        item.add_marker(pytest.mark.timeout(float(config.getini("timeout")) * PATIENCE))


@pytest.fixture
def new_workspace():
    with _workspaces() as make:
        yield functools.partial(make, **PINNED)


@pytest.fixture(scope="module")
def module_workspace():
    with _workspaces() as make:
        yield functools.partial(make, **PINNED)
