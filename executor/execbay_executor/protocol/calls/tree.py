"""Calls on the container's whole tree of files. Root carries them out, on behalf of a user.

That user gives relative paths their start, which is the home, and owns what is made.
"""

from execbay_executor.protocol.calls.files import AnywhereCall, ReadAnywhere, WriteAnywhere
from execbay_executor.protocol.limits import KIB
from execbay_executor.protocol.requests import Call

TREE_ENTRIES = 20_000
# A file's labels are its extended attributes under this prefix, where programs for E2B look for them.
LABEL_PREFIX = "user.e2b."
LABEL_BYTES = 3 * KIB

WATCHERS = 32
# Of all watchers together.
WATCHED_ENTRIES = 50_000
UNREAD_CHANGES = 10_000
CHANGES_IN_A_READ = 1000


class TreeCall(AnywhereCall):
    # Without a `user`, it is this one if the image has it, and else root.
    preferred_user: str | None


class ReadFile(TreeCall, ReadAnywhere):
    kind = "tree.read"


class WriteFile(TreeCall, WriteAnywhere):
    kind = "tree.write"

    # They replace those that it had.
    labels: dict[str, str]


class DescribeEntry(TreeCall):
    kind = "tree.describe"


class ListEntries(TreeCall):
    kind = "tree.list"

    depth: int


class MakeFolders(TreeCall):
    kind = "tree.make_folders"


class MoveEntry(TreeCall):
    kind = "tree.move"

    to: str


class RemoveEntry(TreeCall):
    kind = "tree.remove"


class StartWatcher(TreeCall):
    kind = "watcher.start"

    id: str
    owner: str
    recursive: bool
    with_entries: bool
    # It ends once it has not been read for this many seconds.
    patience: float


class WatcherCall(Call):
    id: str
    owner: str


class ReadWatcher(WatcherCall):
    kind = "watcher.read"

    # A repeat with the same one gets the same changes.
    read_id: str
    wait: float


class StopWatcher(WatcherCall):
    kind = "watcher.stop"
