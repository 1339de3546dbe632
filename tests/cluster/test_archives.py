"""A folder moves as one tar stream: by the routes, the SDK and `execbay cp`."""

import gzip
import io
import os
import stat
import subprocess
import tarfile

import pytest

from execbay import Client, ConflictError, disk
from execbay.folders.plan import LARGE_BYTES
from tests.cluster.agent import ok, refused
from tests.cluster.cli import execbay
from tests.tars import folder, hardlink, member, symlink, tar

ODD = os.fsdecode(b"odd \xff+%41#" + b"n" * 150)


@pytest.fixture
def agent(workspace):
    agent = workspace.agent()
    agent.sh("find . -mindepth 1 -delete; mkdir to; echo old >to/kept; echo old >outside")
    return agent


@pytest.fixture
def client(workspace, agent):
    with Client(*workspace.credentials()) as client:
        yield client


@pytest.fixture
def tree(tmp_path):
    (root := tmp_path / "tree").mkdir()
    (root / "private" / "empty").mkdir(parents=True)
    (root / "private" / ODD).write_text("odd")
    (root / "~").write_text("")
    (root / "run").write_text("echo ran")
    (root / "private" / "twin").hardlink_to(root / "run")
    (root / "dangling").symlink_to("/nowhere/" + ODD)
    (root / "shortcut").symlink_to("private")
    (root / "run").chmod(0o751)
    (root / "private").chmod(0o700)
    for number, path in enumerate(root.rglob("*")):
        os.utime(path, (1e9 + number,) * 2, follow_symlinks=False)
    return root


def facts(root):
    def of(path, status):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return (
            stat.filemode(status.st_mode),
            int(status.st_mtime),
            path.is_file() and status.st_nlink,
            content,
        )

    return {path.relative_to(root): of(path, path.lstat()) for path in root.rglob("*")}


def put(agent, data, path="to"):
    return agent.put("v1/archive", params={"path": path}, content=data)


def assert_as_before(agent):
    assert agent.sh("find . -mindepth 1 ! -type l | sort; cat to/kept outside").split() == [
        *("./outside", "./to", "./to/kept", "old", "old")
    ]


@pytest.mark.parametrize("options", ["-c", "-cz --format=posix"])
def test_a_folder_comes_back_as_it_went(agent, tree, tmp_path, options):
    packed = subprocess.check_output(["tar", *options.split(), "."], cwd=tree)

    counts = ok(put(agent, packed, "/workspace/new/place"))

    assert counts == {"files": 3, "folders": 2, "links": 3, "skipped": 0, "bytes": 11}
    assert agent.sh("new/place/shortcut/twin; ls -A . new | grep -c execbay; true") == "ran\n0"
    (back := tmp_path / "back").mkdir()
    reply = agent.get("v1/archive", params={"path": "new/place"})
    subprocess.run(["tar", "-xp", "--delay-directory-restore"], input=reply.content, cwd=back, check=True)
    assert facts(back) == facts(tree)


def test_it_merges_and_drops_what_is_dangerous(agent):
    agent.sh("mkdir -m 710 to/implied to/named; echo old >to/named/stays; ln -s ../outside to/link")
    members = [
        *(folder(".", 0o700), folder("named", 0o2750), member("implied/a"), member("deep/er/a")),
        *(member("kept", b"first"), member("kept", b"new\n", mode=0o6755), member("link", b"new\n")),
        *(
            member("null", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
            member("pipe", type=tarfile.FIFOTYPE),
        ),
    ]

    assert ok(put(agent, tar(*members)))["skipped"] == 2

    assert agent.sh("cd to; stat -c %n:%a . * deep/er; cat kept link named/stays ../outside").split() == [
        *(".:755", "deep:755", "implied:710", "kept:755", "link:644", "named:750", "deep/er:755"),
        *("new", "new", "old", "old"),
    ]


@pytest.mark.parametrize(
    ("members", "status", "code"),
    [
        ([member("../outside", b"new")], 400, "invalid_archive"),
        ([member("/workspace/outside", b"new")], 400, "invalid_archive"),
        ([symlink("a", "/workspace"), member("a/outside", b"new")], 400, "invalid_archive"),
        ([symlink("a", "/workspace"), folder("a", 0o777)], 400, "invalid_archive"),
        ([symlink("a", "/workspace"), hardlink("b", "a/outside")], 400, "invalid_archive"),
        ([hardlink("b", "up/outside")], 400, "invalid_archive"),
        ([member("up/outside", b"new")], 403, "symlink_refused"),
        ([member("huge", pax_headers={"size": str(65 << 30)})], 413, "archive_too_large"),
    ],
)
def test_nothing_lands_outside_and_a_bad_archive_replaces_nothing(agent, members, status, code):
    agent.sh("ln -s .. to/up")

    refused(put(agent, tar(member("kept", b"new"), *members)), status, code)

    assert_as_before(agent)


def test_a_clash_or_a_cut_replaces_nothing(agent):
    new = member("outside", b"new")
    refused(put(agent, tar(new, member("to", b"a file")), "/workspace"), 409, "is_a_folder")
    refused(put(agent, tar(new, member("to/kept/x")), ""), 409, "not_a_folder")
    refused(put(agent, tar(new)[:1024], "."), 400, "invalid_archive")
    refused(put(agent, gzip.compress(tar(new))[:-4], "not/there"), 400, "invalid_archive")

    assert_as_before(agent)


def test_the_path_is_a_folder_under_workspace(agent):
    agent.sh("ln -s /tmp link")
    for path, status, code in [
        ("/tmp", 400, "invalid_path"),
        ("to/../..", 400, "invalid_path"),
        ("link", 403, "symlink_refused"),
        ("outside", 409, "not_a_folder"),
    ]:
        refused(put(agent, tar(), path), status, code)
        refused(agent.get("v1/archive", params={"path": path}), status, code)
    refused(agent.get("v1/archive?path=absent"), 404, "file_not_found")
    assert_as_before(agent)

    ok(agent.put("v1/archive?path=%FF", content=tar(member("a"), member("b/c"))))
    assert agent.get("files/%FF/a").status_code == 200
    chosen = agent.post("v1/archive?path=%FF", json={"members": ["b/c", "gone", "a/b"]})
    with tarfile.open(fileobj=io.BytesIO(chosen.content)) as archive:
        assert archive.getnames() == ["b/c"]


def test_archives_need_files_and_no_executor(new_workspace):
    keys = [{"name": "agent", "permissions": ["files"]}, {"name": "runner", "permissions": ["exec"]}]
    workspace = new_workspace(plan="free", keys=keys)
    agent, runner = workspace.agent(), workspace.agent("runner")

    ok(put(agent, tar(folder("shut", 0), member("shut/a", b"x", mode=0), hardlink("b", "shut/a"))))

    with tarfile.open(fileobj=io.BytesIO(agent.get("v1/archive?path=to").content)) as archive:
        assert sorted(archive.getnames()) == ["b", "shut", "shut/a"]
    refused(put(runner, tar()), 403, "forbidden")
    refused(runner.get("v1/archive"), 403, "forbidden")
    refused(runner.post("v1/checksums", json={"members": ["a"]}), 403, "forbidden")


def test_cp_keeps_links_and_modes_both_ways(workspace, agent, tree, tmp_path):
    url, key = workspace.credentials()
    env = {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key, "HOME": str(tmp_path)}

    for paths in (["~/tree", ":"], [":tree", "~/back"]):
        result = execbay("cp", *paths, env=env, cwd=tree / "private")
        assert (result.returncode, result.stderr) == (0, "")

    assert facts(tmp_path / "back") == facts(tree)


def test_a_second_copy_moves_only_what_differs(client, agent, tree, tmp_path):
    (tree / "private" / "large").write_bytes(bytes(LARGE_BYTES + 1))
    os.mkfifo(tree / "pipe")
    expected, moved, back = [], [], tmp_path / "back"

    first = client.files.upload_folder(tree, "to", moved.append, expect=expected.append)
    assert (first.files, first.links, first.skipped) == (5, 2, ("pipe",))
    assert [sum(moved)] == expected == [LARGE_BYTES + 12]
    assert client.files.download_folder("to", back).files == 6

    (tree / "pipe").unlink()
    (tree / "kept").write_text("longer")
    (tree / "~").chmod(0o600)
    up, down = client.files.upload_folder(tree, "to"), client.files.download_folder("to", back)
    assert [(each.files, each.bytes, each.unchanged) for each in (up, down)] == [(2, 6, 4), (1, 6, 5)]
    assert facts(back) == facts(tree)


def test_an_edit_that_keeps_size_and_time_is_copied(workspace, client, tmp_path):
    url, key = workspace.credentials()
    env = {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key}
    local = tmp_path / ODD
    copies = [
        lambda: client.files.upload_folder(tmp_path, "same"),
        lambda: client.files.download_folder("same", tmp_path),
        lambda: execbay("cp", local, ":same/", env=env),
        lambda: execbay("cp", f":same/{ODD}", local, env=env),
    ]

    for copy, winner in zip(copies, [b"here", b"yond"] * 2, strict=True):
        local.write_text("here")
        os.utime(local, (1000, 1000))
        client.files.write(f"same/{ODD}", "yond", mode=local.stat().st_mode & 0o777, modified=1000)
        copy()
        assert local.read_bytes() == client.files.read(f"same/{ODD}") == winner

    assert client.files.upload_folder(tmp_path, "same").unchanged == 1
    assert execbay("files", "sha256", f"same/{ODD}", env=env).stdout.strip() == disk.sha256(local)


def test_only_small_ordinary_files_have_checksums(client, agent):
    made = "echo a >a; ln -s a link; mkfifo pipe; truncate -s 8M full; truncate -s 8388609 over"
    expected = agent.sh(f"cd to; {made}; sha256sum a full").split()[::2]

    found = client.files.checksums("to", ["a", "full", "link", "pipe", "over", "absent", ""])

    assert found == [*expected, *[None] * 5]
    assert client.files.checksums("to", ["full"] * 17) == [*[expected[1]] * 16, None]
    refused(agent.post("v1/checksums", json={"members": ["../etc/passwd"]}), 400, "invalid_path")


def test_a_large_file_in_a_folder_is_resumed(client, agent, tmp_path):
    def interrupt(count):
        if count > 4:
            raise InterruptedError

    agent.sh(f"head -c {LARGE_BYTES + 1} /dev/zero >to/large")
    with pytest.raises(InterruptedError):
        client.files.download_folder("to", tmp_path, interrupt)
    with next(tmp_path.glob(f"{disk.PARTIAL_PREFIX}*")).open("r+b") as partial:
        partial.write(b"mark")

    assert client.files.download_folder("to", tmp_path).unchanged == 1

    assert (tmp_path / "large").read_bytes() == b"mark" + bytes(LARGE_BYTES - 3)
    assert sorted(os.listdir(tmp_path)) == ["kept", "large"]


def test_without_archives_files_go_one_by_one_and_links_are_named(client, tree, tmp_path, monkeypatch):
    monkeypatch.setattr("execbay.sync.folders.archive_route", lambda path: "v1/no-such-route")

    assert client.files.upload_folder(tree, "").skipped == ("dangling", "shortcut")
    client.files.download_folder("private", tmp_path / "back")

    assert (tmp_path / "back" / ODD).read_text() == "odd"
    assert client.files.read("./~") == b""


def test_the_sdk_passes_an_archive_as_it_is(client, tmp_path):
    (tmp_path / "saved.tar").write_bytes(b"".join(client.files.read_archive("to")))

    assert client.files.write_archive("copy", tmp_path / "saved.tar").files == 1
    assert client.files.read("copy/kept") == b"old\n"


def test_a_download_of_a_folder_or_of_a_stale_entry_leaves_the_local_file(client, tmp_path):
    (local := tmp_path / "precious").write_text("mine")
    stale = client.files.write("empty", "")
    client.files.write("empty", "no longer")

    for source in ("to", stale):
        with pytest.raises(ConflictError):
            client.files.download(source, local)

    assert (local.read_text(), os.listdir(tmp_path)) == ("mine", ["precious"])


def test_the_sdk_changes_a_file_only_as_it_was_seen(client):
    seen = client.files.write("a", "1", modified=10**9, overwrite=False)
    client.files.write("a", "2", if_match=seen.etag)

    for change in (
        lambda: client.files.write("a", "3", overwrite=False),
        lambda: client.files.write("a", "3", if_match=seen.etag),
        lambda: client.files.move("a", "b", if_match=seen.etag),
        lambda: client.files.delete("a", if_match=seen.etag),
    ):
        with pytest.raises(ConflictError):
            change()
    assert (client.files.read("a"), seen.modified_at.timestamp()) == (b"2", 10**9)
