"""Inspect's own conformance suite, unchanged. It runs as a user, since no mode binds root."""

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import sandbox
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from execbay import AsyncClient
from execbay.adapters.inspect import ExecbaySandbox
from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import BUSYBOX


@pytest.fixture(scope="module")
def credentials(module_workspace):
    return module_workspace(setup="useradd -m agent; chown agent /workspace").running().credentials()


@pytest.fixture
async def sandbox_env(credentials):
    async with AsyncClient(*credentials) as client:
        yield ExecbaySandbox(client, user="agent")


def test_an_evaluation_gets_a_workspace_for_its_sample_and_leaves_none(tmp_path):
    @solver
    def reader():
        async def solve(state, generate):
            state.output.completion = (await sandbox().exec(["sh", "-c", "cat given; hostname"])).stdout
            return state

        return solve

    (config := tmp_path / "execbay.yaml").write_text(f"spec:\n  image: {BUSYBOX}\n")
    sample = Sample(input="Read it.", target="a given file", files={"given": "a given file\n"})
    task = Task([sample], solver=reader(), scorer=includes(), sandbox=("execbay", str(config)))

    (log,) = eval(task, model="mockllm/model", log_dir=str(tmp_path), display="none")

    assert (log.status, log.samples[0].scores["includes"].value) == ("success", "C")
    name = log.samples[0].output.completion.split()[-1].rpartition("-")[0]
    assert (name[:4], cluster.attempt("get", "workspace", name).returncode) == ("sdk-", 1)
