"""Archives in memory, both packed from a folder and written by hand."""

import io
import json
import subprocess
import tarfile
import zlib

from execbay_executor.archives.applying import Applier
from execbay_executor.archives.entries import Reader, compress
from execbay_executor.archives.packing import Packer
from execbay_executor.archives.trees import Tree
from execbay_executor.protocol.archive import Part, Piece

# The same bytes for two trees only if their contents, modes, owners, times, links and attributes are.
EXACT_TAR = (
    "tar --create --sort=name --format=posix --numeric-owner --xattrs --xattrs-include=user.*"
    " --xattrs-include=security.capability --xattrs-include=system.posix_acl_*"
    " --pax-option=exthdr.name=%d/%f,delete=atime,delete=ctime"
)


class Pieces(dict):
    def has(self, piece):
        return piece.digest in self

    def put(self, piece, data):
        self[piece.digest] = data

    def pack(self, tree):
        return Packer(as_tree(tree), self, {}, lambda _: False).pack()

    def of(self, *parts):
        return (self[piece.digest] for part in parts for piece in part.pieces)

    def apply(self, part, tree):
        Applier(as_tree(tree), Reader(part, self.of(part))).apply()

    def by_hand(self, entries, *contents):
        stored = [compress(each) for each in (json.dumps(entries).encode(), *contents)]
        self.update({Piece.of(data).digest: data for data in stored})
        return Part(tuple(map(Piece.of, stored)), len(entries), sum(map(len, contents)))


def as_tree(folder):
    return folder if isinstance(folder, Tree) else Tree(str(folder))


def entry(path, type="folder", **more):
    return {"path": path, "type": type, "mode": 0o755, "uid": 0, "gid": 0, "mtime": 0, **more}


def as_tar_sees(folder):
    """Parsed, since tar lists a file's attributes in the order in which they were set."""
    made = memoryview(subprocess.check_output([*EXACT_TAR.split(), "-C", folder, "."]))
    with tarfile.open(fileobj=io.BytesIO(made)) as archive:
        return [
            (
                each.get_info() | {"chksum": 0},
                each.pax_headers,
                zlib.crc32(made[each.offset_data :][: each.size]),
            )
            for each in archive
        ]
