import asyncio
import os

import pytest

from execbay_executor.files import paths, search
from execbay_executor.files.globs import compile_glob
from execbay_executor.files.matching import Search
from execbay_executor.protocol.calls.files import SearchFiles
from execbay_executor.protocol.errors import RefusalError
from tests.linux import needs_linux

pytestmark = needs_linux


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "WORKSPACE", str(tmp_path))
    return tmp_path


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def request(pattern, **options):
    defaults = {"path": "", "literal": False, "ignore_case": False, "glob": "", "exclude": "", "limit": 100}
    return SearchFiles(**defaults | options, from_path="", from_line=1, pattern=pattern)


def places(reply):
    return [(bytes.fromhex(each["path"]).decode(), each["line"]) for each in reply["matches"]]


def found(pattern, **options):
    return places(Search(request(pattern, **options)).run())


def in_a_process(pattern, seconds):
    try:
        return asyncio.run(search.in_a_process(request(pattern), seconds))
    finally:
        os.wait()


@pytest.mark.parametrize(
    ("glob", "fitting", "others"),
    [
        ("*.py", ["a.py", "b/c/.py"], ["a.pyc", "apy"]),
        ("src/*.py", ["src/a.py"], ["src/b/a.py", "x/src/a.py"]),
        ("./src/**/*.{ts,tsx}", ["src/a.ts", "src/b/c/a.tsx"], ["a.ts", "src/a.js"]),
        ("*.py, src/*.{c,h}", ["a/b.py", "src/a.h"], ["a.c", "h"]),
        ("[!a-c]?,", ["d1,"], ["b1,", "d/,"]),
        (r"\[id\]/", ["app/[id]"], ["i"]),
    ],
)
def test_globs(glob, fitting, others):
    assert [path for path in fitting + others if compile_glob(glob).fullmatch(path)] == fitting


def test_binary_files_links_special_files_and_git_are_skipped(root):
    write(root, {"a": b"x\xff", ".hidden": b"x", "binary": b"x\0", "b/.git/c": b"x"})
    (root / "link").symlink_to(root / "a")
    (root / "loop").symlink_to(root)
    os.mkfifo(root / "fifo")

    assert found("x") == [(".hidden", 1), ("a", 1)]


def test_globs_choose_files_and_leave_out_folders(root):
    write(root, dict.fromkeys(["p/src/a.py", "p/src/a.js", "p/vendor/a.py"], b"x"))

    assert found("x", glob="*.py", exclude="vendor") == [("p/src/a.py", 1)]
    for glob in ("src/*.js", "p/src/*.js"):
        assert found("x", path=b"p".hex(), glob=glob) == [("p/src/a.js", 1)]


def test_lines_are_counted_across_blocks_and_whatever_their_endings(root):
    write(root, {"a": b"\xef\xbb\xbfx\r\n" + b"-\f-\n" * 200_000 + b"x\r\n\nx"})

    assert found("^x$") == [("a", 1), ("a", 200_002), ("a", 200_004)]
    assert found("^$") == [("a", 200_003)]


def test_a_huge_line_is_one_short_match(root):
    write(root, {"a": (b"-" * 5_000_000 + b"needle") * 2 + b"\nneedle"})

    reply = Search(request("needle")).run()

    assert places(reply) == [("a", 1), ("a", 2)]
    assert ("needle" in (text := reply["matches"][0]["text"]), len(text)) == (True, 402)


@pytest.mark.parametrize(
    "options",
    [{"pattern": each} for each in ("(", "[[:alpha:]]+", "one\ntwo")]
    + [{"pattern": "a", "glob": each} for each in ("{a", "!*.txt")],
)
def test_a_bad_pattern_is_refused(root, options):
    with pytest.raises(RefusalError) as refusal:
        found(**options)

    assert refusal.value.code == "invalid_request"


def test_a_search_that_runs_out_of_time_gives_what_it_has_and_its_place(root):
    write(root, {"a": b"ab", "b": b"a" * 100})

    reply = in_a_process("(a+)+b", 0.5)

    assert (places(reply), reply["timed_out"]) == ([("a", 1)], True)
    assert reply["next"] == {"path": b"b".hex(), "line": 1}


def test_a_pattern_that_eats_memory_is_stopped(root):
    write(root, {"a": b"a" * 4_000_000})

    with pytest.raises(RefusalError, match="MiB"):
        in_a_process("^((a)|(b)|(c))*d", 20)
