"""`files` and the signed URLs of E2B's Python SDK, sync and async."""

import gzip
import hashlib
import io
import secrets
from datetime import UTC, datetime

import httpx
import pytest
from e2b import (
    AuthenticationException,
    FileNotFoundException,
    FileType,
    InvalidArgumentException,
    NotEnoughSpaceException,
    NotFoundException,
    RateLimitException,
    SandboxException,
    TimeoutException,
)

from tests.cluster import accounts, e2b_clients
from tests.cluster import kubectl as cluster
from tests.cluster.e2b_inside import both_sdks, chunks_for, create, daemon_of, is_async
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

BYTES = bytes(range(256)) * 5000
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


@pytest.fixture(scope="module")
def account():
    with e2b_clients.new_account() as account:
        yield account


@pytest.fixture(scope="module")
def sdks(account):
    with both_sdks(e2b_clients.options(account)) as sdks:
        yield sdks


@pytest.fixture
def box(sdks):
    return sdks["sync"]


@pytest.fixture(params=["sync", "async"])
def sandbox(request, sdks):
    return sdks[request.param]


@pytest.fixture
def files(sandbox):
    return sandbox.files


@pytest.fixture
def folder(box):
    box.files.make_dir(path := f"/home/user/{secrets.token_hex(4)}")
    return path


@pytest.fixture
def sh(box, folder):
    return lambda script, **options: box.commands.run(script, cwd=folder, **options).stdout.strip()


@pytest.fixture
def anyone():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


class Watch:
    """The sync SDK polls a watcher, and the async one holds a stream."""

    def __init__(self, sandbox, path, **options):
        self.events, self.endings, self._polls = [], [], not is_async(sandbox)
        callbacks = {} if self._polls else {"on_event": self.events.append, "on_exit": self.endings.append}
        self.handle = sandbox.files.watch_dir(path, **callbacks, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.handle.stop()

    def until(self, kind, name):
        """All that has been seen, each change once."""

        def arrived():
            self.events += self.handle.get_new_events(request_timeout=30) if self._polls else []
            return (kind, name) in [(each.type.value, each.name) for each in self.events]

        eventually(arrived)
        return list(dict.fromkeys((each.type.value, each.name) for each in self.events))


def test_a_relative_path_is_at_home_and_what_is_made_is_the_users(files, folder, sh):
    name = folder.removeprefix("/home/user/")

    info = files.write(f"{name}/a/../b/c.txt", "héllo", request_timeout=30)

    assert (info.name, info.type, info.path) == ("c.txt", FileType.FILE, f"{folder}/b/c.txt")
    assert sh("stat -c %U:%G:%a b b/c.txt; cat b/c.txt").split() == [
        "user:user:755",
        "user:user:644",
        "héllo",
    ]
    assert files.read(f"~/{name}/b/c.txt", request_timeout=30) == "héllo"
    assert files.write(name, "a", user="root").path == f"/root/{name}"
    assert (files.read(name, user="root"), files.get_info(name, user="root").owner) == ("a", "root")


def test_files_go_where_the_user_could_not_write_as_with_e2b(files):
    files.write(path := f"/{secrets.token_hex(4)}/main.py", "a")

    assert files.get_info(path).owner == "user"


def test_a_file_that_is_written_again_stays_the_same_file(files, folder, sh):
    sh("echo a long old text >a; chmod 750 a; ln a hard; ln -s a soft", user="root")

    files.write(f"{folder}/soft", "new")

    assert sh("stat -c %U:%a a; cat hard; test -L soft", user="root").split() == ["root:750", "new"]


@pytest.mark.parametrize("options", [{}, {"use_octet_stream": True}, {"gzip": True}], ids=str)
def test_each_kind_of_content_comes_back(sandbox, files, folder, options):
    contents = {
        "empty": ("", b""),
        "text": ("é\r\n--\r\n", "é\r\n--\r\n".encode()),
        "bytes": (BYTES, BYTES),
        "binary file": (io.BytesIO(BYTES), BYTES),
        "text file": (io.StringIO("é"), "é".encode()),
        "chunks": (chunks_for(sandbox, [b"a", b"", BYTES]), b"a" + BYTES),
    }
    for name, (data, expected) in contents.items():
        files.write(f"{folder}/{name}", data, **options)

        assert files.read(f"{folder}/{name}", format="bytes", gzip="gzip" in options) == expected, name


@pytest.mark.parametrize("options", [{}, {"use_octet_stream": False}, {"gzip": True}], ids=str)
def test_many_files_at_once(files, folder, options):
    names = ["plain", "deep/er/a", 'a "quote"; b', "back\\slash", "ünï 💾", "100%", "new\nline", "empty"]
    entries = [{"path": f"{folder}/{name}", "data": name.replace("empty", "")} for name in names]

    written = files.write_files(entries, user="root", request_timeout=60, **options)

    assert [each.path for each in written] == [each["path"] for each in entries]
    assert [files.read(each["path"]) for each in entries] == [each["data"] for each in entries]
    assert files.write_files([]) == []


def test_a_large_file_streams_both_ways(sandbox, files, folder, sh):
    piece = secrets.token_bytes(2**20)
    expected, digest = hashlib.sha256(piece * 24).hexdigest(), hashlib.sha256()

    files.write(f"{folder}/a", chunks_for(sandbox, [piece] * 24))
    reader = files.read(f"{folder}/a", format="stream", stream_idle_timeout=60)

    async def drain():
        async for chunk in reader.inner:
            digest.update(chunk)

    reader.result_of(drain()) if is_async(sandbox) else list(map(digest.update, reader))
    assert (sh("sha256sum <a; rm a").split()[0], digest.hexdigest()) == (expected, expected)


def test_metadata_is_kept_listed_and_replaced(files, folder):
    path = f"{folder}/a"

    assert files.write(path, "a", metadata={"Author": "ann", "b": "c"}).metadata == {
        "author": "ann",
        "b": "c",
    }
    assert files.get_info(path).metadata == files.list(folder)[0].metadata == {"author": "ann", "b": "c"}
    files.write_files([{"path": path, "data": "b"}], metadata={"d": "e"}, use_octet_stream=True)
    with pytest.raises(InvalidArgumentException, match="3072 bytes"):
        files.write(path, "c", metadata={"f": "g" * 4000})
    assert (files.get_info(path).metadata, files.read(path)) == ({"d": "e"}, "b")
    files.write(path, "d")
    assert files.get_info(path).metadata is None


def test_an_entry_is_described(files, folder, sh):
    sh("printf abc >a; chmod 640 a; touch -d @1700000000.5 a; mkdir d; ln -s d link; ln -s none broken")

    file, link = files.get_info(f"{folder}/a", request_timeout=30), files.get_info(f"{folder}/link")

    assert (file.name, file.path, file.type, file.size) == ("a", f"{folder}/a", FileType.FILE, 3)
    assert (file.mode, file.permissions, file.owner, file.group) == (0o640, "-rw-r-----", "user", "user")
    assert (file.modified_time, file.symlink_target) == (datetime.fromtimestamp(1700000000.5, UTC), None)
    assert (link.type, link.symlink_target_type) == (FileType.SYMLINK, FileType.DIR)
    assert link.symlink_target == f"{folder}/d"
    assert [files.exists(f"{folder}/{each}") for each in ("d", "broken", "none", "a/b")] == [
        *(True, True, False, False)
    ]
    assert (files.exists(".bashrc", user="user", request_timeout=30), files.get_info("/").name) == (True, "/")


def test_a_list_goes_as_deep_as_asked_and_follows_only_its_own_link(files, folder, sh):
    sh("mkdir -p a/b/c; touch a/b/c/d a-z .hidden $'\\xff'; ln -s a link; ln -s none broken")

    def listed(path, **options):
        return [each.path.removeprefix(f"{folder}/") for each in files.list(path, **options)]

    assert listed(folder) == listed(folder, depth=None) == [".hidden", "a", "a-z", "broken", "link", "?"]
    assert listed(folder, depth=3)[1:6] == ["a", "a/b", "a/b/c", "a-z", "broken"]
    assert listed(f"{folder}/link", depth=9, user="root", request_timeout=30) == [
        *("link/b", "link/b/c", "link/b/c/d")
    ]


def test_a_list_past_its_limit_is_refused(box):
    with pytest.raises(InvalidArgumentException, match="20,000 entries"):
        box.files.list("/", depth=20)


def test_making_and_removing(files, folder, sh):
    assert files.make_dir(f"{folder}/a/b", user="root", request_timeout=30) is True
    assert files.make_dir(f"{folder}/a/b") is False
    assert sh("stat -c %U a a/b; ln -s a link").split() == ["root", "root"]

    files.remove(f"{folder}/link/")
    assert sh("find . | sort").split() == [".", "./a", "./a/b"]
    files.remove(f"{folder}/a", user="root", request_timeout=30)
    files.remove(f"{folder}/never")
    assert files.list(folder) == []


def test_renaming_makes_folders_replaces_a_file_and_crosses_volumes(files, folder, sh):
    sh("echo a >a; echo b >b; mkdir -m 750 d; echo c >d/c; ln -s c d/link; mkfifo d/pipe")
    far, facts = f"/workspace/{secrets.token_hex(4)}", "stat -c '%n %U %a %F %Y' . *; cat link"
    before = sh(f"cd d; {facts}")

    assert files.rename(f"{folder}/a", f"{folder}/new/a", request_timeout=30).path == f"{folder}/new/a"
    assert files.rename(f"{folder}/b", f"{folder}/new/a").type == FileType.FILE
    assert files.rename(f"{folder}/d", far, user="root").type == FileType.DIR

    assert (sh("ls -A; cat new/a").split(), sh(f"cd {far}; {facts}")) == (["new", "b"], before)


def test_each_failure_has_its_exception_and_loses_nothing(files, folder, sh):
    sh("echo kept >a; mkdir -p d/e; mkfifo pipe")
    file, inner, none = f"{folder}/a", f"{folder}/d", f"{folder}/none"
    files.write(f"{(full := f'/workspace/{secrets.token_hex(4)}')}/a", "far")
    before = sh(everything := f"find . {full} -size +0 -o -type d | sort; ls -A /workspace")
    failures = [
        (FileNotFoundException, files.read, none),
        (FileNotFoundException, files.read, none, "stream"),
        (FileNotFoundException, files.list, none),
        (FileNotFoundException, files.get_info, none),
        (FileNotFoundException, files.rename, none, file),
        (InvalidArgumentException, files.read, inner),
        (InvalidArgumentException, files.read, f"{folder}/pipe"),
        (InvalidArgumentException, files.read, "a\0b"),
        (InvalidArgumentException, files.write, inner, "a"),
        (InvalidArgumentException, files.write, f"{file}/b", "a"),
        (InvalidArgumentException, files.write, f"{folder}/{'n' * 300}", "a"),
        (InvalidArgumentException, files.list, file),
        (InvalidArgumentException, files.make_dir, file),
        (InvalidArgumentException, files.rename, inner, f"{inner}/f/g"),
        (InvalidArgumentException, files.rename, file, inner),
        (InvalidArgumentException, files.rename, inner, full),
        (InvalidArgumentException, files.rename, "/workspace", none),
        (InvalidArgumentException, files.remove, "/workspace"),
        (InvalidArgumentException, files.remove, ""),
        (AuthenticationException, files.read, file, "text", "stranger"),
        (AuthenticationException, files.write, file, "a", "stranger"),
        (AuthenticationException, files.remove, file, "stranger"),
    ]

    for exception, call, *arguments in failures:
        with pytest.raises(exception):
            call(*arguments)

    assert (sh(everything), sh("cat a")) == (before, "kept")


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Encoding": "gzip"}, gzip.compress(BYTES, mtime=0)[:-4]),
        ({"Content-Encoding": "gzip"}, b"plain"),
        ({"Content-Encoding": "br"}, b"plain"),
        (FORM, PART + BYTES),
        (FORM, b"no form"),
        (FORM, b"--b--\r\n"),
        ({"Content-Type": "multipart/form-data"}, PART),
    ],
    ids=["cut gzip", "no gzip", "brotli", "cut form", "no form", "no file", "no boundary"],
)
def test_a_bad_upload_replaces_nothing(box, folder, headers, body):
    box.files.write(path := f"{folder}/a", "kept")

    with daemon_of(box) as daemon:
        assert daemon.post("/files", params={"path": path}, headers=headers, content=body).status_code == 400

    assert box.files.read(path) == "kept"


def test_an_upload_that_breaks_off_replaces_nothing(box, folder, sh):
    def chunks():
        yield from [BYTES] * 4
        raise OSError("the source failed")

    box.files.write(f"{folder}/a", "kept")

    with pytest.raises(Exception, match=r"the source failed|[Ee]rror"):
        box.files.write(f"{folder}/a", chunks())

    assert sh("ls -A; cat a").split() == ["a", "kept"]


def test_a_full_disk_raises_and_keeps_the_old_file():
    if cluster.attempt("get", "storageclass", "bounded").returncode:
        pytest.skip("this cluster has no volume that can fill up")
    with accounts.made() as maker:
        storage = {"size": "8Mi", "storageClassName": "bounded"}
        account = maker.account(templates=[maker.template(workspace={"image": BUSYBOX, "storage": storage})])
        files = create(e2b_clients.options(account)).files
        files.write("/workspace/a", "kept")
        files.write("/tmp/large", BYTES * 8)

        with pytest.raises(NotEnoughSpaceException):
            files.write("/workspace/a", BYTES * 8)
        with pytest.raises(SandboxException, match="no room"):
            files.rename("/tmp/large", "/workspace/a")

        assert [(each.name, each.size) for each in files.list("/workspace")] == [("a", 4)]
        assert files.get_info("/tmp/large").size == len(BYTES) * 8


def test_a_watch_sees_each_kind_of_change(sandbox, files, folder, sh):
    sh("echo a >old; mkdir below")

    with Watch(sandbox, folder, request_timeout=30) as watch:
        files.write(f"{folder}/a", "a")
        watch.until("write", "a")
        sh("touch below/unseen; chmod 600 old")
        watch.until("chmod", "old")
        sh("echo b >>old")
        watch.until("write", "old")
        files.rename(f"{folder}/a", f"{folder}/b")
        files.remove(f"{folder}/b")
        # A look may or may not fall between the making of a file and its giving to the user.
        assert [each for each in watch.until("remove", "b") if each != ("chmod", "a")] == [
            *(("create", "a"), ("write", "a"), ("chmod", "old"), ("write", "old")),
            *(("rename", "a"), ("create", "b"), ("remove", "b")),
        ]
        assert {each.entry for each in watch.events} == {None}

    assert watch.endings == ([None] if is_async(sandbox) else [])


def test_a_recursive_watch_follows_new_folders_and_describes_entries(sandbox, files, folder):
    options = {"recursive": True, "include_entry": True, "allow_network_mounts": True, "user": "root"}

    with Watch(sandbox, folder, **options) as watch:
        files.write(f"{folder}/a/b/c", "abc")

        created = [name for kind, name in watch.until("write", "a/b/c") if kind == "create"]
        entry = next(each.entry for each in watch.events if each.type.value == "write")
        assert (created, entry.path, entry.size) == (["a", "a/b", "a/b/c"], f"{folder}/a/b/c", 3)


def test_a_watch_needs_a_folder(sandbox, folder, sh):
    sh("touch a")

    with pytest.raises(FileNotFoundException):
        Watch(sandbox, f"{folder}/none")
    with pytest.raises(InvalidArgumentException):
        Watch(sandbox, f"{folder}/a")


def test_a_watch_ends_with_its_time_out_or_its_folder(sdks, box, folder):
    timed, streamed = Watch(sdks["async"], folder, timeout=0.5), Watch(sdks["async"], folder, timeout=0)
    assert isinstance(eventually(lambda: timed.endings)[0], TimeoutException)
    box.files.write(f"{folder}/a", "")

    with Watch(box, folder) as polled:
        box.files.remove(folder)

        assert polled.until("remove", "a") == [("remove", "a")]
        with pytest.raises(NotFoundException, match="watch has ended"):
            polled.handle.get_new_events()
    assert isinstance(eventually(lambda: streamed.endings)[0], NotFoundException)
    with pytest.raises(NotFoundException):
        polled.handle.stop()


def test_many_changes_all_arrive_and_watchers_are_counted(box, folder, sh):
    with Watch(box, folder) as watch:
        sh("seq 1200 | xargs touch")
        assert {each.name for each in watch.handle.get_new_events()} == {str(n) for n in range(1, 1201)}

    handles = []
    with pytest.raises(RateLimitException, match="32 folders"):
        handles.extend(box.files.watch_dir("/mnt") for _ in range(33))
    for each in handles:
        each.stop()


def test_signed_urls_read_and_write_with_no_other_credential(sandbox, files, folder, anyone):
    path = f"{folder}/a b+é.html"

    written = anyone.post(sandbox.upload_url(path, "root", 60), files={"file": ("ignored", BYTES)})
    read = anyone.get(sandbox.download_url(path, use_signature_expiration=60))

    assert (written.json()[0]["path"], files.get_info(path).owner) == (path, "root")
    assert (read.content, read.headers["content-disposition"].split(";")[0]) == (BYTES, "attachment")
    assert anyone.post(sandbox.upload_url(path), content=b"").is_success
    assert anyone.get(sandbox.download_url(path, user="root")).headers["content-length"] == "0"
    assert anyone.get(sandbox.download_url(f"{folder}/none")).status_code == 404


def test_a_signed_url_is_for_one_path_user_operation_and_time(box, folder, anyone):
    box.files.write(path := f"{folder}/a", "kept")
    url = httpx.URL(box.download_url(path, use_signature_expiration=60))

    refused = [
        anyone.get(box.download_url(path, use_signature_expiration=-10)),
        anyone.get(url.copy_set_param("path", "/etc/passwd")),
        anyone.get(url.copy_set_param("username", "root")),
        anyone.get(url.copy_remove_param("signature_expiration")),
        anyone.post(url, content=b"new"),
    ]

    assert [each.status_code for each in refused] == [401] * 5
    assert anyone.get(url).text == "kept"


def test_changes_are_in_the_audit_trail(account, box, folder):
    box.files.write(f"{folder}/a", "a")
    box.files.rename(f"{folder}/a", f"{folder}/b")
    box.files.remove(f"{folder}/b")

    def actions():
        return [each["message"] for each in accounts.audit_trail(account) if folder in str(each["what"])]

    expected = ["tree.make_folders", "tree.move", "tree.remove", "tree.write"]
    eventually(lambda: sorted(actions()) == expected, every=0.5)
