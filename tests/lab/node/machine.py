"""The second node's cable, power switch and storage."""

import json
import os
import socket
from pathlib import Path

from devenv.lab.node import NAME
from tests.cluster import kubectl as cluster
from tests.waiting import eventually

# Both its label and its taint.
KEY = "lab.execbay.dev/second"
PINNED = {"nodeSelector": {KEY: "true"}, "tolerations": [{"key": KEY, "operator": "Exists"}]}


def _qemu(command, **arguments):
    with socket.socket(socket.AF_UNIX) as monitor, monitor.makefile("r") as replies:
        monitor.connect(os.environ["LAB_MONITOR"])
        for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
            monitor.sendall(json.dumps(request).encode())
            reply = next(each for each in map(json.loads, replies) if each.keys() & {"return", "error"})
            assert "return" in reply, reply


def cut_off():
    _qemu("set_link", name="link", up=False)


def power_off():
    """The processors halt, and what was not on the disk is lost."""
    _qemu("stop")
    _qemu("system_reset")


def bring_back():
    _qemu("set_link", name="link", up=True)
    _qemu("cont")
    cluster.attempt("taint", "node", NAME, "node.kubernetes.io/out-of-service-")
    cluster.kubectl("uncordon", NAME)
    eventually(lambda: [each["key"] for each in cluster.get("node", NAME)["spec"]["taints"]] == [KEY], 120, 1)


def files_of(workspace):
    """Its /workspace, as the storage has it."""
    claim = cluster.get("pvc", workspace.status()["volumeClaimName"])
    return Path(os.environ["LAB_VOLUMES"], claim["spec"]["volumeName"], "workspace")
