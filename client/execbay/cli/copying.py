"""`execbay cp`."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from execbay import Client, ExecbayError, NotFoundError, disk
from execbay.cli import options
from execbay.cli.text import report
from execbay.models import Entry
from execbay.remote_paths import inside
from execbay.sync.folders import checksums_if_any
from execbay_crds.text import printable
from execbay_executor.protocol.limits import CHECKSUM_FILE_BYTES

_AT_ONCE = 4


class _Pair(NamedTuple):
    local: Path
    remote: str
    # What is at the remote end now.
    entry: Entry | None
    is_folder: bool


def add_parsers(commands: options.Commands) -> None:
    copy = commands.add_parser(
        "cp",
        help="copy files or folders to or from a workspace",
        description="Write the workspace's side as :PATH, or as WORKSPACE:PATH. Run it again to resume.",
    )
    copy.add_argument("sources", nargs="+", metavar="SOURCE", help="FOLDER/. means what is in the folder")
    copy.add_argument("target")
    copy.add_argument("-r", "--recursive", action="store_true", help="folders are copied with or without it")
    copy.set_defaults(run=_copy)
    options.add_common(copy)


def _copy(arguments: argparse.Namespace) -> None:
    target, sources = (
        options.REMOTE_PATH.fullmatch(arguments.target),
        [options.REMOTE_PATH.fullmatch(each) for each in arguments.sources],
    )
    remotes = [target] if target else [each for each in sources if each]
    if any(bool(each) == bool(target) for each in sources) or len({each[1] for each in remotes}) != 1:
        raise ExecbayError(
            "Either the target or every source must be in one workspace, as :PATH or WORKSPACE:PATH."
        )
    several = len(sources) > 1
    with options.client_for(remotes[0][1], arguments.namespace, "files") as client:
        if target:
            pairs = [_outward(client, each, target[2], several) for each in arguments.sources]
        else:
            pairs = [_inward(client, each[2], arguments.target, several) for each in remotes]
        counts = _transfer(client, pairs, is_upload=bool(target))
    links = f" Links: {counts['links']}." if counts["links"] else ""
    summary = (
        f"Files copied: {counts['copied']}, {counts['bytes']} bytes. There already: {counts['unchanged']}."
    )
    report(arguments, summary + links, **counts)


def _transfer(client: Client, pairs: list[_Pair], is_upload: bool) -> Counter[str]:
    def move_file(pair: _Pair) -> None:
        if is_upload:
            client.files.upload(pair.local, pair.remote, advance)
        else:
            client.files.download(pair.entry or pair.remote, pair.local, advance)

    def move_folder(pair: _Pair) -> None:
        if is_upload:
            done = client.files.upload_folder(pair.local, pair.remote, advance, expect=expect)
        else:
            done = client.files.download_folder(pair.remote, pair.local, advance, expect=expect)
        counts.update(copied=done.files, bytes=done.bytes, unchanged=done.unchanged, links=done.links)
        for name in done.skipped:
            path = str(pair.local / name) if is_upload else inside(pair.remote, name)
            cause = _why_left_out(pair.local / name, is_upload)
            print(f"execbay: {printable(path)} is left out: {cause}.", file=sys.stderr)

    def expect(count: int) -> None:
        bar.total = (bar.total or 0) + count

    def advance(count: int) -> None:
        if is_over:
            raise ExecbayError("The copy was interrupted.")
        bar.update(count)

    files = [pair for pair in pairs if not pair.is_folder]
    needed = [pair for pair in files if not _is_same(client, pair)]
    size = sum(
        pair.entry.size if pair.entry and not is_upload else pair.local.stat().st_size for pair in needed
    )
    counts = Counter(copied=len(needed), bytes=size, unchanged=len(files) - len(needed), links=0)
    is_over = False
    with (
        tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as bar,
        ThreadPoolExecutor(_AT_ONCE) as pool,
    ):
        try:
            list(pool.map(move_file, needed))
            for folder in (pair for pair in pairs if pair.is_folder):
                move_folder(folder)
        finally:
            is_over = True
    return counts


def _is_same(client: Client, pair: _Pair) -> bool:
    if not (pair.entry and pair.local.is_file() and disk.is_same(pair.local.stat(), pair.entry)):
        return False
    if pair.entry.size > CHECKSUM_FILE_BYTES:
        return True
    return checksums_if_any(client.files, "", [disk.exact_path(pair.entry)])[0] == disk.sha256(pair.local)


def _outward(client: Client, source: str, target: str, several: bool) -> _Pair:
    (local := disk.local_path(source)).stat()
    entry = _find(client, target)
    if several or target.endswith("/") or (entry and entry.type == "folder"):
        name = local.name if _last_name(source) else ""
        entry = _find(client, target := inside(target, name))
    return _Pair(local, target, entry, local.is_dir())


def _inward(client: Client, source: str, target: str, several: bool) -> _Pair:
    local, entry = disk.local_path(target), client.files.stat(source)
    if several or target.endswith(("/", os.sep)) or local.is_dir():
        local /= _last_name(source)
    return _Pair(local, source, entry, entry.type == "folder")


def _find(client: Client, path: str) -> Entry | None:
    try:
        return client.files.stat(path)
    except NotFoundError:
        return None


def _last_name(path: str) -> str:
    name = os.path.basename(path.rstrip("/"))
    return "" if name in (".", "..") else name


def _why_left_out(local: Path, is_upload: bool) -> str:
    if is_upload:
        return "links need a restart of the workspace" if local.is_symlink() else "it is a special file"
    if os.path.lexists(local):
        return f"{printable(str(local))} is in its way"
    return "it is a special file, or a link that needs a restart of the workspace or can't be made here"
