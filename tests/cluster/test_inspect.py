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
from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import BUSYBOX


@pytest.fixture(scope="module")
def credentials(module_workspace):
    return module_workspace(setup="useradd -m agent; chown agent /workspace").running().credentials()


@pytest.fixture
async def sandbox_env(credentials):
    async with AsyncClient(*credentials) as client:
        yield ExecbaySandbox(client, user="agent")


def evaluate(settings, tmp_path):
    """Returns the manifest that the sample's Workspace had."""

    @solver
    def reader():
        async def solve(state, generate):
            state.output.completion = (await sandbox().exec(["sh", "-c", "cat given"])).stdout
            name = sandbox().as_type(ExecbaySandbox).client.name
            state.metadata["workspace"] = cluster.get("workspace", name)
            return state

        return solve

    (config := tmp_path / "execbay.yaml").write_text(settings)
    sample = Sample(input="Read it.", target="a given file", files={"given": "a given file\n"})
    task = Task([sample], solver=reader(), scorer=includes(), sandbox=("execbay", str(config)))

    (log,) = eval(task, model="mockllm/model", log_dir=str(tmp_path), display="none")

    assert (log.status, log.samples[0].scores["includes"].value) == ("success", "C")
    made = log.samples[0].metadata["workspace"]
    assert made["metadata"]["uid"] not in [each["metadata"]["uid"] for each in cluster.items("workspaces")]
    return made


def test_an_evaluation_gets_a_workspace_for_its_sample_and_leaves_none(tmp_path):
    made = evaluate(f"spec:\n  image: {BUSYBOX}\n", tmp_path)

    assert (made["metadata"]["name"][:4], made["spec"]["image"]) == ("sdk-", BUSYBOX)


def test_with_an_accounts_key_it_needs_no_kubeconfig(tmp_path, monkeypatch):
    with accounts.made() as make, monkeypatch.context() as changed:
        account = make.account(templates=[make.template()])
        for name, value in zip(("EXECBAY_URL", "EXECBAY_KEY"), account.credentials(), strict=True):
            changed.setenv(name, value)
        changed.setenv("KUBECONFIG", str(tmp_path / "absent"))

        spec = evaluate("{labels: {eval: reading}, ttl: 1h}", tmp_path)["spec"]

    assert (spec["account"], spec["labels"], "expiresAt" in spec) == (account.name, {"eval": "reading"}, True)
