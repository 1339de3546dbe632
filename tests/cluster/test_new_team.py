"""docs/new-team.md, from its manifests on. tests/cluster/test_examples.py gives its values to the chart."""

import subprocess

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.accounts import Account
from tests.cluster.workspaces import BUSYBOX
from tests.pages import blocks
from tests.waiting import eventually

PAGE = "docs/new-team.md"


@pytest.fixture
def account():
    yield (account := Account("ml"))
    cluster.kubectl("delete", "workspacepools,workspacetemplates", "ml-python", "--ignore-not-found")
    account.remove_all()


def test_a_team_comes_works_and_leaves(account, tmp_path):
    def follow(*steps):
        script = "\n".join(each.content for each in steps).replace("team-ml", cluster.NAMESPACE)
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)

    *taking_on, replacing, leaving = blocks(PAGE, "sh")
    (tmp_path / "ml.yaml").write_text(blocks(PAGE, "yaml")[1].content.replace("python:3.13", BUSYBOX))

    output = follow(*taking_on)

    (pod,) = cluster.items("pods", "execbay.dev/workspace=ml-first")
    assert (pod["metadata"]["name"][:10], f"\n{pod['metadata']['name']}\n" in output) == ("ml-python-", True)
    assert '"label:project","running_hours"' in output
    old = account.at("ml-first")
    assert old.get("v1/me").is_success
    follow(replacing)
    eventually(lambda: old.get("v1/me").status_code == 401, 10)
    eventually(lambda: account.client().get("v1/account").is_success)
    follow(leaving)
    assert account.workspaces() == {}
    eventually(lambda: not cluster.items("pods,secrets", "execbay.dev/account=ml"))
