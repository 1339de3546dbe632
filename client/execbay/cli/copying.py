"""`execbay cp`."""

import argparse
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tqdm import tqdm

from execbay import Client, ExecbayError, NotFoundError, disk
from execbay.cli import options
from execbay.cli.text import report
from execbay.models import Entry
from execbay_crds.text import printable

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
            pairs = [
                pair for each in arguments.sources for pair in _outward(client, each, target[2], several)
            ]
        else:
            pairs = [pair for each in remotes for pair in _inward(client, each[2], arguments.target, several)]
        files = [pair for pair in pairs if not pair.is_folder]
        needed = [pair for pair in files if not _is_same(pair)]
        for folder in (pair for pair in pairs if pair.is_folder):
            if target:
                client.files.make_folder(folder.remote)
            else:
                folder.local.mkdir(parents=True, exist_ok=True)
        size = _transfer(client, needed, is_upload=bool(target))
    summary = f"Files copied: {len(needed)}, {size} bytes. There already: {len(files) - len(needed)}."
    report(arguments, summary, copied=len(needed), bytes=size, unchanged=len(files) - len(needed))


def _transfer(client: Client, pairs: list[_Pair], is_upload: bool) -> int:
    def move(pair: _Pair) -> None:
        if is_upload:
            client.files.upload(pair.local, pair.remote, advance)
        else:
            client.files.download(pair.entry or pair.remote, pair.local, advance)

    def advance(count: int) -> None:
        if is_over:
            raise ExecbayError("The copy was interrupted.")
        bar.update(count)

    size = sum(
        pair.entry.size if pair.entry and not is_upload else pair.local.stat().st_size for pair in pairs
    )
    is_over = False
    with (
        tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as bar,
        ThreadPoolExecutor(_AT_ONCE) as pool,
    ):
        try:
            list(pool.map(move, pairs))
        finally:
            is_over = True
    return size


def _is_same(pair: _Pair) -> bool:
    """By size and time, as rsync has it."""
    if pair.entry is None or pair.entry.type != "file" or not pair.local.is_file():
        return False
    status = pair.local.stat()
    return (status.st_size, int(status.st_mtime)) == (pair.entry.size, pair.entry.modified_at.timestamp())


def _outward(client: Client, source: str, target: str, several: bool) -> Iterator[_Pair]:
    def walk(local: Path, remote: str, entry: Entry | None) -> Iterator[_Pair]:
        yield _Pair(local, remote, entry, local.is_dir())
        if local.is_dir():
            there = {_name(each): each for each in client.files.list(remote)} if entry else {}
            for child in sorted(local.iterdir()):
                if child.is_symlink() or not (child.is_file() or child.is_dir()):
                    _skip(str(child))
                elif not child.name.startswith(disk.PARTIAL_PREFIX):
                    yield from walk(child, str(PurePosixPath(remote, child.name)), there.get(child.name))

    os.stat(source)
    entry = _find(client, target)
    if several or target.endswith("/") or (entry and entry.type == "folder"):
        entry = _find(client, target := str(PurePosixPath(target, _last_name(source))))
    return walk(Path(source), target, entry)


def _inward(client: Client, source: str, target: str, several: bool) -> Iterator[_Pair]:
    def walk(local: Path, entry: Entry) -> Iterator[_Pair]:
        yield _Pair(local, disk.exact_path(entry), entry, entry.type == "folder")
        for child in client.files.list(disk.exact_path(entry)) if entry.type == "folder" else ():
            # The names come from where the agent is root, and must not lead out of the target.
            name = _name(child)
            is_plain = name == Path(name).name and name not in ("", "..") and not (local / name).is_symlink()
            if child.type not in ("file", "folder") or not is_plain:
                _skip(child.path)
            elif not name.startswith(disk.PARTIAL_PREFIX):
                yield from walk(local / name, child)

    is_inside = several or target.endswith(("/", os.sep)) or os.path.isdir(target)
    return walk(Path(target, _last_name(source)) if is_inside else Path(target), client.files.stat(source))


def _find(client: Client, path: str) -> Entry | None:
    try:
        return client.files.stat(path)
    except NotFoundError:
        return None


def _name(entry: Entry) -> str:
    return disk.exact_path(entry).rpartition("/")[2]


def _last_name(path: str) -> str:
    name = os.path.basename(path.rstrip("/"))
    return "" if name in (".", "..") else name


def _skip(path: str) -> None:
    print(f"execbay: {printable(path)} is a link or a special file, and is left out.", file=sys.stderr)
