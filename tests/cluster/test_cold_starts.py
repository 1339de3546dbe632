"""What a start does for a caller who has left, and how long a start that fails is kept up."""

import httpx
import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX


def test_a_caller_that_leaves_during_a_start_runs_nothing_until_it_retries(new_workspace):
    workspace = new_workspace(image=BUSYBOX, setup="until [ -e /go ]; do sleep 0.1; done")
    workspace.await_condition("Running", "False", "SettingUp")
    agent, keyed = workspace.agent(), {"Idempotency-Key": "left"}
    for name, headers in (("plain", {}), ("keyed", keyed)):
        with pytest.raises(httpx.ReadTimeout):
            agent.post("v1/exec", json={"command": f"echo >>{name}"}, headers=headers, timeout=1)

    workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "touch", "/go")

    # Longer than a waiting call takes to notice the start.
    assert agent.sh("sleep 1; ls") == ""
    refused(agent.delete("v1/exec", headers=keyed), 404, "session_not_found")
    assert ok(agent.exec("echo >>keyed", keyed))["exit_code"] == 0
    assert agent.sh("ls; wc -l <keyed") == "keyed\n1"


def test_a_failing_setup_idles_out_but_its_first_run_is_not_cut_short(new_workspace):
    setup = "echo begun >>log; sleep 4; echo ended >>log; false"
    workspace = new_workspace(image=BUSYBOX, setup=setup, idleTimeout="2s")

    workspace.await_condition("Ready", reason="Idle")

    assert workspace.agent().get("files/log").text.startswith("begun\nended\n")


def test_the_retries_of_a_setup_are_no_activity(new_workspace):
    # The retry comes after 10 s and never ends.
    setup = "test -e /tried && { touch retried; sleep 300; }; touch /tried; false"
    workspace = new_workspace(image=BUSYBOX, setup=setup, idleTimeout="12s")

    workspace.await_condition("Ready", reason="Idle")

    assert workspace.agent().get("files/retried").status_code == 200
