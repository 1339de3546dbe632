"""The Workspace of examples/workspace.yaml."""

import base64
from pathlib import Path
from typing import Any, NamedTuple

from devenv import release
from devenv.clusters.base import Cluster
from devenv.diagnosis import explaining_errors
from devenv.steps import StepError, step, wait_until

NAMESPACE, NAME = "workspaces", "demo"
API_PATH = f"/apis/execbay.dev/v1alpha1/namespaces/{NAMESPACE}/workspaces/{NAME}"
VARIABLES = ("EXECBAY_URL", "EXECBAY_KEY")
USER_NAMESPACE_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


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
            lines = map(_line, _conditions(cluster).values())
            raise StepError("\n".join([f"The workspace {NAME} isn't Running.", *lines])) from None


def credentials(cluster: Cluster) -> Credentials:
    keys = cluster.get(API_PATH).get("status", {}).get("keys")
    if not keys or not keys[0].get("secretName"):
        raise StepError(f"The status of the workspace {NAME} names no Secret with a key.")
    entries = cluster.get(f"/api/v1/namespaces/{NAMESPACE}/secrets/{keys[0]['secretName']}")["data"]
    return Credentials(*(base64.b64decode(entries[name]).decode() for name in VARIABLES))


def jail_condition(cluster: Cluster) -> Any:
    """The supervisor tries a jail after the workspace is Running."""

    def current() -> Any:
        return _conditions(cluster).get("SandboxReady")

    wait_until(lambda: (jail := current()) and jail.get("reason") not in ("Starting", "Connecting"), 30)
    return current() or {"type": "SandboxReady", "status": "Unknown"}


def jail_report(condition: Any, restriction: Path = USER_NAMESPACE_RESTRICTION) -> str:
    if condition["status"] == "True":
        return "SandboxReady=True: jails work."
    lines = ["The workspace has no jail, so executor/run and direct SSH are refused.", _line(condition)]
    if restriction.exists() and restriction.read_text().strip() == "1":
        lines += [
            "This machine forbids the user namespaces that a jail needs. To allow them, to every program:",
            f"\n  sudo sysctl kernel.{restriction.name}=0",
            f"  hack/in kubectl -n {NAMESPACE} delete pods --all",
        ]
    return "\n".join(lines)


def _conditions(cluster: Cluster) -> dict[str, Any]:
    return {each["type"]: each for each in cluster.get(API_PATH).get("status", {}).get("conditions", [])}


def _line(condition: Any) -> str:
    state = f"{condition['type']}={condition['status']}"
    return ": ".join(filter(None, [state, condition.get("reason"), condition.get("message")]))
