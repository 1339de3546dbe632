"""Some plugins give a pod its address themselves, so they need not wait for the kubelet's report of it.

The enforcer does likewise for pods whose names start with `early-`, from the container runtime's records.
"""

import contextlib
import json
import threading
import time
from pathlib import Path

from devenv.enforcer.rules import Manifest

PREFIX = "early-"
_RECORDS = Path("/var/lib/cni/results")
_LOOK_SECONDS = 0.05


class EarlyPods:
    def __init__(self, changed: threading.Event) -> None:
        self._changed = changed
        self._unreported: dict[str, Manifest] = {}
        self._addresses: dict[str, list[Manifest]] = {}
        self._some_wait = threading.Event()

    def note(self, pod: Manifest, is_unreported: bool) -> None:
        uid = pod["metadata"]["uid"]
        if is_unreported and pod["metadata"]["name"].startswith(PREFIX):
            self._unreported[uid] = pod
            self._some_wait.set()
        elif self._unreported.pop(uid, None):
            self._addresses.pop(uid, None)
            self._changed.set()

    def with_addresses(self) -> dict[str, Manifest]:
        return {
            uid: {**pod, "status": {**pod["status"], "podIPs": self._addresses.get(uid, [])}}
            for uid, pod in self._unreported.copy().items()
        }

    def run(self) -> None:
        while self._some_wait.wait():
            self._some_wait.clear()
            while waiting := self._unreported.copy().keys() - self._addresses.copy().keys():
                for path in _RECORDS.glob("*-eth0"):
                    # It may be half written, or have gone.
                    with contextlib.suppress(OSError, ValueError):
                        self._learn(json.loads(path.read_bytes()), waiting)
                time.sleep(_LOOK_SECONDS)

    def _learn(self, record: Manifest, waiting: set[str]) -> None:
        if (uid := dict(record["cniArgs"]).get("K8S_POD_UID")) in waiting:
            self._addresses[uid] = [{"ip": each["address"].split("/")[0]} for each in record["result"]["ips"]]
            self._changed.set()
