"""Commands on Debian's OpenSSH servers, with a key that stays in the API."""

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import set_password
from tests.cluster.vault import BASTION, INNER
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

pytestmark = network.needs_outside

SOURCE = "echo ${SSH_CLIENT%% *}"


@pytest.fixture(scope="module")
def refs(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    made = {
        "ecdsa": vault.new_key(folder, "ecdsa"),
        "rsa": vault.new_key(folder, "rsa"),
        "pem": vault.new_key(folder, "rsa", "", "-m", "PEM", "-b", "2048"),
    }
    public = "".join(path.with_suffix(".pub").read_text() for path in made.values())
    vault.on_the_bastion("mkdir -p .ssh; cat >>.ssh/authorized_keys", public)
    made |= {"stranger": vault.new_key(folder), "locked": vault.new_key(folder, "ed25519", "a passphrase")}
    entries = {name: path.read_text() for name, path in made.items()}
    crlf = "\ufeff" + vault.outside_key().strip().replace("\n", "\r\n")
    return store(main=vault.outside_key(), crlf=crlf, public=public, **entries)


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    spec = vault.granted(keys=vars(refs).values())
    spec["keys"].append({"name": "other"})
    workspace = module_workspace(image=BUSYBOX, **spec)
    workspace.add_target("far", **BASTION, key=refs.main)
    workspace.add_target("inner", **INNER, key=refs.main, via="far")
    return workspace.running()


def test_a_command_its_exit_code_and_the_address_that_the_server_sees(workspace, agent):
    job = agent.ssh_run("FAR", f"hostname; {SOURCE} >&2; cat; exit 5")
    target = next(each for each in agent.targets()["targets"] if each["ref"] == "far")

    assert (job["status"], job["exit_code"], sorted(job["output"].split())) == (
        "done",
        5,
        [network.SHARED, "far"],
    )
    assert printed(agent.jail("hostname", route="ssh-run", target_id=target["id"])) == "far"
    assert agent.ssh_run("far", "kill -9 $$")["exit_code"] == 137
    assert agent.ssh_run("far", "seq 100000")["truncated"]
    refused(workspace.agent("other").submit("true", "ssh-run", host_ref="far"), 403, "secret_forbidden")
    refused(agent.submit("true", "ssh-run", host_ref="nowhere"), 404, "target_not_found")


def test_bastions(workspace, agent, refs):
    workspace.add_target("jumped", **INNER, key=refs.main, jump=BASTION)

    assert [printed(agent.ssh_run(ref, "hostname")) for ref in ("inner", "jumped")] == ["inner"] * 2


@pytest.mark.parametrize("kind", ["ecdsa", "rsa", "pem", "crlf"])
def test_kinds_of_key(workspace, agent, refs, kind):
    workspace.add_target(kind, host="outside.test", user="visitor", key=getattr(refs, kind))

    assert printed(agent.ssh_run(kind, "whoami")) == "visitor"


@pytest.mark.parametrize(
    ("name", "key", "target", "code", "named"),
    [
        ("closed-port", "main", {"port": 23}, "host_unreachable", "refused"),
        ("no-name", "main", {"host": "absent.test"}, "host_unreachable", "absent.test"),
        ("beyond", "main", {**INNER, "port": 23, "via": "far"}, "host_unreachable", "bastion"),
        ("stranger", "stranger", {}, "login_refused", "visitor"),
        ("locked", "locked", {}, "key_has_passphrase", "passphrase"),
        ("public", "public", {}, "key_unusable", ".pub"),
        ("private", "main", {"host": "private.test"}, "host_not_allowed", "network.openRanges.workspaces"),
        ("metadata", "main", {"host": network.LINK_LOCAL}, "host_not_allowed", "closed range"),
        ("loopback", "main", {"host": "127.0.0.1"}, "host_not_allowed", "closed range"),
    ],
)
def test_each_failure_has_its_own_code(workspace, agent, refs, name, key, target, code, named):
    workspace.add_target(name, **{**BASTION, **target}, key=getattr(refs, key))

    assert named in failed(agent.ssh_run(name, "true"), code)


def test_a_hung_command_is_killed(agent):
    job = agent.ssh_run("far", "echo before; sleep 298", timeout=1)

    assert ("KILL" in failed(job, "timed_out"), job["output"]) == (True, "before\n")
    eventually(lambda: vault.on_the_bastion("pgrep -cfx 'sleep 298'; true") == "0", 5)


def test_a_file_as_input(agent):
    agent.sh("head -c 9000000 /dev/urandom >data; mkdir -p folder")

    assert printed(agent.ssh_run("inner", "sha256sum", stdin_path="data")) == agent.sh("sha256sum <data")
    assert printed(agent.ssh_run("far", "echo unread", stdin_path="/workspace/data")) == "unread"
    for path, status, code in [
        ("absent", 404, "file_not_found"),
        ("folder", 409, "is_a_folder"),
        ("../x", 400, "invalid_path"),
    ]:
        refused(agent.submit("cat", "ssh-run", host_ref="far", stdin_path=path), status, code)


def test_a_given_host_key_takes_the_place_of_a_pin(workspace, agent, refs):
    for ref, host in (("right", "far"), ("wrong", "inner")):
        given = vault.host_key_file(host).with_suffix(".pub").read_text()
        workspace.add_target(ref, host="www.outside.test", user="visitor", key=refs.main, hostKey=given)

    assert "hostKey" in failed(agent.ssh_run("wrong", "true"), "host_key_changed")
    assert printed(agent.ssh_run("right", "hostname")) == "far"


def test_only_the_owner_adds_a_target(workspace, agent, refs):
    set_password(workspace, "the owner's own", "--owner")
    owner, route = workspace.client(auth=("owner", "the owner's own")), f"{agent.project}/executor/targets"
    body = {"ref": "added", **INNER, "key": refs.main, "jump": {**BASTION, "port": 22}}

    refused(agent.post(route, json=body), 403, "forbidden")
    assert "exactly one" in refused(owner.post(route, json={**body, "key": None}), 422, "invalid_request")
    added = ok(owner.post(route, json=body))
    refused(owner.post(route, json=body), 409, "already_exists")
    assert printed(agent.ssh_run("added", "hostname")) == "inner"

    refused(owner.delete(f"{route}/{workspace.name}-far"), 409, "target_declared")
    ok(owner.delete(f"{route}/{added['id']}"))
    assert "added" not in [each["ref"] for each in agent.targets()["targets"]]


def test_a_target_says_whether_it_can_be_used(workspace, agent):
    workspace.add_target("keyless", **BASTION)

    for name, reason in (("keyless", "MissingKey"), ("far", "Usable")):
        condition = f"--for=jsonpath={{.status.conditions[0].reason}}={reason}"
        cluster.kubectl("wait", f"sshtarget/{workspace.name}-{name}", condition)
    assert "exactly one" in refused(
        agent.submit("true", "ssh-run", host_ref="keyless"), 409, "target_unusable"
    )


def test_the_fixed_address_and_the_allow_list_bind_targets_and_jails(new_workspace, refs):
    workspace = new_workspace(image=BUSYBOX, **vault.granted(keys=[refs.main]))
    workspace.add_target("far", **BASTION)
    workspace.add_target("named", host="outside.test", user="visitor")
    agent = workspace.running().agent()
    workspace.patch(egress={"fixedIP": True, "allow": ["outside.test"]})
    address = eventually(lambda: workspace.status().get("outgoingIP"))

    eventually(lambda: printed(agent.ssh_run("named", SOURCE)) == address)
    assert "spec.egress.allow" in failed(agent.ssh_run("far", "true"), "host_not_allowed")
    assert printed(agent.jail("curl -s http://outside.test")) == address
    assert "allow-list" in agent.jail("ssh other.test true")["output"]


def test_a_stop_fails_a_running_job(workspace, agent):
    job = agent.ssh_run("far", "sleep 20", wait=0.5)

    workspace.stop()

    failed(agent.job(job, wait=10), "executor_stopped")
