import io

import httpx
import pytest
from e2b import (
    AuthenticationException,
    CommandExitException,
    FileNotFoundException,
    FilesystemEventType,
    FileType,
    InvalidArgumentException,
    NotFoundException,
    PtySize,
    SandboxException,
    TimeoutException,
)

from tests.waiting import eventually

SOON = {"request_timeout": 60}


def test_a_command_has_its_options(sandbox):
    out, err = [], []

    result = sandbox.commands.run(
        'echo "$GIVEN $A $PWD $(whoami)"; echo é >&2',
        envs={"A": "b"},
        user="root",
        cwd="/tmp",
        on_stdout=out.append,
        on_stderr=err.append,
        timeout=60,
        request_timeout=60,
    )

    assert (result.stdout, result.stderr, result.exit_code) == ("1 b /tmp root\n", "é\n", 0)
    assert ("".join(out), "".join(err)) == (result.stdout, result.stderr)
    assert sandbox.commands.run("pwd; whoami; sudo whoami; cat").stdout == "/home/user\nuser\nroot\n"


def test_each_failure_of_a_command(sandbox):
    with pytest.raises(CommandExitException) as failed:
        sandbox.commands.run("echo a; echo b >&2; exit 3")
    assert (failed.value.exit_code, failed.value.stdout, failed.value.stderr) == (3, "a\n", "b\n")
    with pytest.raises(TimeoutException):
        sandbox.commands.run("sleep 20", timeout=1)
    with pytest.raises(InvalidArgumentException):
        sandbox.commands.run("true", cwd="/missing")
    with pytest.raises(AuthenticationException):
        sandbox.commands.run("true", user="nobody-here")
    with pytest.raises(NotFoundException):
        sandbox.commands.connect(4_000_000)
    with pytest.raises(NotFoundException):
        sandbox.commands.send_stdin(4_000_000, "a")
    assert sandbox.commands.kill(4_000_000) is False


def test_a_background_command_is_listed_fed_and_joined_again(sdk, sandbox):
    first = sandbox.commands.run(
        "read a; echo got $a", background=True, stdin=True, envs={"A": "b"}, cwd="/tmp"
    )
    first.disconnect()

    (listed,) = (each for each in sandbox.commands.list(**SOON) if each.pid == first.pid)
    again = sandbox.commands.connect(first.pid, timeout=60, **SOON)
    sandbox.commands.send_stdin(pid=first.pid, data="this\n", **SOON)

    assert (listed.args[-1], listed.envs, listed.cwd) == ("read a; echo got $a", {"A": "b"}, "/tmp")
    assert again.wait().stdout == "got this\n"


def test_a_command_is_killed_by_its_handle_or_its_pid(sandbox):
    one, other = (sandbox.commands.run("sleep 600", background=True) for _ in range(2))

    assert (one.kill(), sandbox.commands.kill(other.pid, **SOON)) == (True, True)

    for each in (one, other):
        with pytest.raises(CommandExitException):
            each.wait()


def test_a_terminal(sdk, sandbox):
    shown = []
    listening = {"on_data": shown.append} if sdk.is_async else {}
    size = PtySize(rows=20, cols=70)
    first = sandbox.pty.create(size=size, user="root", cwd="/tmp", envs={"A": "b"}, timeout=60, **listening)
    first.disconnect()

    again = sandbox.pty.connect(first.pid, timeout=60, **listening, **SOON)
    sandbox.pty.resize(first.pid, PtySize(rows=33, cols=99), **SOON)
    sandbox.pty.send_stdin(first.pid, b'echo "$A $PWD $(whoami) $(stty size)"; exit\n', **SOON)

    assert again.wait(**({} if sdk.is_async else {"on_pty": shown.append})).exit_code == 0
    assert b"b /tmp root 33 99" in b"".join(shown)
    doomed = sandbox.pty.create(size, **listening)
    assert (sandbox.pty.kill(doomed.pid, **SOON), sandbox.pty.kill(4_000_000)) == (True, False)
    with pytest.raises(CommandExitException):
        doomed.wait()


@pytest.mark.parametrize("gzip", [False, True])
@pytest.mark.parametrize("octets", [False, True])
def test_files_are_written_and_read_in_each_form(sandbox, folder, gzip, octets):
    how, binary = {"gzip": gzip, "use_octet_stream": octets, **SOON}, bytes(range(256))

    one = sandbox.files.write(f"{folder}/new/é x.txt", "é", **how)
    entries = [{"path": f"{folder}/a", "data": binary}, {"path": f"{folder}/b", "data": io.BytesIO(b"b")}]
    many = sandbox.files.write_files(files=entries, user="root", **how)

    assert (one.name, one.path) == ("é x.txt", f"{folder}/new/é x.txt")
    assert [each.name for each in many] == ["a", "b"]
    assert sandbox.files.read(one.path, gzip=gzip, **SOON) == "é"
    assert sandbox.files.read(f"{folder}/a", format="bytes", user="root", gzip=gzip) == binary
    assert b"".join(sandbox.files.read(f"{folder}/b", format="stream", gzip=gzip)) == b"b"
    assert [sandbox.files.get_info(each.path).owner for each in (one, many[0])] == ["user", "root"]


def test_files_are_listed_described_renamed_and_removed(sandbox, folder):
    files, relative = sandbox.files, folder.removeprefix("/home/user/")
    assert (files.make_dir(f"{relative}/d/e", user="user", **SOON), files.make_dir(folder)) == (True, False)
    files.write(f"{folder}/d/f", "four")
    sandbox.commands.run(f"chmod 640 {folder}/d/f; ln -s d/f {folder}/link")

    moved = files.rename(old_path=f"{folder}/d/f", new_path=f"{folder}/d/g", user="user", **SOON)

    assert (moved.name, moved.type, moved.size, moved.mode) == ("g", FileType.FILE, 4, 0o640)
    assert files.get_info(moved.path, user="root", **SOON).permissions == "-rw-r-----"
    sandbox.commands.run(f"ln -sf d/g {folder}/link")
    assert files.get_info(f"{folder}/link").symlink_target.endswith("d/g")
    assert {each.name for each in files.list(folder)} == {"d", "link"}
    assert {each.name for each in files.list(folder, depth=2, user="root", **SOON)} == {"d", "e", "g", "link"}
    files.remove(f"{folder}/d", user="user", **SOON)
    assert (files.exists(f"{folder}/d", user="user", **SOON), files.exists(folder)) == (False, True)


def test_each_failure_of_a_file(sandbox, folder):
    files, missing = sandbox.files, f"{folder}/missing"
    for call in (files.read, files.get_info, files.list, lambda path: files.rename(path, f"{path}2")):
        with pytest.raises(FileNotFoundException):
            call(missing)
    with pytest.raises(InvalidArgumentException):
        files.read(folder)
    with pytest.raises(AuthenticationException):
        files.read("/etc/hostname", user="nobody-here")
    with pytest.raises(SandboxException):
        files.write(folder, "a")
    files.remove(missing)


def test_a_folder_is_watched(sdk, sandbox, folder):
    seen, ended = [], []
    sandbox.files.make_dir(f"{folder}/deep")
    how = {"on_event": seen.append, "on_exit": ended.append, "timeout": 60} if sdk.is_async else {}
    watch = sandbox.files.watch_dir(folder, user="user", recursive=True, **how, **SOON)

    sandbox.files.write(f"{folder}/deep/a", "a")

    def has_seen():
        seen.extend([] if sdk.is_async else watch.get_new_events())
        return ("deep/a", FilesystemEventType.WRITE) in [(each.name, each.type) for each in seen]

    eventually(has_seen)
    watch.stop()
    with pytest.raises(FileNotFoundException):
        sandbox.files.watch_dir(f"{folder}/missing", **how)


def test_signed_urls(sandbox, folder):
    path = f"{folder}/signed"
    with httpx.Client(trust_env=False, timeout=60) as http:
        sent = http.post(
            sandbox.upload_url(path, user="root", use_signature_expiration=600), files={"file": b"a"}
        )
        url = sandbox.download_url(path=path, user="root", use_signature_expiration=600)

        assert (sent.status_code, http.get(url).content) == (200, b"a")
        assert http.get(url.replace("signed", "other")).status_code == 401
        assert http.get(sandbox.download_url(path, use_signature_expiration=-60)).status_code == 401
