"""Makes and removes the volumes of the classes in hack/cluster/storage-classes.yaml. It runs on the node."""

import json
import math
import os
import shutil
import subprocess
import threading
import time
import traceback
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

Manifest = dict[str, Any]

NAME = os.environ.get("PROVISIONER_NAME", "execbay.dev/local")
VOLUMES = Path("/var/lib/volumes")
VOLUMES_API = "/api/v1/persistentvolumes"
CLAIMS_API = "/api/v1/persistentvolumeclaims"

UNITS = {
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}


def bytes_in(quantity: str) -> int:
    number = quantity.rstrip("".join(UNITS))
    return math.ceil(Decimal(number) * UNITS.get(quantity.removeprefix(number), 1))


def annotation(manifest: Manifest, key: str) -> object:
    return manifest["metadata"].get("annotations", {}).get(key)


def volume_for(claim: Manifest, folder: Path) -> Manifest:
    spec = claim["spec"]
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": folder.name, "annotations": {"pv.kubernetes.io/provisioned-by": NAME}},
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            # Without this, the claim waits up to 15 s for the binder's next round.
            "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
            "hostPath": {"path": str(folder), "type": "Directory"},
            "persistentVolumeReclaimPolicy": "Delete",
            "storageClassName": spec["storageClassName"],
        },
    }


def provision(claim: Manifest) -> None:
    spec = claim["spec"]
    if annotation(claim, "volume.kubernetes.io/storage-provisioner") != NAME or spec.get("volumeName"):
        return
    folder = VOLUMES / f"pvc-{claim['metadata']['uid']}"
    folder.mkdir(parents=True, exist_ok=True)
    if spec["storageClassName"] == "bounded" and not folder.is_mount():
        size = bytes_in(spec["resources"]["requests"]["storage"])
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    folder.chmod(0o777)
    change("create", VOLUMES_API, volume_for(claim, folder), harmless="AlreadyExists")


def reclaim(volume: Manifest) -> None:
    if (
        annotation(volume, "pv.kubernetes.io/provisioned-by") != NAME
        or volume["status"].get("phase") != "Released"
        or volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete"
    ):
        return
    folder = VOLUMES / volume["metadata"]["name"]
    if os.path.ismount(folder):
        subprocess.run(["umount", "--lazy", folder], check=True)
    if folder.exists():
        shutil.rmtree(folder)
    change("delete", f"{VOLUMES_API}/{folder.name}", {}, harmless="NotFound")


def change(verb: str, path: str, body: Manifest, harmless: str) -> None:
    command = ["kubectl", verb, "--raw", path, "-f", "-"]
    result = subprocess.run(command, input=json.dumps(body), capture_output=True, text=True)
    if result.returncode and harmless not in result.stderr:
        raise RuntimeError(result.stderr)


def watch(path: str, handle: Callable[[Manifest], None]) -> None:
    """A new watch begins with all that exists, so whatever failed is tried again within a minute."""
    while True:
        # Without a version, a watch on this etcd does not begin until the kind's next change.
        command = ["kubectl", "get", "--raw", f"{path}?watch=true&resourceVersion=0&timeoutSeconds=60"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as stream:
            for line in stream.stdout or ():
                try:
                    event = json.loads(line)
                    if event["type"] in ("ADDED", "MODIFIED"):
                        handle(event["object"])
                except Exception:
                    traceback.print_exc()
        if stream.returncode:
            time.sleep(1)


if __name__ == "__main__":
    threading.Thread(target=watch, args=(VOLUMES_API, reclaim), daemon=True).start()
    watch(CLAIMS_API, provision)
