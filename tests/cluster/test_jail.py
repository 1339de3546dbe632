"""What a jail has, and what it can't reach."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import as_owner
from tests.waiting import eventually

TOKEN = "t0ken/with+odd chars=\"'$(id)\nsecond line of it\n"
FILE = b"-----BEGIN THING-----\n\x00\xffbinary and private\n"


@pytest.fixture(scope="module")
def refs(store):
    return store(token=TOKEN, file=FILE, key="not looked at", counted="counted value", spare="spare value")


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    spec = vault.granted([refs.token, refs.counted, refs.spare], [refs.file], [refs.key])
    counted = [{"ref": refs.counted, "maxUses": 5}, {"ref": refs.spare, "maxUses": 100}]
    spec["keys"] += [{"name": "counted", "secrets": counted}, {"name": "reader", "permissions": ["files"]}]
    limits = {"resources": {"limits": {"memory": "256Mi"}}, "maxProcesses": 64}
    return module_workspace(**spec, **limits).running()


def test_a_command_or_arguments_with_their_exit_code_and_both_outputs(workspace, agent):
    job = agent.jail("echo out; echo err >&2; pwd; echo $A; exit 3", env={"A": "b c"})

    assert (job["status"], job["exit_code"], job["output"]) == ("done", 3, "out\nerr\n/work\nb c\n")
    assert agent.job(job) == job
    assert printed(agent.jail(argv=["printf", "%s|", "$HOME", "a b"])) == "$HOME|a b|"
    assert agent.jail(argv=["no-such-program"])["exit_code"] == 127
    assert workspace.conditions()["SandboxReady"]["status"] == "True"


def test_no_root_and_nothing_to_write_but_work_and_a_private_tmp(agent):
    agent.sh("echo private >/workspace/mine")
    script = "id -u; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status"
    script += "; ls -A /tmp /workspace /root /run 2>/dev/null"
    tries = "for d in / /usr /etc /execbay /proc /tmp /work; do touch $d/x 2>/dev/null && echo $d; done"

    assert printed(agent.jail(tries)).split() == ["/tmp", "/work"]
    assert agent.jail(script)["output"].split() == [
        *("65534", "CapEff:", "0" * 16, "NoNewPrivs:", "1", "Seccomp:", "2", "/tmp:")
    ]
    assert agent.run("ls /work")["exit_code"] != 0


def test_the_system_call_filter(agent):
    script = """
import ctypes, fcntl, os, socket, termios, threading
libc = ctypes.CDLL(None, use_errno=True)
def errno(call):
    try:
        return ctypes.get_errno() if call() == -1 else 0
    except OSError as error:
        return error.errno
threading.Thread().start()
print(*map(errno, [
    lambda: libc.unshare(0x10000000), lambda: libc.ptrace(0, 0, 0, 0), lambda: libc.syscall(425, 1, 0),
    lambda: fcntl.ioctl(0, termios.TIOCSTI, b"x"),
    lambda: socket.socket(socket.AF_ALG, socket.SOCK_SEQPACKET),
    lambda: libc.syscall(435, 0, 0), socket.socket,
]))
"""
    assert printed(agent.jail(argv=["python", "-c", script])) == "1 1 1 1 97 38 0"


def test_work_lasts_unless_the_run_asks_for_none(agent):
    printed(agent.jail("echo kept >kept; sleep 300 &"))

    assert printed(agent.jail("ls -A; echo lost >lost", workspace=False)) == ""
    assert (
        printed(agent.jail("cat kept; ls lost 2>/dev/null; grep -l 'sleep.30[0]' /proc/*/cmdline; true"))
        == "kept"
    )


def test_it_has_the_tools_for_a_build(agent):
    script = "echo 'int main(){return 7;}' >a.c && cc a.c; ./a.out; echo $?; node -p 6*7; git init -q repo"

    assert printed(agent.jail(f"{script} && python -m venv --without-pip v && v/bin/python -V")).split()[
        :3
    ] == [*("7", "42", "Python")]


@network.needs_outside
def test_the_network_is_the_workspaces_or_none(agent):
    dial = network.dial_command((network.FAR, 80), (network.LINK_LOCAL, 80), (network.PRIVATE, 80))

    assert printed(agent.jail("curl -s http://outside.test")) == network.SHARED
    assert json.loads(printed(agent.jail(argv=dial))) == [True, False, False]
    assert json.loads(printed(agent.jail(argv=dial, network=False))) == [False, False, False]
    assert agent.jail("getent hosts outside.test", network=False)["exit_code"] != 0


def test_no_reach_to_another_run_or_to_the_supervisor(agent, refs):
    env = {"TOKEN": refs.token, "FILE": refs.file}
    other = agent.jail("touch up; until [ -e done ]; do sleep 0.05; done", env=env, wait=0)
    eventually(lambda: agent.jail("test -e up")["exit_code"] == 0)
    script = """
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/[0-9]*/root/run/secrets/*/* 2>/dev/null |
            grep -ac -e 't[0]ken' -e 'binar[y]'
        head -c1 /proc/1/environ /proc/1/mem /proc/1/fd/0 2>&1 | grep -c denied
        kill -9 -1; touch done
    """

    assert agent.jail(script)["output"].split()[:2] == ["0", "3"]
    printed(agent.job(other, wait=30))


def test_a_variable_does_not_act_on_bubblewrap_itself(agent):
    output = printed(agent.jail(argv=["true"], env={"LD_DEBUG": "libs"}))

    assert "program: true" in output
    assert "bwrap" not in output


def test_secrets_arrive_exactly_and_come_back_masked(agent, refs):
    env = {"TOKEN": refs.token, "FILE": refs.file}
    exact = agent.jail('printf %s "$TOKEN" | sha256sum; sha256sum <"$FILE"; stat -c %a "$FILE"', env=env)
    split = 'printf %s "$TOKEN" | head -c 9; sleep 0.1; printf %s "$TOKEN" | tail -c +10'
    encoded = "printf %s \"$TOKEN\" | base64 -w0; echo; jq -rn '$ENV.TOKEN | @uri'"
    shown = agent.jail(f'{split}; {encoded}; echo "$TOKEN" | tee left | sed -n 2p; base64 "$FILE"', env=env)

    digests = [hashlib.sha256(each).hexdigest() for each in (TOKEN.encode(), FILE)]
    assert printed(exact).split()[::2] == [*digests, "600"]
    assert set(printed(shown).split()) == {"***"}
    assert printed(agent.jail("cat left")) == "***"


def test_output_is_cut_at_64_kib_and_not_inside_a_secret(agent, refs):
    job = agent.jail(
        'head -c 65530 /dev/zero | tr "\\0" .; echo "$T"; yes | head -c 50M', env={"T": refs.token}
    )

    assert (job["exit_code"], job["truncated"], job["output"][65525:]) == (0, True, ".....***\n\ny")


def test_a_secret_that_is_not_yours_tells_nothing_of_itself(new_workspace, refs):
    with (
        vault.secret({"a": "1"}, labelled=False) as unlabelled,
        vault.secret({"a": "1"}, namespace="workspaces-open") as elsewhere,
    ):
        tried = [unlabelled.a, elsewhere.a, "vault://absent/a", refs.token + "2", refs.token, refs.spare]
        spec = vault.granted(tried[:4])
        spec["keys"][0]["secrets"].append({"ref": refs.token})
        spec["secrets"].append({"ref": refs.spare, "kind": "Value"})
        workspace = new_workspace(**spec, plan="solo")
        agent, told = workspace.agent(), workspace.await_condition("SecretsFound", "False")["message"]

        replies = [refused(agent.submit("true", env={"A": ref}), 403, "secret_forbidden") for ref in tried]

    assert [f"{ref}," in told.replace(".", ",") for ref in tried[:4]] == [True] * 4
    assert len({message.replace(ref, "") for message, ref in zip(replies, tried, strict=True)}) == 1


def test_what_a_run_refuses(workspace, agent, refs):
    assert "SSHKey" in refused(agent.submit("true", env={"A": refs.key}), 400, "secret_unusable")
    for body in ({"command": "echo {{vault://a/b}}"}, {"argv": ["echo", "{{ vault://a/b }}"]}):
        assert "env" in refused(agent.submit(**body), 400, "invalid_reference")
    for body in ({"argv": ["true"]}, {"timeout": 301}, {"wait": 121}, {"env": {"A": "vault://a"}}):
        refused(agent.submit("true", **body), 422, "invalid_request")
    job, reader = agent.jail("true"), workspace.agent("reader")
    refused(reader.submit("true"), 403, "forbidden")
    refused(reader.get(f"{agent.project}/executor/jobs/{job['job_id']}"), 403, "forbidden")
    for job_id in (job["job_id"], "..%2Fsecrets", "absent"):
        refused(
            workspace.agent("counted").get(f"{agent.project}/executor/jobs/{job_id}"), 404, "job_not_found"
        )


def test_uses_are_counted_exactly_across_replicas_and_an_approval_adds_more(workspace, refs):
    env, key = {"A": refs.counted, "B": refs.counted, "C": refs.spare}, workspace.credentials("counted")[1]
    with cluster.replica_urls() as urls, ThreadPoolExecutor(12) as pool:
        agents = [workspace.client(f"{url}/w/workspaces/{workspace.name}", key) for url in urls * 6]
        replies = list(pool.map(lambda agent: agent.submit("true", env=env, wait=60), agents))
    agent = workspace.agent("counted")

    assert sorted(reply.json()["error"] or "" for reply in replies) == [""] * 5 + ["secret_used_up"] * 7
    left = {each["ref"]: each["uses_left"] for each in ok(agent.get("v1/me"))["secrets"]}
    assert left == {refs.counted: 0, refs.spare: 95}

    as_owner("approve", ok(agent.ask("secrets.use", ref=refs.counted))["id"])
    eventually(lambda: agent.submit("true", env=env).is_success)


def test_each_limit_ends_a_run_with_its_own_code_and_is_reported(agent):
    hung = agent.jail("echo before; setsid sleep 300 & sleep 300", timeout=2.5)

    assert ("2.5 seconds" in failed(hung, "timed_out"), hung["output"]) == (True, "before\n")
    assert "256 MiB" in failed(agent.jail(argv=["python", "-c", "x = b'x' * 2**30"]), "out_of_memory")
    assert "64" in failed(agent.jail("for n in $(seq 200); do sleep 9 & done; wait"), "process_limit")
    described = ok(agent.get(f"{agent.project}/executor/sandbox"))
    tmp_bytes = int(printed(agent.jail("df -B1 --output=size /tmp | tail -1")))
    limits = [described["limits"][name] for name in ("cpu", "memory_bytes", "max_processes", "tmp_bytes")]
    assert (described["available"], limits) == (True, [1, 256 * 2**20, 64, tmp_bytes])
