"""Makes and removes the volumes of the classes in hack/cluster/storage-classes.yaml. It runs on the node."""

import base64
import functools
import json
import math
import os
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
import traceback
import urllib.error
import urllib.request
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
    change("POST", VOLUMES_API, volume_for(claim, folder), harmless="AlreadyExists")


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
    change("DELETE", f"{VOLUMES_API}/{folder.name}", {}, harmless="NotFound")


@functools.cache
def login() -> tuple[str, ssl.SSLContext]:
    """The API server's URL, and the kubeconfig's certificates."""
    config = json.loads(subprocess.check_output(["kubectl", "config", "view", "--raw", "--minify", "-ojson"]))
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        tls.load_cert_chain(file.name)
    return cluster["server"], tls


def change(method: str, path: str, body: Manifest, harmless: str) -> None:
    """Starting kubectl for this would take many times the processor time."""
    server, tls = login()
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(server + path, json.dumps(body).encode(), headers, method=method)
    try:
        with urllib.request.urlopen(request, context=tls, timeout=60) as reply:
            reply.read()
    except urllib.error.HTTPError as error:
        with error:
            if (status := json.load(error))["reason"] != harmless:
                raise RuntimeError(status["message"]) from None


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
