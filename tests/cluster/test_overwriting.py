"""What is overwritten survives a failure, and what is made lands where and as its user expects."""

import os
import re

import pytest

from execbay import Client, InvalidRequestError
from tests.cluster.agent import ok, refused
from tests.tars import folder, member, symlink, tar
from tests.waiting import eventually

MIB = 2**20
WINDOWS = 'xmlns="DAV:" xmlns:Z="urn:schemas-microsoft-com:"'


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(storage={"size": "16Mi", "storageClassName": "bounded"}).running()


@pytest.fixture
def agent(workspace):
    agent = workspace.agent()
    agent.sh("find . -mindepth 1 -delete; echo old >kept")
    return agent


def write(agent, path, content, **query):
    return agent.put("v1/fs", params={"path": path, **query}, content=content)


@pytest.mark.parametrize(("filler", "size"), [("true", 20 * MIB), ("cat /dev/zero >filler", 9000)])
def test_a_full_disk_leaves_the_old_file(agent, filler, size):
    agent.run(filler)

    for path in ("kept", "new"):
        refused(write(agent, path, bytes(size)), 507, "disk_full")
    refused(
        agent.put("v1/archive?path=", content=tar(member("kept"), member("new", bytes(size)))),
        507,
        "disk_full",
    )

    assert agent.sh("rm -f filler; ls -A; head -c 9 kept") == "kept\nold"


@pytest.mark.parametrize("route", ["v1/fs?path=kept", "v1/archive?path="])
def test_a_cut_upload_leaves_the_old_file(agent, route):
    def body():
        yield tar(member("kept", bytes(6 * MIB)))[: 3 * MIB]
        eventually(lambda: int(agent.sh("df -k --output=used . | tail -1")) > 1024)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        agent.put(route, content=body())

    eventually(lambda: agent.sh("ls -A; stat -c %s kept") == "kept\n4")


def test_a_file_stays_the_same_file_at_any_size(agent):
    agent.sh("ln kept twin; ln -s kept link; chown nobody kept; chmod 640 kept")

    for size in (14 * MIB + 5, 7, 3 * MIB + 1, 5 * MIB, 2 * MIB, 0):
        content = os.urandom(size)
        assert ok(write(agent, "link", content, user="nobody")) == {"size": size}
        assert agent.get("files/twin").content == content

    assert agent.sh("stat -c '%U %a %h' kept; readlink link; ls -A | wc -l") == "nobody 640 2\nkept\n3"


def test_a_users_rights_and_the_kernels_files(agent):
    for path, size in (("kept", 3), ("kept", 3 * MIB), ("new", 3)):
        refused(write(agent, path, bytes(size), user="nobody"), 403, "permission_denied")
    agent.sh("cp kept tool; chmod 4777 tool")
    ok(write(agent, "tool", b"new", user="nobody"))
    sleeper = agent.start("echo $$ started; exec sleep 100")
    knob = f"/proc/{agent.await_output(sleeper, 'started').split()[0]}/oom_score_adj"
    ok(write(agent, knob, b"1000\n"))
    hosts = agent.get("v1/fs?path=/etc/hosts").content
    ok(write(agent, "/etc/hosts", hosts + b"# mounted\n"))

    assert agent.sh(f"cat kept {knob}; stat -c %a tool; tail -1 /etc/hosts") == "old\n1000\n777\n# mounted"
    agent.cancel(sleeper)


def test_a_move_onto_a_hard_link_takes_the_source_away(agent):
    agent.sh("ln kept twin")

    ok(agent.patch("files/twin", json={"to": "kept", "overwrite": True}))

    assert agent.sh("ls -A; cat kept") == "kept\nold"


def test_webdav_destroys_nothing_on_a_doubtful_header(agent):
    agent.sh("mkdir full; touch full/a other")
    moving = {"Destination": f"{agent.base_url}dav/kept", "Overwrite": "false"}

    refused(agent.request("MOVE", "dav/other", headers=moving), 400, "invalid_header")
    refused(agent.delete("dav/full/", headers={"Depth": "0"}), 409, "folder_not_empty")

    assert agent.sh("cat kept full/a") == "old"


def test_what_is_new_belongs_to_the_owner_of_its_folder(agent):
    agent.sh("install -d -o 1234 -g 99 home; touch home/roots")

    ok(agent.put("files/home/a/b/file", content=b"x"))
    ok(agent.put("files/home/folder/"))
    ok(agent.post("files/home/joined", json={"parts": ["kept"]}))
    assert agent.put("dav/home/dav", content=b"x").status_code == 201
    assert agent.request("MKCOL", "dav/home/collection").status_code == 201
    members = [member("a/b/c/d", uid=7), symlink("link", "/"), folder("made"), member("roots")]
    for path in ("home", "home/fresh/er"):
        ok(agent.put("v1/archive", params={"path": path}, content=tar(*members)))

    assert agent.sh("find home ! -uid 1234 -o ! -gid 99") == "home/roots"


def test_a_tilde_is_home_or_refused_and_never_a_new_folder(workspace, agent):
    agent.sh("id tilde || useradd -m tilde")
    ok(write(agent, "~/a", b"1"))
    ok(write(agent, "~/a", b"2", user="tilde"))
    ok(write(agent, "~tilde/b", b"3"))
    assert agent.sh("cat /root/a /home/tilde/[ab]") == "123"
    assert agent.get("v1/fs?path=~/a&user=tilde").content == b"2"

    for reply in (
        agent.put("files/~/a", content=b"x"),
        agent.put("files/~/"),
        agent.post("files/~/a", json={"parts": ["kept"]}),
        agent.patch("files/kept", json={"to": "~/"}),
        agent.put("v1/archive?path=~/a", content=tar()),
    ):
        assert "./~" in refused(reply, 400, "invalid_path")
    with Client(*workspace.credentials()) as client:
        with pytest.raises(InvalidRequestError):
            client.files.write("~/a", "x")
        assert agent.sh("ls -A") == "kept"
        for path in ("~$lock.docx", "./~/a", "~/b"):
            client.files.write(path, "x")
    assert agent.sh("cat './~$lock.docx' ./~/a ./~/b") == "xxx"


def test_workspace_itself_is_a_path(agent):
    agent.sh("mkdir in; touch in/a in/b")

    assert ok(agent.patch("files/in/a", json={"to": "/workspace"}))["path"] == "a"
    assert ok(agent.patch("files/in/b", json={"to": "/workspace//c"}))["path"] == "c"
    refused(agent.patch("files/a", json={"to": "/workspaces/a"}), 400, "invalid_path")
    call = {"name": "file_list", "arguments": {"path": "/workspace"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    listed = agent.post("mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
    assert "kept" in listed.text


def test_only_the_names_of_sign_in_discovery_are_reserved(workspace, agent):
    names = ["oauth-protected-resource", "oauth-authorization-server/mcp", "openid-configuration"]
    for name in [*names, "security.txt"]:
        ok(agent.put(f"files/.well-known/{name}", content=b"mine"))

    for name in names:
        for client in (agent, workspace.client()):
            for reply in map(
                client.get, [f".well-known/{name}", agent.base_url.join(f"/.well-known/{name}")]
            ):
                if name == "oauth-protected-resource":
                    assert ok(reply)["resource"].endswith("/mcp")
                else:
                    refused(reply, 404, "not_found")
    assert agent.get(".well-known/security.txt").content == b"mine"


def test_windows_sets_a_files_time_and_sees_later_changes(agent):
    def patch(date):
        properties = (
            f"<Z:Win32CreationTime>{date}</Z:Win32CreationTime><Z:Win32FileAttributes>20</Z:Win32FileAttributes>"
            f"<Z:Win32LastModifiedTime>{date}</Z:Win32LastModifiedTime>"
        )
        body = f"<propertyupdate {WINDOWS}><set><prop>{properties}</prop></set></propertyupdate>"
        return re.findall(r"HTTP/1.1 (\d+)", agent.request("PROPPATCH", "dav/kept", content=body).text)

    assert patch("Sun, 09 Sep 2001 01:46:40 GMT") == ["200"]
    assert patch("some day") == ["409", "424"]
    assert agent.sh("stat -c %Y kept; touch -d 2020-02-02 kept") == "1000000000"
    question = f"<propfind {WINDOWS}><prop><Z:Win32LastModifiedTime/></prop></propfind>"
    assert "02 Feb 2020" in agent.request("PROPFIND", "dav/kept", content=question).text


def test_webdav_reports_the_room_on_the_volume(agent):
    agent.sh("head -c 4M /dev/zero >taken")
    question = '<propfind xmlns="DAV:"><prop><quota-available-bytes/><quota-used-bytes/></prop></propfind>'

    reply = agent.request("PROPFIND", "dav/", content=question, headers={"Depth": "0"}).text

    found = {name: round(int(size) / MIB) for name, size in re.findall(r"quota-(\w+)-bytes>(\d+)", reply)}
    assert found == {"available": 12, "used": 4}
