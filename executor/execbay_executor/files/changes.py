"""Making, deleting, moving and copying. Each takes a request, blocks, and returns the reply."""

import errno
import os
import shutil
import stat

from execbay_executor.files import entries, owners, paths
from execbay_executor.files.draft import NAMES, Draft, copy_attributes, temporary_name
from execbay_executor.files.paths import Path
from execbay_executor.protocol.calls.files import (
    Conditional,
    Copy,
    Delete,
    Join,
    MakeFolder,
    Move,
    SetModified,
    SetProperties,
    TwoPathCall,
    Writing,
)
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB


def make_folder(request: MakeFolder) -> Message:
    path = paths.from_wire(request.path)
    with NAMES:
        entries.check_conditions(request, path, old := paths.find(path))
        with paths.folder(path, create=True) as folder:
            return {**entries.describe(path[-1] if path else "", os.fstat(folder)), "created": old is None}


def delete(request: Delete) -> Message:
    path = paths.from_wire(request.path)
    with paths.parent(path) as folder:
        with NAMES:
            status = _existing(folder, path, request)
            doomed = _remove(folder, path, status, request.recursive)
        _purge(folder, doomed)
    return entries.describe(path[-1], status)


def move(request: Move) -> Message:
    source, target = _two_paths(request)
    with paths.parent(source) as source_folder:
        with NAMES:
            status = _existing(source_folder, source, request)
            old = _replaceable(target, request)
            with paths.parent(target, create=True) as folder:
                doomed = _rename(source_folder, source[-1], status, folder, target[-1], old)
                target_folder = os.dup(folder)
        with paths.closing(target_folder):
            _purge(target_folder, doomed)
        os.fsync(source_folder)
    return {**entries.describe(target[-1], status), "created": old is None}


def copy(request: Copy) -> Message:
    """The copy is made under a hidden name, so one that fails replaces nothing."""
    source, target = _two_paths(request)
    _replaceable(target, request)
    hidden = [*target[:-1], temporary_name()]
    try:
        with paths.opened(source) as original:
            _copy(original, hidden, request.recursive)
        return move(
            Move(
                path=_to_wire(hidden),
                to=request.to,
                overwrite=request.overwrite,
                recursive_overwrite=request.recursive_overwrite,
            )
        )
    finally:
        if paths.find(hidden):
            delete(Delete(path=_to_wire(hidden), recursive=True))


def join(request: Join) -> Message:
    with Draft(paths.from_wire(request.path), request) as draft:
        for part in map(paths.from_wire, request.parts):
            with paths.opened(part) as descriptor:
                if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                    raise RefusalError(Refusal.IS_A_FOLDER, f"{paths.shown(part)} is a folder.")
                while data := os.read(descriptor, MIB):
                    draft.write(data)
        return draft.commit()


def set_properties(request: SetProperties) -> Message:
    with paths.opened(paths.from_wire(request.path)) as descriptor:
        os.setxattr(descriptor, entries.PROPERTIES, bytes.fromhex(request.properties))
        return entries.describe("", os.fstat(descriptor))


def set_modified(request: SetModified) -> Message:
    with paths.opened(paths.from_wire(request.path)) as descriptor:
        status = os.fstat(descriptor)
        # The fraction stays, since it tells two versions of one second apart in the ETag.
        os.utime(descriptor, ns=(status.st_atime_ns, request.modified * 10**9 + status.st_mtime_ns % 10**9))
        return entries.describe("", os.fstat(descriptor))


def _rename(
    source_folder: int,
    source: str,
    status: os.stat_result,
    folder: int,
    name: str,
    old: os.stat_result | None,
) -> str | None:
    """A folder that was in the way is only set aside, under the name that is returned."""
    if old and stat.S_ISREG(old.st_mode) and old.st_nlink > 1 and os.path.samestat(old, status):
        os.unlink(source, dir_fd=source_folder)  # Between two hard links, a rename does nothing.
        return None
    # Only a file can be renamed over a file.
    if not (old and (stat.S_ISDIR(old.st_mode) or stat.S_ISDIR(status.st_mode))):
        os.rename(source, name, src_dir_fd=source_folder, dst_dir_fd=folder)
        return None
    os.rename(name, aside := temporary_name(), src_dir_fd=folder, dst_dir_fd=folder)
    try:
        os.rename(source, name, src_dir_fd=source_folder, dst_dir_fd=folder)
    except OSError:
        os.rename(aside, name, src_dir_fd=folder, dst_dir_fd=folder)
        raise
    if stat.S_ISDIR(old.st_mode):
        return aside
    os.unlink(aside, dir_fd=folder)
    return None


def _copy(original: int, target: Path, recursive: bool) -> None:
    if stat.S_ISREG(os.fstat(original).st_mode):
        with Draft(target, Writing()) as draft:
            while data := os.read(original, MIB):
                draft.write(data)
            draft.commit(original)
        return
    with paths.folder(target, create=True) as folder:
        copy_attributes(original, folder)
        with os.scandir(original) as found:
            for entry in found if recursive else []:
                if entry.is_symlink():
                    os.symlink(os.readlink(entry.name, dir_fd=original), entry.name, dir_fd=folder)
                    owners.give(entry.name, entry.stat(follow_symlinks=False), folder)
                elif entry.is_file() or entry.is_dir():
                    with paths.open_in(original, [entry.name]) as child:
                        _copy(child, [*target, entry.name], recursive)


def _to_wire(path: Path) -> str:
    return os.fsencode("/".join(path)).hex()


def _two_paths(request: TwoPathCall) -> tuple[Path, Path]:
    source, target = paths.from_wire(request.path), paths.from_wire(request.to)
    if source[: len(target)] == target[: len(source)]:
        raise RefusalError(
            Refusal.INVALID_PATH, "The source and the destination are the same, or one holds the other."
        )
    return source, target


def _existing(folder: int, path: Path, request: Conditional) -> os.stat_result:
    if (status := paths.look(folder, path)) is None:
        raise paths.not_found(path)
    entries.check_conditions(request, path, status)
    return status


def _replaceable(target: Path, request: TwoPathCall) -> os.stat_result | None:
    old = paths.find(target)
    if old and not request.overwrite:
        raise RefusalError(Refusal.ALREADY_EXISTS, f"{paths.shown(target)} already exists.")
    if old and stat.S_ISDIR(old.st_mode) and not request.recursive_overwrite:
        raise RefusalError(
            Refusal.IS_A_FOLDER, f"{paths.shown(target)} is a folder. Name a path inside it, or delete it."
        )
    return old


def _remove(folder: int, path: Path, status: os.stat_result, recursive: bool) -> str | None:
    """Frees the name at once. A full folder is only set aside, under the name that is returned."""
    if not stat.S_ISDIR(status.st_mode):
        os.unlink(path[-1], dir_fd=folder)
        return None
    try:
        os.rmdir(path[-1], dir_fd=folder)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        if not recursive:
            message = f"{paths.shown(path)} is not empty. Add ?recursive=true to delete all of it."
            raise RefusalError(Refusal.FOLDER_NOT_EMPTY, message) from None
        os.rename(path[-1], doomed := temporary_name(), src_dir_fd=folder, dst_dir_fd=folder)
        return doomed
    return None


def _purge(folder: int, doomed: str | None) -> None:
    if doomed:
        shutil.rmtree(doomed, dir_fd=folder)
    os.fsync(folder)
