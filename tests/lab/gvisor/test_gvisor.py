"""What only gVisor can show. The rest is the cluster's own tests, run under it."""

import pytest

from tests.cluster import vault
from tests.cluster.agent import ok, printed, refused

MIB = 2**20


@pytest.fixture(scope="module")
def workspace(module_workspace, store):
    key = store(key=vault.outside_key()).key
    limits = {"resources": {"limits": {"memory": "256Mi", "cpu": "500m"}}}
    workspace = module_workspace(**limits, **vault.granted(keys=[key]))
    workspace.add_target("far", **vault.BASTION, key=key)
    return workspace.running()


def test_the_kernel_is_gvisor(agent):
    assert "Starting gVisor" in agent.sh("dmesg")


def test_jails_and_direct_ssh_are_refused_with_the_true_cause_and_ssh_run_works(workspace, agent):
    advice = workspace.await_condition("SandboxReady", "False", "JailFailed")["message"]

    assert "gVisor" in advice
    assert "The node must" not in advice
    assert advice in refused(agent.submit("true"), 409, "sandbox_unavailable")
    assert advice in refused(agent.post(f"{agent.project}/executor/ssh-access"), 409, "ssh_not_ready")
    assert ok(agent.get(f"{agent.project}/executor/sandbox"))["available"] is False
    assert printed(agent.ssh_run("far", "hostname")) == "far"
    assert workspace.conditions()["Ready"]["status"] == "True"


@pytest.mark.parametrize("hog", ["tail /dev/zero", "python -c 'x = b\"x\" * 2**31'"])
def test_a_memory_hog_is_killed_and_nothing_else(agent, hog):
    bystander = agent.start('python -c \'x = b"x" * 50_000_000; print("fed", flush=True); input()\'')
    agent.await_output(bystander, "fed")

    result = agent.run(hog)

    assert (result["exit_code"], result["error"]) == (137, "out_of_memory")
    assert "256 MiB" in result["message"]
    ok(agent.input(bystander, text="\n"))
    assert agent.finish(bystander)["exit_code"] == 0


def test_pages_that_processes_share_count_once(agent):
    forks = f"import os, time; x = b'x' * {100 * MIB}; [os.fork() for _ in range(3)]; time.sleep(1)"

    assert agent.run(argv=["python", "-c", forks])["exit_code"] == 0


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp", "/workspace"])
def test_a_file_larger_than_the_memory_limit_is_no_hog(agent, folder):
    assert agent.sh("head -c 600M /dev/zero >big; wc -c <big; rm big", cwd=folder) == str(600 * MIB)


def test_programs_are_told_the_processor_limit(agent):
    assert agent.sh("nproc") == "1"


def test_a_program_that_reads_its_input_is_not_reported_but_gets_it(agent):
    reader = agent.start("echo ready; head -1")
    agent.await_output(reader, "ready")

    assert agent.read(reader, offset=6, wait=1)["waiting_for_input"] is False
    ok(agent.input(reader, text="typed\n"))
    assert agent.finish(reader)["output"] == "ready\ntyped\n"
