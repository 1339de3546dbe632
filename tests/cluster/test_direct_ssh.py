"""OpenSSH's own tools against the jail."""

import asyncio
import hashlib
import os
import random
import subprocess

import asyncssh
import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import ok, printed, refused
from tests.cluster.cli import as_owner, execbay
from tests.cluster.ssh_login import Login
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

pytestmark = network.needs_outside

VALUE = 'it\'s "quoted" $(touch ran) `touch ran` *\nline two; touch ran'


@pytest.fixture(scope="module")
def refs(store, tmp_path_factory):
    rsa = vault.new_key(tmp_path_factory.mktemp("rsa"), "rsa")
    vault.on_the_bastion("mkdir -p .ssh; cat >>.ssh/authorized_keys", rsa.with_suffix(".pub").read_text())
    return store(
        value=VALUE,
        file="a private file\n",
        key=vault.outside_key(),
        rsa=rsa.read_text(),
        kept=vault.outside_key(),
    )


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    spec = vault.granted([refs.value], [refs.file], [refs.kept], [refs.key, refs.rsa])
    spec["keys"].append({"name": "guest", "permissions": []})
    return module_workspace(image=BUSYBOX, start="OnDemand", **spec).running()


@pytest.fixture(scope="module")
def login(agent, tmp_path_factory):
    return Login(agent, tmp_path_factory.mktemp("login"))


def test_commands_behave_as_with_openssh(workspace, login):
    result = login.ssh("pwd; id -u; cat; echo complaint >&2; exit 7", stdin="typed")

    assert (result.returncode, result.stdout, result.stderr) == (7, "/work\n65534\ntyped", "complaint\n")
    assert login.tool("ssh", "-T", "jail", stdin="cd /tmp\npwd\n").stdout == "/tmp\n"
    assert login.sh("test -t 0 && echo terminal", "-tt") == "terminal"
    assert (login.reply["user"], login.reply["private_key"]) == ("root", None)
    assert login.reply["port"] == workspace.status("executor")["sshPort"]
    assert 41000 < login.reply["port"] <= 48999


def test_signals_a_terminal_and_its_size(login):
    async def steer():
        async with login.by_asyncssh() as connection, asyncio.timeout(30):
            process = await connection.create_process(
                "trap 'echo caught; exit 9' USR1; echo up; sleep 99 & wait"
            )
            await process.stdout.readline()
            process.send_signal("USR1")
            assert (await process.stdout.read(), (await process.wait()).returncode) == ("caught\n", 9)

            shell = await connection.create_process(term_type="vt100", term_size=(100, 30))
            # The job itself says when it is in the foreground: Bash drops a Ctrl-C that comes while it forks.
            shell.stdin.write("echo $TERM $(stty size); sh -c 'echo $((6*7)); exec sleep 99'\n")
            assert "vt100 30 100" in await shell.stdout.readuntil("42\r\n")
            shell.change_terminal_size(50, 20)
            shell.stdin.write("\x03")
            await shell.stdout.readuntil("^C")
            await shell.stdout.readuntil("$ ")
            shell.stdin.write("until [ \"$(stty size)\" = '20 50' ]; do :; done; exit 4\n")
            assert (await shell.wait()).returncode == 4

    asyncio.run(steer())


def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@pytest.mark.parametrize(("protocol", "mebibytes"), [([], 200), (["-O"], 20)], ids=["sftp", "legacy"])
def test_a_large_file_goes_both_ways_unchanged(login, tmp_path, protocol, mebibytes):
    with open(sent := tmp_path / "sent", "wb") as file:
        for _ in range(mebibytes):
            file.write(random.randbytes(2**20 - len(VALUE)) + VALUE.encode())

    assert login.tool("scp", *protocol, sent, "jail:large").returncode == 0
    assert login.tool("scp", *protocol, "jail:large", tmp_path / "back").returncode == 0

    assert digest(tmp_path / "back") == digest(sent) == login.sh("sha256sum large; rm large").split()[0]


def test_a_tree_by_rsync_and_a_repository_by_git(login, tmp_path):
    for number in range(2000):
        (folder := tmp_path / "tree" / str(number % 20)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number} é").write_text(f"{number} {VALUE}")
    script = f"""
        export RSYNC_RSH='ssh -F {login.config}' GIT_SSH_COMMAND='ssh -F {login.config}'
        rsync -a tree jail: && rsync -a jail:tree/ back && diff -r tree back
        $RSYNC_RSH jail git init -q --bare -b main shop.git
        cd tree/0 && git init -q -b main && git add . && git -c user.name=a -c user.email=a@b commit -qm all
        git push -q jail:shop.git main && cd ../..
        git clone -q jail:shop.git clone && diff -r -x .git clone tree/0
    """

    subprocess.run(["bash", "-ec", script.replace(" && ", "; ")], cwd=tmp_path, check=True)


def test_sftp_sees_the_jail_and_not_the_gateway(login):
    assert "/work" in login.tool("sftp", "-b-", "jail", stdin="pwd\n").stdout
    for path in (
        "/var/run/secrets/kubernetes.io/serviceaccount/token",
        "/opt/runtime/ld.so",
        "/proc/1/environ",
    ):
        assert login.tool("sftp", "-b-", "jail", stdin=f"get {path} /dev/null\n").returncode != 0
    assert "subsystem request failed" in login.tool("ssh", "-s", "jail", "netconf").stderr


def test_nothing_is_forwarded(login):
    async def to_a_socket():
        async with login.by_asyncssh() as connection:
            with pytest.raises(asyncssh.ChannelOpenError, match="refused"):
                await connection.open_unix_connection("/tmp/socket")

    strict = "-oExitOnForwardFailure=yes"

    assert "open failed" in login.tool("ssh", "-W", f"{network.FAR}:22", "jail").stderr
    assert "forwarding failed" in login.ssh("true", strict, "-R", f"4567:{network.FAR}:80").stderr
    assert "forwarding failed" in login.ssh("true", strict, "-R", f"/tmp/socket:{network.FAR}:80").stderr
    asyncio.run(to_a_socket())
    assert login.ssh("true", strict, "-w", "any").returncode == 255
    command = ["ssh-agent", "env", "DISPLAY=:9", "ssh", "-F", login.config, "-A", "-Y", "jail"]
    result = subprocess.run([*command, "echo $SSH_AUTH_SOCK$DISPLAY"], capture_output=True, text=True)
    assert (result.stdout, "X11 forwarding request failed" in result.stderr) == ("\n", True)


def test_references_are_replaced_masked_and_never_parsed(login, refs):
    value, file = f"${{{refs.value}}}", f"${{{refs.file}}}"
    script = f'printf %s {value} | sha256sum; echo "{value}" >&2; stat -c %a {file}; cat {file}; ls ran'

    result = login.ssh(f"{script} 2>/dev/null; grep -l 'line tw[o]' /proc/*/cmdline")

    assert result.stdout.split() == [hashlib.sha256(VALUE.encode()).hexdigest(), "-", "600", "***"]
    assert result.stderr == "***\n"
    assert login.sh("ls /run/secrets 2>/dev/null; env | grep -c EXECBAY; true") == "0"
    for command, cause in [
        (f"echo '{value}'", "single quotes"),
        ("echo ${vault://absent/key}", "can't use"),
        (f"cat ${{{refs.key}}}", "never leaves"),
        (f": ${{{refs.kept.replace('vault:', 'vault-agent:')}}}", "allowAgent"),
    ]:
        result = login.ssh(f"echo ran; {command}")
        assert (result.returncode, result.stdout, cause in result.stderr) == (126, "", True)


@pytest.mark.parametrize("kind", ["key", "rsa"])
def test_an_agent_signs_for_one_command(login, refs, kind):
    reference = getattr(refs, kind).replace("vault:", "vault-agent:")
    onward = f"{network.SSH} {os.environ['OUTSIDE_SSH']} 'hostname; wc -c'"

    output = login.sh(
        f': "${{{reference}}}"; head -c 5M /dev/zero | {onward}; ssh-add -D 2>&1; ssh-add -l | wc -l'
    )

    assert (output.split()[:2], "Failed" in output, output[-1]) == (["far", "5242880"], True, "1")
    assert login.ssh(onward).returncode == 255


def test_keys_as_people_paste_them(agent, login, tmp_path):
    key = vault.new_key(tmp_path, "ecdsa")
    public, private = key.with_suffix(".pub").read_text().strip(), key.read_text()
    pasted = [f"{public} and more\r\n", f"\ufeff  {' '.join(public.split()[:2])}\n\n"]

    assert len({ok(agent.post(login.route, json={"public_key": text}))["session_id"] for text in pasted}) == 1
    message = refused(agent.post(login.route, json={"public_key": private}), 422, "invalid_request")
    assert ("private key" in message, private.splitlines()[1] in message) == (True, False)
    for text in ("", "ssh-ed25519 AAAA", f"{public}\n{public}"):
        refused(agent.post(login.route, json={"public_key": text}), 422, "invalid_request")


def test_a_generated_key_is_given_once_and_works_on_every_replica_at_once(workspace, agent, login, tmp_path):
    pods = cluster.component_pods("api")
    reply = ok(agent.post(login.route))
    known = ([asyncssh.import_public_key(reply["host_key_line"].partition(" ")[2])], [], [])

    async def log_in(pod):
        options = {"client_keys": [asyncssh.import_private_key(reply["private_key"])], "known_hosts": known}
        # The port behind the Service's.
        async with asyncssh.connect(
            pod["status"]["podIP"], reply["port"] - 31000, config=None, **options
        ) as connection:
            return (await connection.run("pwd")).stdout

    assert [asyncio.run(log_in(pod)) for pod in pods] == ["/work\n"] * 2
    stored = agent.get(login.route).text + workspace.kubectl("get", "sshsessions,secrets", "--output=yaml")
    assert (
        reply["public_key"] in agent.get(login.route).text,
        reply["private_key"].split("\n")[4] in stored,
    ) == (True, False)


def test_a_key_opens_only_its_own_workspace(new_workspace, workspace, login, tmp_path):
    other = new_workspace(image=BUSYBOX)
    theirs = Login(other.agent(), tmp_path)
    printed(other.agent().jail("echo theirs >whose"))
    login.sh("echo ours >whose")
    shared = Login(other.agent(), tmp_path, login.key)

    assert (login.sh("cat whose"), shared.sh("cat whose")) == ("ours", "theirs")
    theirs.aim(port=login.reply["port"])
    assert "Permission denied (publickey)" in theirs.ssh("true").stderr
    for name, whose in ((other.name, "theirs"), (workspace.name, "ours")):
        shared.aim(port=41000, user=f"workspaces.{name}")
        assert shared.sh("cat whose") == whose
    for user in ("root", f"workspaces.{workspace.name}"):
        theirs.aim(port=41000, user=user)
        assert "Permission denied (publickey)" in theirs.ssh("true").stderr


def test_revocation_expiry_and_a_lost_permission_close_connections(workspace, agent, tmp_path):
    revoked, guest = Login(agent, tmp_path), workspace.agent("guest")
    with revoked.connected() as process:
        ok(agent.delete(f"{revoked.route}/{revoked.reply['session_id']}"))
        assert process.wait(2) == 255
    assert "Permission denied" in revoked.ssh("true").stderr

    with Login(agent, tmp_path, expires_in=3).connected() as process:
        assert process.wait(5) == 255

    refused(guest.post(revoked.route), 403, "forbidden")
    as_owner("approve", grant := ok(guest.ask("executor.run"))["id"])
    granted = eventually(lambda: Login(guest, tmp_path))
    assert granted.reply["expires_at"] == ok(guest.get("v1/me"))["grants"][0]["expires_at"]
    with granted.connected() as process:
        as_owner("deny", grant)
        assert process.wait(2) == 255
    eventually(lambda: printed(agent.jail("grep -l 'sleep.29[7]' /proc/*/cmdline; true")) == "", 5)


def test_the_command_does_the_steps(workspace):
    before = len(workspace.children("sshsessions"))

    result = execbay("ssh", workspace.name, "--", "cat; pwd; exit 3", stdin="typed ")

    assert (result.returncode, result.stdout) == (3, "typed /work\n")
    assert len(workspace.children("sshsessions")) == before


def test_a_stop_closes_connections_and_the_next_start_has_another_port(new_workspace, tmp_path):
    workspace = new_workspace(image=BUSYBOX, start="OnDemand").running()
    agent = workspace.agent()
    login = Login(agent, tmp_path)
    login.sh("echo ours >whose")

    with login.connected() as process:
        workspace.scale(0)
        assert process.wait(2) != 0
    workspace.await_condition("Running", "False", "Stopped")
    assert {each["port"] for each in ok(agent.get(login.route))["sessions"]} == {None}

    again = Login(agent, login.config.parent, login.key)

    assert again.sh("cat whose") == "ours"
    assert again.reply["host_key_line"].split()[1:] == login.reply["host_key_line"].split()[1:]
    service = cluster.get("service", "execbay-ssh", namespace=cluster.RELEASE_NAMESPACE)
    assert {again.reply["port"], login.reply["port"]} & {
        each["port"] for each in service["spec"]["ports"]
    } == {again.reply["port"]}
