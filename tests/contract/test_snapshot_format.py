"""Opens a system that was saved in format 1. Never write the sample again."""

from pathlib import Path

from execbay_executor.archives.entries import Reader
from execbay_executor.archives.saved import SavedSystem

SAMPLE = Path(__file__).parent / "released" / "snapshot-format-1"
PLAIN = {"uid": 0, "gid": 0, "mtime": 1_700_000_000_123_456_789}
FOLDER, FILE = {"type": "folder", "mode": 0o755, **PLAIN}, {"type": "file", "mode": 0o644, **PLAIN}
CAPABILITY = {"security.capability": "0100000200040000000000000000000000000000"}
ENTRIES = {
    "": FOLDER,
    "etc": FOLDER,
    "etc/edited": FILE | {"size": 7, "uid": 1000, "gid": 42},
    "etc/untouched": {"type": "same"},
    "opt": FOLDER | {"mode": 0o1777, "xattrs": {"user.note": "6869"}},
    "opt/caf\udce9\n": FILE | {"size": 0},
    "opt/long": FILE | {"size": 1_000_000},
    "opt/null": FILE | {"type": "character", "device": [1, 3]},
    "opt/pipe": FILE | {"type": "fifo", "device": [0, 0]},
    "opt/program": FILE | {"size": 10, "mode": 0o4755, "xattrs": CAPABILITY, "linked": True},
    "opt/second-name": {"type": "link", "target": "opt/program"},
    "opt/sparse": FILE | {"size": 2**30, "extents": [[2**20, 4096]]},
    "opt/way": PLAIN | {"type": "symlink", "mode": 0o777, "target": "../etc/edited"},
}
CONTENTS = {
    "etc/edited": b"edited\n",
    "opt/caf\udce9\n": b"",
    "opt/long": b"0123456789" * 100_000,
    "opt/program": b"#!/bin/sh\n",
    "opt/sparse": b"x" * 4096,
}


def test_format_1_opens_whole():
    saved, entries, contents = SavedSystem(str(SAMPLE)), {}, {}
    record = saved.load()
    reader = Reader(record.system, saved.stored(record.system))

    for entry in reader.entries():
        entries[entry["path"]] = {name: value for name, value in entry.items() if name != "path"}
        if entry["type"] == "file":
            contents[entry["path"]] = b"".join(data for _, data in reader.contents(entry))

    assert (entries, contents) == (ENTRIES, CONTENTS)
    assert (record.image, record.saved_at) == ("debian:12", 1_700_000_000.5)
