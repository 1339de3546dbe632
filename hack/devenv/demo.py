"""The Workspace of examples/workspace.yaml, and the Accounts of account.yaml and e2b.yaml beside it."""

import base64
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from devenv import release
from devenv.clusters.base import Cluster
from devenv.diagnosis import explaining_errors
from devenv.steps import StepError, scratch_folder, step, wait_until

NAMESPACE, NAME = "workspaces", "demo"
VARIABLES = ("EXECBAY_URL", "EXECBAY_KEY")
ACCOUNT_VARIABLE = "EXECBAY_ACCOUNT_KEY"
E2B_NAME, E2B_PREFIX = "e2b", "E2B_"
USER_NAMESPACE_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Credentials(NamedTuple):
    url: str
    key: str


def start(cluster: Cluster, tree: Path) -> None:
    """A tree from before accounts has no example of one, and its chart no such resource."""
    for kind, condition in (("account", "Ready"), ("workspace", "Running")):
        if (example := tree / "examples" / f"{kind}.yaml").exists():
            with explaining_errors(cluster, release.NAMESPACE, NAMESPACE), step(f"Make the {kind} {NAME}"):
                cluster.run("kubectl", "apply", "-f", example)
                _await(cluster, kind, condition)


def start_for_e2b(cluster: Cluster, tree: Path, image: str) -> None:
    example = (tree / "examples" / "e2b.yaml").read_text()
    with step(f"Make the account {E2B_NAME}"), scratch_folder() as scratch:
        (local := scratch / "e2b.yaml").write_text(re.sub(r"image: \S+", f"image: {image}", example))
        cluster.run("kubectl", "apply", "-f", local)
        _await(cluster, "account", "Ready", E2B_NAME)


def _await(cluster: Cluster, kind: str, condition: str, name: str = NAME) -> None:
    wait = ["wait", f"{kind}/{name}", "--for", f"condition={condition}", "--timeout", "90s"]
    try:
        cluster.run("kubectl", "-n", NAMESPACE, *wait)
    except StepError:
        lines = map(_line, _conditions(cluster, kind, name).values())
        raise StepError("\n".join([f"The {kind} {name} isn't {condition}.", *lines])) from None


def variables(cluster: Cluster) -> dict[str, str]:
    """Those whose keys exist."""
    found: dict[str, str] = {}
    with ThreadPoolExecutor() as pool:
        workspace, account = (pool.submit(credentials, cluster, kind) for kind in ("workspace", "account"))
        for_e2b = pool.submit(_key_entries, cluster, "account", E2B_NAME)
    with suppress(StepError):
        found.update(zip(VARIABLES, workspace.result(), strict=True))
    with suppress(StepError):
        found[ACCOUNT_VARIABLE] = account.result().key
    with suppress(StepError):
        found |= {name: value for name, value in for_e2b.result().items() if name.startswith(E2B_PREFIX)}
    # What has no URL of its own goes to this domain, which by default is that of E2B's service.
    return found | {"E2B_DOMAIN": f"previews.localhost:{cluster.port}"}


def credentials(cluster: Cluster, kind: str = "workspace") -> Credentials:
    entries = _key_entries(cluster, kind, NAME)
    return Credentials(*(entries[name] for name in VARIABLES))


def _key_entries(cluster: Cluster, kind: str, name: str) -> dict[str, str]:
    keys = _status(cluster, kind, name).get("keys")
    if not keys or not keys[0].get("secretName"):
        raise StepError(f"The status of the {kind} {name} names no Secret with a key.")
    entries = cluster.get(f"/api/v1/namespaces/{NAMESPACE}/secrets/{keys[0]['secretName']}")["data"]
    return {each: base64.b64decode(value).decode() for each, value in entries.items()}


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


def _status(cluster: Cluster, kind: str, name: str) -> Any:
    return cluster.get(f"/apis/execbay.dev/v1alpha1/namespaces/{NAMESPACE}/{kind}s/{name}").get("status", {})


def _conditions(cluster: Cluster, kind: str = "workspace", name: str = NAME) -> dict[str, Any]:
    return {each["type"]: each for each in _status(cluster, kind, name).get("conditions", [])}


def _line(condition: Any) -> str:
    state = f"{condition['type']}={condition['status']}"
    return ": ".join(filter(None, [state, condition.get("reason"), condition.get("message")]))
