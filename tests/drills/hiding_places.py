"""Everywhere that a secret must not be."""

import contextlib
import os
from pathlib import Path

from backports import zstd

from tests.cluster import kubectl as cluster
from tests.drills import node

_MASKED_ECHO = b"plain ****"
CONTROLS = {
    "logs": b"secret.use",
    "Events and resources": b'"kind": "Event"',
    "process arguments": b"execbay_executor",
    "environments": b"COUNTED=",
    "files": _MASKED_ECHO,
    "snapshots": _MASKED_ECHO,
    "replies": _MASKED_ECHO,
}
_WRITTEN_FOLDERS = ("workspace", "root", "tmp", "etc", "run", "dev/shm", "var/lib/execbay")
# A secret may lie across the end of what was read before.
_OVERLAP = 512


class HidingPlaces:
    def __init__(self, scene, account):
        self._search, self._root, self._offsets = scene.search, node.root(), {}
        (claim,) = cluster.items("pvc", "app.kubernetes.io/name=execbay", cluster.RELEASE_NAMESPACE)
        volume = cluster.get("pv", claim["spec"]["volumeName"])["spec"]
        store = self._root / volume.get("hostPath", volume.get("local"))["path"].lstrip("/")
        self._pieces = store / f"v1/{account.namespace}/account.{account.name}/pieces"

    def search_what_passes(self):
        """Logs go with their containers, and arguments with their processes, so this is called often."""
        for folder, _, names in os.walk(self._root / "var/log/pods"):
            for path in (Path(folder, name) for name in names if name.endswith(".log")):
                with contextlib.suppress(FileNotFoundError), path.open("rb") as log:
                    identity = path, os.fstat(log.fileno()).st_ino
                    log.seek(max(self._offsets.get(identity, 0) - _OVERLAP, 0))
                    content = log.read()
                    if log.tell() != self._offsets.get(identity):
                        self._search("logs", content, path.parents[1].name)
                    self._offsets[identity] = log.tell()
        arguments = b"\n".join(each.read("cmdline") for each in node.processes())
        self._search("process arguments", arguments, "on the node")

    def search_store(self):
        for piece in self._pieces.glob("?" * 64):
            with contextlib.suppress(FileNotFoundError):
                self._search("snapshots", zstd.decompress(piece.read_bytes()), piece.name)

    def search_what_stays(self, workspaces):
        kinds = "execbay,events,configmaps,pods"
        listed = cluster.kubectl("get", kinds, "--all-namespaces", "--output=json")
        self._search("Events and resources", listed.encode(), "in any namespace")
        for workspace in workspaces:
            pod = workspace.pod()
            for process in node.by_container(pod)["shell"]:
                self._search("environments", process.read("environ"), workspace.name)
            top = node.main_process(pod, "shell").folder / "root"
            for folder, _, names in (found for each in _WRITTEN_FOLDERS for found in os.walk(top / each)):
                for path in (Path(folder, name) for name in names):
                    with contextlib.suppress(FileNotFoundError):
                        if not path.is_symlink() and path.is_file():
                            where = f"/{path.relative_to(top)} in {workspace.name}"
                            self._search("files", path.read_bytes(), where)
