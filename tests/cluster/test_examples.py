"""The docs' examples, as they are printed but for placeholders."""

import os
import re
import shutil
import subprocess
from typing import get_args

import pytest
import yaml

from execbay.adapters.inspect import ExecbayConfig
from execbay_crds.workspace import Permission
from tests.cluster import accounts, network, oauth, vault, walkthrough
from tests.cluster import kubectl as cluster
from tests.cluster.agent import printed
from tests.cluster.cli import set_password
from tests.cluster.workspaces import Workspace, manifest
from tests.pages import PAGES, ROOT, blocks

PASSWORD = "an example's password"
# test_gitops.py may be using the example's own name meanwhile.
SHOP = "store"
WALKTHROUGHS = ["docs/first-workspace.md", "docs/new-team.md", "docs/security-tour.md"]
# test_account_sdk.py, test_story.py, test_restore.py and test_shards.py run these.
LEFT_OUT = {"README.md", "docs/story.md", "docs/backup.md", "docs/scale.md", *WALKTHROUGHS}
# test_credentials.py runs these in a workspace.
LEFT_OUT |= {"docs/credentials.md"}
# test_e2b_run_code.py runs this.
LEFT_OUT |= {"docs/e2b-run-code.md"}
# These deploy the release anew.
LEFT_OUT |= {"docs/development.md", "docs/install.md", "docs/lab.md", "docs/upgrading.md"}
# What a page takes for granted.
BEFORE = {
    "docs/files.md": "echo text >report.pdf; mkdir project; touch project/a",
    "docs/jobs.md": """JOB_ID=$(curl -H "Authorization: Bearer $EXECBAY_KEY" --json '{"command": "true"}' \\
        $EXECBAY_URL/api/v1/projects/demo/executor/run | jq -r .job_id)""",
    "docs/sign-in.md": "echo secret >client-secret",
    "docs/vault.md": 'cp "$OUTSIDE_SSH_KEY" id_ed25519',
    "docs/webdav.md": "export RCLONE_CONFIG=$PWD/conf XDG_CACHE_HOME=$PWD; mkdir project; touch project/a",
}
PLACEHOLDERS = {
    r"(?m)^pip install .*": "",
    r"10\.0\.0\.5:22": f"{network.FAR}:22",
    r"curl -u agent": 'curl -u "agent:$PASSWORD"',
    r"(execbay password|rclone obscure)": r'<<<"$PASSWORD" \1',
    r'"\$PASSWORD" (execbay password .* --owner)': r'"owner $PASSWORD" \1',
    r"ssh … ": "execbay ssh demo -- ",
    r"\./release|git push": "env",
    r"://git/token": "://{secret}/token",
    r"://ovh/my-key": "://{secret}/key",
    r"\| grep status=403": "",
    r"python:3\.13": "localhost/busybox:dev",
    r"workspace/shop": f"workspace/{SHOP}",
    r"--replicas=10": "--replicas=0",
    # The release's Secret and its sessions are every test's.
    r"(=\./client-secret|consolesessions --all)": r"\1 --dry-run=server",
    r"create secret generic sign-in": "create secret generic example",
    r"disconnect demo-3fa9c1d2e4": "disconnect $(execbay clients demo --json | jq -r '.[0].name')",
    r"executor/research": "executor/demo",
}
HOSTS = "## Hosts\n\n| ref | host | user |\n|---|---|---|\n| web1 | 203.0.113.80 | visitor |\n"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(each.content, id=f"{page}:{each.map[0]}")
        for page in PAGES
        for each in blocks(page, "yaml")
    ],
)
def test_the_cluster_or_the_chart_accepts(text):
    for example in yaml.safe_load_all(re.sub(r"(?<=sha256: )\w+…", "a" * 64, text)):
        if "namespace" in example:
            example = {"spec": ExecbayConfig.model_validate(example).spec}
        if "kind" not in example and example.keys() & {"spec", "keys"}:
            example = manifest("example", **example.get("spec", example))
        if "kind" in example:
            # A page's commands may have made one of this name, with a field that can't be changed.
            example["metadata"]["name"] = f"dry-{example['metadata']['name']}"
            command = ["kubectl", "-n", "workspaces", "apply", "--dry-run=server", "--filename=-"]
        else:
            command = ["helm", "template", "execbay", "charts/execbay", "--values=-"]
        result = subprocess.run(command, input=yaml.safe_dump(example), capture_output=True, text=True)

        assert result.returncode == 0, result.stderr


@pytest.mark.timeout(480)
@pytest.mark.parametrize("page", WALKTHROUGHS)
def test_a_walkthrough_prints_what_it_says(page, tmp_path):
    steps = walkthrough.follow(page, tmp_path)

    assert steps
    assert [step for step in steps if not step.is_as_stated()] == []


@pytest.fixture(scope="module")
def refs(store):
    return store(token="an example's token", key=vault.outside_key())


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    spec = vault.granted([refs.token], agent_keys=[refs.key])
    spec["keys"][0]["permissions"] = get_args(Permission)
    workspace = module_workspace(**spec)
    workspace.add_target("web1", **vault.BASTION)
    set_password(workspace, PASSWORD)
    agent = workspace.running().agent()
    agent.sh("mkdir -p out; echo text >out/report.pdf; cat >infra.md", stdin=HOSTS)
    printed(agent.ssh_run("web1", "true"))
    yield workspace
    cluster.kubectl("delete", "secrets", "git", "ovh", "--ignore-not-found")
    cluster.kubectl("delete", "sharelinks", "weekly-report", "--ignore-not-found")
    cluster.kubectl("delete", "workspacepool/python", "workspacesnapshot/prepared", "--ignore-not-found")
    cluster.kubectl(
        "delete",
        "secrets,sharelinks,sshtargets",
        SHOP,
        f"{SHOP}-report",
        f"{SHOP}-web1",
        "--ignore-not-found",
    )
    for name in ("task-2", "scratch", SHOP):
        Workspace(name).remove_all()


@pytest.fixture(scope="module")
def account(workspace):
    """It has the workspace's name, as the two of hack/up share `demo`."""
    with accounts.made() as make:
        yield make.account(workspace.name)


def script_of(block):
    if block.info == "console":
        return "\n".join(re.findall(r"^\$ (.*)", block.content, re.MULTILINE))
    if block.info == "python":
        return f"python - <<'PYTHON'\n{block.content}PYTHON"
    if block.info == "yaml":
        # The commands below these resources need them.
        needed = re.search(r"kind: (ShareLink|WorkspacePool)", block.content)
        return f"kubectl apply -f - <<'YAML'\n{block.content.partition('---')[0]}YAML" if needed else ""
    return block.content


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "console", "python") and page not in LEFT_OUT]
)
@network.needs_outside
def test_a_pages_commands_work(page, workspace, account, refs, tmp_path):
    examples = map(script_of, blocks(page, "sh", "console", "python", "yaml"))
    script = "\n".join(
        ['curl() { command curl -sS --fail-with-body "$@"; }', BEFORE.get(page, ""), *examples]
    )
    for placeholder, meant in PLACEHOLDERS.items():
        script = re.sub(placeholder, meant.format(secret=refs.key.split("/")[2]), script)
    for file in shutil.copytree(ROOT / "examples", tmp_path / "examples").glob("gitops/*"):
        file.write_text(file.read_text().replace("shop", SHOP))
    url, key = workspace.credentials()
    variables = {"EXECBAY_URL": url, "EXECBAY_KEY": key, "EXECBAY_ACCOUNT_KEY": account.key()}
    workspace.agent().sh("true")
    if page == "docs/oauth.md":
        oauth.token_for(workspace)

    result = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", re.sub(r"\bdemo\b", workspace.name, script)],
        env={**os.environ, **variables, "PASSWORD": PASSWORD},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert result.returncode == 0, result.stderr
    assert not re.findall(r'"status":"failed"', result.stdout), result.stdout
