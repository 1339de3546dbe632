"""An agent sees that its Hosts table waits for the owner."""

from tests.cluster import vault
from tests.cluster.agent import ok
from tests.cluster.cli import as_owner
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

TABLE = """## Hosts

| ref | host | user |
|---|---|---|
# | old | old.test | visitor |
    | web1 | outside.test | visitor |
| typo | 10.0.0.256 | visitor |
"""


def test_a_change_is_pending_until_it_is_accepted_and_asking_is_no_activity(new_workspace, store):
    spec = vault.granted(keys=[store(key="never used").key])
    spec["keys"].append({"name": "jobs-only", "permissions": ["executor.run"]})
    workspace = new_workspace(image=BUSYBOX, **spec).running()
    agent = workspace.agent()
    assert agent.targets()["pending"] is False

    ok(agent.put("files/infra.md", content=TABLE))

    listed = agent.targets()
    assert (listed["pending"], "owner" in listed["message"], listed["targets"]) == (True, True, [])
    assert [(each["error"], each["row"]) for each in listed["pending_problems"]] == [("invalid_host", 3)]
    assert workspace.agent("jobs-only").targets()["pending_problems"] == []

    as_owner("hosts", "accept", workspace.name)

    listed = agent.targets()
    assert (listed["pending"], [each["ref"] for each in listed["targets"]]) == (False, ["web1"])

    workspace.patch(idleTimeout="2s")
    eventually(lambda: agent.targets()["pending"] is None, every=0.2)
    workspace.await_condition("Ready", reason="Idle")
    assert (agent.targets()["pending"], agent.executor()["state"]) == (None, "stopped")
