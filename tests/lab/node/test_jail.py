"""The jail under each value of sandbox.profile."""

import contextlib

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import vault
from tests.cluster.agent import failed, printed, refused
from tests.cluster.test_jail import (  # noqa: F401
    refs,
    test_no_reach_to_another_run_or_to_the_supervisor,
    test_no_root_and_nothing_to_write_but_work_and_a_private_tmp,
    test_secrets_arrive_exactly_and_come_back_masked,
    test_the_network_is_the_workspaces_or_none,
    test_the_system_call_filter,
)

LABELS = {"unconfined": "unconfined", "localhost": "execbay-sandbox (enforce)"}


def profile_for_new_pods(name):
    if name == "unconfined":
        return contextlib.nullcontext()
    return cluster.operator_with([f"sandbox.profile={name}"], "EXECBAY_SANDBOX")


@pytest.fixture(scope="module", params=LABELS)
def profile(request):
    return request.param


@pytest.fixture(scope="module")
def workspace(module_workspace, refs, profile):  # noqa: F811
    limits = {"resources": {"limits": {"memory": "256Mi"}}, "maxProcesses": 64}
    with profile_for_new_pods(profile):
        workspace = module_workspace(**vault.granted([refs.token], [refs.file]), **limits)
        workspace.await_condition("SandboxReady")
    return workspace.running()


def test_the_jail_has_the_profile(agent, profile):
    assert printed(agent.jail("cat /proc/self/attr/current")) == LABELS[profile]


def test_a_hog_and_a_bomb_end_only_their_own_run(workspace, agent):
    failed(agent.jail(argv=["python", "-c", "x = b'x' * 2**30"]), "out_of_memory")
    failed(agent.jail("for n in $(seq 200); do sleep 300 & done; wait"), "process_limit")

    assert [each["restartCount"] for each in workspace.pod()["status"]["containerStatuses"]] == [0, 0]


def test_with_the_profile_off_only_jails_are_refused(new_workspace):
    with profile_for_new_pods("off"):
        workspace = new_workspace()
        advice = workspace.await_condition("SandboxReady", "False", "TurnedOff")["message"]
        agent = workspace.running().agent()

        assert advice in refused(agent.submit("true"), 409, "sandbox_unavailable")
        assert agent.sh("echo here") == "here"
