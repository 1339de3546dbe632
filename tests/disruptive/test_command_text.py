"""With `audit.commandText`, the audit trail has the text of each command, and no secret."""

import json
import shlex

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import printed
from tests.cluster.cli import execbay
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.disruptive.release import release_with
from tests.waiting import eventually

SECRET = "it's a secret's value"


def log():
    selector = "--selector=app.kubernetes.io/component=api"
    return cluster.kubectl("logs", selector, "--all-containers", "--tail=-1", namespace=RELEASE_NAMESPACE)


@network.needs_outside
def test_each_way_to_run_a_command_leaves_its_text(new_workspace, store):
    refs = store(token=SECRET, key=vault.outside_key())
    workspace = new_workspace(**vault.granted([refs.token], keys=[refs.key]))
    workspace.add_target("far", key=refs.key, **vault.BASTION)
    argv, over_ssh = ["printf", "%s", "two words"], f'test -n "${{{refs.token}}}"'

    with release_with({"audit": {"commandText": True}}, ["api"]):
        agent = workspace.running().agent()
        agent.sh("echo one\necho two")
        agent.sh(None, argv=argv)
        agent.sh(f'echo "{SECRET}" {agent.key}')
        agent.sh("true " + "." * 20_000)
        printed(agent.jail('test -n "$T"', env={"T": refs.token}))
        printed(agent.jail(argv=["echo", SECRET]))
        printed(agent.ssh_run("far", "uname -s"))
        assert execbay("ssh", workspace.name, "--", over_ssh).returncode == 0
        text = eventually(lambda: '"ssh.command"' in (whole := log()) and whole, every=0.5)

    entries = [json.loads(line) for line in text.splitlines() if f'"workspaces/{workspace.name}"' in line]
    kept = [each for each in entries if "text" in each.get("what", {})]
    assert {(each["message"], each["what"]["text"], each["what"]["truncated"]) for each in kept} == {
        ("command.start", "echo one\necho two", False),
        ("command.start", shlex.join(argv), False),
        ("command.start", 'echo "***" ***', False),
        ("command.start", "true ".ljust(16 * 1024, "."), True),
        ("job.start", 'test -n "$T"', False),
        ("job.start", "echo '***'", False),
        ("job.start", "uname -s", False),
        ("ssh.command", over_ssh, False),
    }
    assert [each for each in ("a secret", agent.key) if each in text] == []
