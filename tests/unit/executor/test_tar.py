import contextlib
import gzip
import subprocess
import tarfile
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_executor.protocol import tar as wire
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.limits import MIB
from tests.tars import folder, hardlink, member, symlink, tar

LONG = "d" * 200 + "/" + "odd \udcff\n" * 20
SAMPLE = [
    folder("./"),
    member(f"./{LONG}", b"x" * 700),
    symlink("./l", "/" + LONG),
    hardlink("h", f"./{LONG}"),
]


def decode(data, size=MIB):
    decoder, found = wire.Decoder(), {}
    for start in range(0, len(data), size):
        for event in decoder.feed(data[start : start + size]):
            if isinstance(event, wire.Member):
                found[event] = content = bytearray()
            else:
                content += event
    decoder.finish()
    return found


def refusal(data):
    with pytest.raises(RefusalError) as caught:
        decode(data)
    return f"{caught.value.code}: {caught.value.message}"


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("size", [1, 511, MIB])
@pytest.mark.parametrize(
    "wrap",
    [
        bytes,
        gzip.compress,
        lambda data: gzip.compress(data) + bytes(999),
        lambda data: gzip.compress(data[:900]) + gzip.compress(data[900:]),
    ],
)
def test_every_form_gives_the_same_members_however_it_is_cut(form, size, wrap):
    found = decode(wrap(tar(*SAMPLE, format=form, pax_headers={"comment": "from git"})), size)

    assert [(each.name, each.kind, each.link, content) for each, content in found.items()] == [
        ("", "folder", "", b""),
        (LONG, "file", "", b"x" * 700),
        ("l", "symlink", "/" + LONG, b""),
        ("h", "hardlink", LONG, b""),
    ]


def test_a_sparse_file_is_filled_in_or_its_form_is_named(tmp_path):
    with (tmp_path / "holes").open("wb") as file:
        file.seek(3 * MIB)
        file.write(b"middle")
        file.truncate(5 * MIB)

    def packed(form):
        return subprocess.check_output(["tar", "-cS", f"--format={form}", "holes"], cwd=tmp_path)

    assert len(packed("posix")) < MIB
    ((found, content),) = decode(packed("posix"), 100).items()
    assert (found.name, found.size, content) == ("holes", 5 * MIB, (tmp_path / "holes").read_bytes())
    assert "--sparse" in refusal(packed("gnu"))


def test_no_cut_passes_for_a_whole_archive():
    whole = tar(*SAMPLE)
    end = len(whole.rstrip(b"\0")) // 512 * 512 + 1024
    for data in [whole[:cut] for cut in range(0, end, 64)] + [gzip.compress(whole)[:-1]]:
        assert refusal(data).startswith("invalid_archive")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tar(member("../x")), "leads out"),
        (tar(member("/etc/x")), "leads out"),
        (tar(member("x", pax_headers={"path": "a/../../x"})), "leads out"),
        (tar(hardlink("x", "../y")), "leads out"),
        (tar(member("x", pax_headers={"path": "a\0b"})), "NUL"),
        (tar(member("a/" * 129 + "x")), "128 levels"),
        (tar(member("a" * 256)), "255 bytes"),
        (tar(member(".")), "no name"),
        (tar(symlink("x", "")), "no usable target"),
        (tar(member("x", type=b"M")), "unknown type"),
        (tar(member("x", pax_headers={"size": "-1"})), "no size"),
        (tar(member("a")) + tar(member("b")), "more follows"),
        (gzip.compress(tar(member("a")))[:-8] + bytes(8), "gzip data is damaged"),
        (b"PK\3\4" + bytes(60), "zip format"),
        (b"text\n" * 200, "no tar archive"),
        (tar(member("x", pax_headers={"comment": "x" * MIB})), "archive_too_large"),
        (tar(member("x", pax_headers={"size": str(65 << 30)})), "64 GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    assert cause in refusal(data)


def test_members_are_counted(monkeypatch):
    monkeypatch.setattr(wire, "ARCHIVE_MEMBERS", 2)

    assert len(decode(tar(member("a"), member("b")))) == 2
    assert refusal(tar(member("a"), member("b"), member("c"))).startswith("archive_too_large")


def test_set_id_bits_and_impossible_times_are_dropped():
    found = decode(tar(member("a", mode=0o6755, mtime=-5), folder("b", 0o7777, pax_headers={"mtime": "inf"})))

    assert [(each.mode, each.modified) for each in found] == [(0o755, 0), (0o1777, 2**33)]


def test_memory_does_not_grow_with_what_gzip_holds():
    start = gzip.compress(wire.header(wire.Member("zeros", "file", 0o644, 0, 100 * MIB)))
    data = start + gzip.compress(bytes(50 * MIB), 1) * 2
    tracemalloc.start()
    try:
        size = sum(len(event) for event in wire.Decoder().feed(data) if isinstance(event, bytes))
        assert (size, tracemalloc.get_traced_memory()[1] < 10 * MIB) == (100 * MIB, True)
    finally:
        tracemalloc.stop()


@given(st.lists(st.tuples(st.integers(0, 7000), st.integers(0, 255)), max_size=6))
def test_damage_gives_a_refusal_or_names_inside(changes):
    data = bytearray(tar(*SAMPLE))
    for position, value in changes:
        data[position] = value

    with contextlib.suppress(RefusalError):
        assert not any(
            each.name.startswith("/") or ".." in each.name.split("/") for each in decode(bytes(data))
        )
