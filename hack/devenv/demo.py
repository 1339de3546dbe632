"""The Workspace of examples/workspace.yaml."""

import base64
from typing import NamedTuple

from devenv import release
from devenv.clusters.base import Cluster
from devenv.diagnosis import explaining_errors
from devenv.steps import StepError, step

NAMESPACE, NAME = "workspaces", "demo"
API_PATH = f"/apis/execbay.dev/v1alpha1/namespaces/{NAMESPACE}/workspaces/{NAME}"
VARIABLES = ("EXECBAY_URL", "EXECBAY_KEY")


class Credentials(NamedTuple):
    url: str
    key: str


def start(cluster: Cluster) -> None:
    with explaining_errors(cluster, release.NAMESPACE, NAMESPACE), step(f"Start the workspace {NAME}"):
        cluster.run("kubectl", "apply", "-f", "examples/workspace.yaml")
        wait = ["wait", f"workspace/{NAME}", "--for", "condition=Running", "--timeout", "90s"]
        try:
            cluster.run("kubectl", "-n", NAMESPACE, *wait)
        except StepError:
            conditions = cluster.get(API_PATH).get("status", {}).get("conditions", [])
            lines = [f"{c['type']}={c['status']}: {c.get('reason')}: {c.get('message')}" for c in conditions]
            raise StepError("\n".join([f"The workspace {NAME} isn't Running.", *lines])) from None


def credentials(cluster: Cluster) -> Credentials:
    keys = cluster.get(API_PATH).get("status", {}).get("keys")
    if not keys or not keys[0].get("secretName"):
        raise StepError(f"The status of the workspace {NAME} names no Secret with a key.")
    entries = cluster.get(f"/api/v1/namespaces/{NAMESPACE}/secrets/{keys[0]['secretName']}")["data"]
    return Credentials(*(base64.b64decode(entries[name]).decode() for name in VARIABLES))
