"""The file routes."""

import io
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from urllib.parse import quote

import httpx
import pytest

from tests.cluster.agent import ok, refused

NAMES = [
    "a b",
    "100%25",
    "#?+&=;",
    "'single' \"double\"",
    "line\nbreak\r",
    "отчёт",
    "报告",
    "🎉",
    "<script>",
    "back\\slash",
]


def test_upload_and_download(agent):
    created = agent.put("files/a/b/Report.html", content=b"<h1>\0\xff")
    assert (created.status_code, ok(created)["path"], ok(created)["size"]) == (201, "a/b/Report.html", 6)
    assert agent.run("cat a/b/Report.html")["bytes"] == b"<h1>\0\xff"

    for url in ("files/a/b/Report.html", "a/b/Report.html", "files/a%2Fb%2FReport.html"):
        reply = agent.get(url)
        assert (reply.content, reply.headers["ETag"]) == (b"<h1>\0\xff", created.headers["ETag"])
        assert reply.headers["Content-Disposition"].startswith('attachment; filename="Report.html"')
        assert reply.headers["Content-Type"] == "application/octet-stream"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        head = agent.head(url)
        assert (head.status_code, head.headers["Content-Length"], head.content) == (200, "6", b"")
    refused(agent.get("files/a/b/report.html"), 404, "file_not_found")
    refused(agent.get("files/a/b/Report.html/below"), 404, "file_not_found")


def test_our_own_routes_win_over_the_bare_download(agent):
    for path in ("docs/report.md", "v1/note", "console/note", "health", "mcp", "healthy"):
        ok(agent.put(f"files/{path}", content=b"mine"))
        assert agent.get(f"files/{path}").content == b"mine"

    assert [agent.get(path).content for path in ("docs/report.md", "healthy")] == [b"mine"] * 2
    assert ok(agent.get("health")) == {"status": "ok"}
    for path in ("v1/note", "console/note"):
        refused(agent.get(path), 404, "not_found")
    refused(agent.get("mcp"), 405, "method_not_allowed")


@pytest.mark.parametrize("size", [0, 1, 256 * 1024, 256 * 1024 + 1, 20_000_003])
@pytest.mark.parametrize("chunked", [False, True])
def test_every_size_comes_back_exactly(agent, size, chunked):
    data = os.urandom(size)

    assert ok(agent.put("files/sized", content=iter([data]) if chunked else data))["size"] == size
    assert agent.get("files/sized").content == data


@pytest.mark.parametrize("size", [100, 1_000_000])
def test_ranges(agent, size):
    data = os.urandom(size)
    etag = ok(agent.put("files/ranged", content=data))["etag"]

    def get(value, **more):
        return agent.get("files/ranged", headers={"Range": value, **more})

    for value, start, end in [
        ("10-19", 10, 20),
        ("90-", 90, size),
        ("-7", size - 7, size),
        ("0-9999999", 0, size),
    ]:
        reply = get(f"bytes={value}", **{"If-Range": etag})
        assert (reply.status_code, reply.content) == (206, data[start:end])
        assert reply.headers["Content-Range"] == f"bytes {start}-{end - 1}/{size}"
    refused(beyond := get(f"bytes={size}-"), 416, "range_not_satisfiable")
    assert beyond.headers["Content-Range"] == f"bytes */{size}"
    assert get("bytes=10-19", **{"If-Range": '"another"'}).content == data


def test_of_editors_with_the_same_etag_only_one_wins(workspace, agent):
    etag = ok(agent.put("files/shared.txt", content=b"first"))["etag"]
    editors = [workspace.client(key=agent.key) for _ in range(8)]

    def save(number):
        return editors[number].put("files/shared.txt", content=b"edit%d" % number, headers={"If-Match": etag})

    with ThreadPoolExecutor(8) as pool:
        statuses = [reply.status_code for reply in pool.map(save, range(8))]

    assert sorted(statuses) == [200] + [412] * 7
    assert agent.get("files/shared.txt").content == b"edit%d" % statuses.index(200)
    stale = {"If-Match": etag}
    refused(agent.get("files/shared.txt", headers=stale), 412, "precondition_failed")
    refused(agent.delete("files/shared.txt", headers=stale), 412, "precondition_failed")
    refused(agent.patch("files/shared.txt", json={"to": "x"}, headers=stale), 412, "precondition_failed")
    refused(agent.put("files/shared.txt", headers={"If-None-Match": "*"}), 412, "precondition_failed")


def test_an_etag_follows_changes_made_by_commands(agent):
    cached = {"If-None-Match": ok(agent.put("files/cached", content=b"aaa"))["etag"]}
    assert agent.get("files/cached", headers=cached).status_code == 304

    agent.sh("printf bbb >cached")

    assert agent.get("files/cached", headers=cached).content == b"bbb"


def test_replacing_a_file_keeps_its_mode_and_owner(agent):
    agent.sh("echo old >tool; chown 1234:5678 tool; chmod 750 tool")

    assert agent.put("files/tool", content=b"new").status_code == 200
    ok(agent.put("files/fresh", content=b"new"))

    assert agent.sh("stat -c '%a %u:%g' tool fresh") == "750 1234:5678\n644 0:0"


@pytest.mark.parametrize("name", NAMES)
def test_awkward_names_survive(agent, name):
    path = f"names/{name}/{name}"
    ok(agent.put(f"files/{quote(path)}", content=name))

    (entry,) = ok(agent.get(f"files/names/{quote(name)}/"))["entries"]
    assert (entry["name"], entry["path"]) == (name, path)
    assert agent.run(argv=["cat", path])["output"] == name
    link = ok(agent.post("v1/links", json={"path": path}))
    for reply in (agent.get(entry["href"]), agent.get(quote(path)), httpx.get(link["url"], trust_env=False)):
        header = Message()
        header["Content-Disposition"] = (
            "attachment;" + reply.headers["Content-Disposition"].rpartition(";")[2]
        )
        assert (reply.content.decode(), header.get_param("filename", header="Content-Disposition")[2]) == (
            name,
            name.encode().decode("latin-1"),
        )


def test_a_name_that_is_not_utf8_and_a_time_beyond_the_calendar_break_no_listing(agent):
    agent.sh(
        r"mkdir odd; echo latin >odd/$'caf\xe9'; touch -d @-99999 odd/old; touch -d @15000000000 odd/new"
    )

    entries = ok(agent.get("files/odd/"))["entries"]

    assert [entry["name"] for entry in entries] == ["caf\ufffd", "new", "old"]
    assert agent.get(entries[0]["href"]).content == b"latin\n"
    assert ok(agent.patch(entries[0]["href"], json={"to": "odd/café"}))["name"] == "café"


@pytest.mark.parametrize(
    "path", ["%2E%2E/etc/passwd", "a/%2e%2e/%2e%2e/x", "%2Fetc/passwd", "/etc/passwd", "a%00b", "x" * 256]
)
def test_paths_that_lead_outside_are_refused(agent, path):
    for method in ("GET", "PUT", "DELETE"):
        refused(agent.request(method, f"files/{path}"), 400, "invalid_path")


def test_symbolic_links_are_refused_wherever_they_are_in_a_path(agent):
    agent.sh(
        "mkdir -p links /outside; echo secret >/outside/f; echo in >links/real; cd links; "
        "ln -s /outside/f out; ln -s real in; ln -s /outside dir; ln -s nowhere dangling"
    )

    for path in ("out", "in", "dangling", "dir/f", "dir/new/f", "dir/"):
        for method in ("GET", "PUT", "DELETE"):
            refused(agent.request(method, f"files/links/{path}"), 403, "symlink_refused")
        refused(
            agent.patch("files/links/real", json={"to": f"links/{path}", "overwrite": True}),
            403,
            "symlink_refused",
        )
    assert {each["name"]: each["type"] for each in ok(agent.get("files/links/"))["entries"]}[
        "dir"
    ] == "symlink"

    ok(agent.delete("files/links?recursive=true"))
    assert agent.sh("ls /outside; cat /outside/f") == "f\nsecret"


def test_a_folder_swapped_for_a_link_never_leads_outside(agent):
    agent.sh("mkdir -p race/d /secret; echo inside >race/d/f; echo outside >/secret/f; ln -s /secret race/l")
    swap = "import ctypes\nc = ctypes.CDLL(None)\nwhile 1: c.renameat2(-100, b'race/d', -100, b'race/l', 2)"
    swapping = agent.start(argv=["python", "-c", swap])
    seen = []
    while seen.count(403) < 100 or seen.count(200) < 100:
        reply = agent.get("files/race/d/f")
        assert b"outside" not in reply.content
        assert agent.put("files/race/d/new").status_code < 500
        seen.append(reply.status_code)
    agent.cancel(swapping)

    assert agent.sh("ls /secret") == "f"


def test_a_fifo_or_a_device_is_refused_and_hangs_nothing(agent):
    agent.sh("mkdir special; mkfifo special/fifo; mknod special/zero c 1 5 || mkfifo special/zero")

    for name in ("fifo", "zero", "fifo/below"):
        for method in ("GET", "PUT"):
            refused(agent.request(method, f"files/special/{name}", timeout=5), 403, "special_file")
    assert [each["type"] for each in ok(agent.get("files/special/"))["entries"]] == ["other", "other"]


def test_a_folder_of_100000_entries_lists_in_pages(agent):
    agent.sh("mkdir many; cd many; seq -w 100000 | xargs touch")
    names, cursor = [], ""
    while cursor is not None:
        page = ok(agent.get("files/many/", params={"cursor": cursor, "limit": 5000}))
        names += [entry["name"] for entry in page["entries"]]
        cursor = page["next_cursor"]

    assert names == [f"{number:06}" for number in range(1, 100_001)]
    assert len(ok(agent.get("files/many/"))["entries"]) == 1000
    ok(agent.delete("files/many?recursive=true"))


def test_folders_moves_and_deletes(agent):
    assert agent.put("files/box/inner/").status_code == 201
    ok(agent.put("files/box/one", content=b"1"))
    ok(agent.put("files/box/two", content=b"2"))

    refused(agent.get("files/box"), 409, "is_a_folder")
    refused(agent.put("files/box", content=b"x"), 409, "is_a_folder")
    refused(agent.put("files/box/", content=b"x"), 400, "invalid_path")
    refused(agent.put("files/box/one/x", content=b"x"), 409, "not_a_folder")
    refused(agent.patch("files/box/one", json={"to": "box/two"}), 409, "already_exists")
    refused(agent.patch("files/box/one", json={"to": "box/inner", "overwrite": True}), 409, "is_a_folder")
    refused(agent.patch("files/box", json={"to": "box/inner/box"}), 400, "invalid_path")
    refused(agent.delete("files/box"), 409, "folder_not_empty")
    refused(agent.delete("files/?recursive=true"), 400, "invalid_path")

    ok(agent.patch("files/box/one", json={"to": "box/two", "overwrite": True}))
    assert ok(agent.patch("files/box/two", json={"to": "box/inner/"}))["path"] == "box/inner/two"
    ok(agent.patch("files/box", json={"to": "/workspace/new/place"}))
    assert agent.get("files/new/place/inner/two").content == b"1"
    ok(agent.delete("files/new/place/inner/two"))
    ok(agent.delete("files/new/place/inner"))
    refused(agent.delete("files/new/place/inner"), 404, "file_not_found")


def test_a_folder_as_one_archive(agent):
    long_name = "é" * 120
    agent.sh(
        f"mkdir -p pack/empty; cd pack; head -c 3000001 /dev/urandom >big; echo hi >{long_name}; "
        "touch $'\\xff'; chmod 755 big; ln -s /etc/passwd link; mkfifo fifo"
    )

    reply = agent.get("files/pack/?archive=tar.gz")

    assert 'filename="pack.tar.gz"' in reply.headers["Content-Disposition"]
    with tarfile.open(fileobj=io.BytesIO(reply.content)) as archive:
        assert set(archive.getnames()) == {
            "pack",
            *(f"pack/{name}" for name in ("empty", "big", long_name, "\udcff", "link")),
        }
        assert archive.extractfile("pack/big").read() == agent.get("files/pack/big").content
        assert (archive.getmember("pack/big").mode, archive.getmember("pack/link").linkname) == (
            0o755,
            "/etc/passwd",
        )
    refused(agent.get("files/absent/?archive=tar.gz"), 404, "file_not_found")


def test_files_need_a_credential_with_the_permission(new_workspace):
    workspace = new_workspace(keys=[{"name": "agent", "permissions": ["exec"]}]).running()
    agent, nobody = workspace.agent(), workspace.client()
    agent.sh("echo x >f")

    for method, path in [
        ("GET", "f"),
        ("GET", "files/f"),
        ("GET", "files/"),
        ("PUT", "files/f"),
        ("DELETE", "files/f"),
        ("GET", "files/?archive=tar.gz"),
        ("PROPFIND", "dav/f"),
        ("PUT", "dav/f"),
    ]:
        refused(agent.request(method, path), 403, "forbidden")
        refused(nobody.request(method, path), 401, "unauthorized")
    refused(agent.post("v1/links", json={"path": "f"}), 403, "forbidden")


def test_requests_that_mean_something_else_leave_the_file_alone(agent):
    modified = agent.head(ok(agent.put("files/meant", content=b"old"))["href"]).headers["Last-Modified"]
    long_ago = {"If-Unmodified-Since": "Mon, 01 Jan 2001 00:00:00 GMT"}

    refused(agent.put("files/meant", content=b"x", headers=long_ago), 412, "precondition_failed")
    refused(agent.put("files/meant", files={"file": b"x"}), 415, "unsupported_media_type")
    refused(
        agent.put("files/meant", content=b"x", headers={"Content-Encoding": "gzip"}),
        415,
        "unsupported_media_type",
    )
    refused(agent.delete("files/meant/"), 409, "not_a_folder")
    refused(agent.patch("files/meant/", json={"to": "moved"}), 409, "not_a_folder")

    assert agent.get("files/meant").content == b"old"
    ok(agent.delete("files/meant", headers={"If-Unmodified-Since": modified}))
