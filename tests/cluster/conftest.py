import contextlib
import os

import pytest

from tests.cluster import vault
from tests.cluster.agent import Agent
from tests.cluster.workspaces import Workspace


@pytest.fixture(scope="session", autouse=True)
def _inside_the_local_cluster():
    # These tests delete pods of the release, so they must never meet a kubeconfig by accident.
    if not os.environ.get("EXECBAY_URL", "").startswith("http://127.0.0.1:"):
        pytest.exit("Cluster tests run through hack/test, or `hack/in pytest` after hack/up.", returncode=2)


@pytest.fixture(scope="module", autouse=True)
def closing_agents():
    yield
    while Agent.made:
        Agent.made.pop().close()


@contextlib.contextmanager
def _workspaces():
    with contextlib.ExitStack() as stack:

        def make(name=None, namespace="workspaces", **spec):
            workspace = Workspace(name, namespace)
            stack.callback(workspace.remove_all)
            return workspace.apply(**spec)

        yield make


@pytest.fixture
def new_workspace():
    with _workspaces() as make:
        yield make


@pytest.fixture(scope="module")
def module_workspace():
    with _workspaces() as make:
        yield make


@pytest.fixture(scope="module")
def store():
    """Makes a Secret of its keyword arguments, and returns the reference to each."""
    with contextlib.ExitStack() as stack:
        yield lambda **entries: stack.enter_context(vault.secret(entries))


@pytest.fixture(scope="module")
def workspace(module_workspace):
    """A default workspace that one file's tests share."""
    return module_workspace().running()


@pytest.fixture(scope="module")
def agent(workspace):
    return workspace.agent()
