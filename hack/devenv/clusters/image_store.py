"""Images that containerd has unpacked, in the cache. A new node links to them, and need not load them."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devenv.paths import CACHE
from devenv.steps import Argument, StepError, exclusively, scratch_folder, succeeds, tail, wait_until

FOLDER = CACHE / "node-images"

# Below a root of containerd.
BLOBS = Path("io.containerd.content.v1.content/blobs/sha256")
_LAYERS = Path("io.containerd.snapshotter.v1.overlayfs/snapshots")
_DATABASES = [Path("io.containerd.metadata.v1.bolt/meta.db"), _LAYERS.with_name("metadata.db")]

_CONFIG = """version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
"""


@contextmanager
def opened(programs: Path) -> Iterator[list[Argument]]:
    """Runs a containerd on the store, and gives the command of its client."""
    with exclusively(FOLDER.name), scratch_folder() as scratch, (scratch / "log").open("w") as log:
        (config := scratch / "config.toml").write_text(_CONFIG)
        address: list[Argument] = ["--address", scratch / "socket"]
        folders: list[Argument] = ["--root", FOLDER, "--state", scratch / "state"]
        # It must not outlive a command that is killed, since only one can have the store.
        apart = ["setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--net"]
        command = [*apart, programs / "containerd", "--config", config, *address, *folders]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as daemon:
            try:
                client = [programs / "ctr", *address]
                if not wait_until(lambda: succeeds(*client, "version"), timeout=60):
                    raise StepError(f"containerd didn't start.\n{tail(Path(log.name).read_text())}")
                yield client
            finally:
                daemon.terminate()


def lend(root: Path) -> None:
    """The node gets its own databases. It never writes to a layer, and to remove one it removes the link."""
    with exclusively(FOLDER.name):
        for folder in (BLOBS, _LAYERS):
            (root / folder).mkdir(parents=True)
            for entry in (FOLDER / folder).iterdir():
                (root / folder / entry.name).symlink_to(entry)
        for database in _DATABASES:
            (root / database).parent.mkdir(exist_ok=True)
            shutil.copy(FOLDER / database, root / database)
