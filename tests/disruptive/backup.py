"""One namespace is saved and restored, as docs/backup.md says."""

import json
import subprocess

import execbay
from tests.cluster import accounts, vault
from tests.cluster import kubectl as cluster
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import set_password
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import OPEN_NAMESPACE
from tests.cluster.snapshots import settled, take
from tests.cluster.workspaces import BUSYBOX
from tests.pages import ROOT, blocks
from tests.waiting import eventually

PASSWORD = "saved password"
ACCOUNT_FACTS = ("remaining_seconds", "budget", "outgoing_ip", "used", "templates")
FILES = "stat -c '%n %a %u' /workspace/report /root/private; cat /workspace/report"


def follow_the_docs(step, folder):
    script = blocks("docs/backup.md", "sh")[step].content.replace("examples/", f"{ROOT}/examples/")
    script = script.replace("workspaces backup debian:12", f"{OPEN_NAMESPACE} backup localhost/debian:dev")
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)


def host_key():
    return cluster.secret_entries("execbay-ssh", namespace=RELEASE_NAMESPACE)


def team():
    return accounts.Account("team", OPEN_NAMESPACE)


def remove_team():
    team().remove_all()
    cluster.kubectl("delete", "workspacetemplate", "team", "--ignore-not-found", namespace=OPEN_NAMESPACE)


def account_facts(account):
    told = {name: account.describe().model_dump(mode="json")[name] for name in ACCOUNT_FACTS}
    return told | {"labels": [each.labels for each in account.list()]}


def use_an_account():
    blueprint = {"image": BUSYBOX, "egress": {"fixedIP": True}}
    accounts.declare("WorkspaceTemplate", "team", {"workspace": blueprint, "maxTTL": "2h"}, OPEN_NAMESPACE)
    url, key = team().apply(plan="pro", templates=["team"]).credentials()
    with execbay.Account(url, key) as account:
        workspace = account.create(name="made", labels={"by": "team"})
        workspace.run("echo made >report")
        workspace.close()
        account.stop("made")
        hours = eventually(lambda: account.usage().total.running_hours, 90, 1)
        return {"key": key, "own_key": workspace.key, "hours": hours, "facts": account_facts(account)}


def check_the_account(before):
    with execbay.Account(key=before["key"]) as account:
        eventually(lambda: team().status().get("used", {}).get("workspaces"))
        eventually(lambda: account.info("made").state == "stopped")
        assert account_facts(account) == before["facts"]
        assert account.usage().total.running_hours >= before["hours"]
        assert all(before["facts"].values())
        with execbay.Client(account.info("made").url, before["own_key"]) as workspace:
            assert workspace.run("cat report").output == "made\n"
        account.delete("made")


def save(saved, folder):
    entries = {"token": "counted", "key": vault.outside_key()}
    with vault.secret(entries, namespace=OPEN_NAMESPACE) as refs:
        spec = vault.granted([refs.token], keys=[refs.key])
        spec["keys"][0]["secrets"][0]["maxUses"] = 1
        spec["keys"] += [{"name": "saver", "permissions": ["snapshots"]}]
        saved.apply(plan="pro", start="OnDemand", egress={"fixedIP": True}, **spec)
        saved.add_target("gate", **vault.BASTION)
        agent = saved.agent()
        agent.sh("echo kept >report; chown 7 report; install -m 600 report /root/private")
        printed(agent.jail("echo worked >/work/result", env={"TOKEN": refs.token}))
        printed(agent.ssh_run("gate", "true"))
        set_password(saved, PASSWORD)
        facts = {
            "key": agent.key,
            "token": refs.token,
            "host_key": host_key(),
            "account": use_an_account(),
            "files": agent.sh(FILES),
            "snapshot": take(saved.agent("saver")),
            "link": ok(agent.post("v1/links", json={"path": "report"}))["url"],
        }
        saved.stop()
        (folder / "facts.json").write_text(json.dumps(facts | {"executor": agent.executor()}))

        follow_the_docs(0, folder)

    resources = json.loads((folder / "backup/resources.json").read_text())["items"]
    assert not any("status" in each or "uid" in each["metadata"] for each in resources)
    assert len(list(folder.glob("backup/saved*.tar.gz"))) == 2


def restore(saved, folder):
    facts = json.loads((folder / "facts.json").read_text())
    before = facts["executor"]

    follow_the_docs(1, folder)
    cluster.kubectl("rollout", "status", "deployment/execbay-api", namespace=RELEASE_NAMESPACE)
    cluster.await_component("operator", 1)
    cluster.await_service()

    saved.await_condition("Running", "False", "Stopped")
    agent = saved.client(key=facts["key"])
    eventually(lambda: agent.get("v1/me").is_success)
    after = agent.executor()
    assert after["remaining_seconds"] < after["budget"]["runtime_seconds"]
    for fact in ("remaining_seconds", "budget", "outgoing_ip"):
        assert after[fact] == before[fact]
    assert (agent.sh(FILES), host_key()) == (facts["files"], facts["host_key"])
    assert printed(agent.jail("cat /work/result; touch /work/more")) == "worked"
    assert saved.client().get(facts["link"]).text == "kept\n"
    assert saved.client(auth=("agent", PASSWORD)).get("files/report").text == "kept\n"
    check_the_account(facts["account"])
    refused(agent.submit("true", env={"TOKEN": facts["token"]}), 403, "secret_used_up")
    with vault.another_host_key("far", folder):
        failed(agent.ssh_run("gate", "true"), "host_key_changed")
    saver = saved.agent("saver")
    assert settled(saver, facts["snapshot"])["bytes"] == facts["snapshot"]["bytes"]
    agent.sh("rm report")
    ok(saver.post(f"v1/snapshots/{facts['snapshot']['name']}/restore"))
    assert agent.sh(FILES) == facts["files"]
    ok(saver.delete(f"v1/snapshots/{facts['snapshot']['name']}"))
