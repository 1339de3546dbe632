"""The trial workspace: made, started, used for one command, and deleted."""

import contextlib
import os
import secrets
from collections.abc import AsyncIterator

from execbay import AsyncClient, ExecbayError, UnreachableError
from execbay import cluster as workspaces_in
from execbay.cli.doctor.findings import CHECKS, Finding
from execbay_crds import keys
from execbay_crds.meta import Metadata
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError

_OPERATOR_SECONDS = 60
_STORAGE_FIX = (
    "Mark a StorageClass that provisions volumes as the default (the annotation "
    "storageclass.kubernetes.io/is-default-class), or set storage.storageClassName in each Workspace."
)
_EXEC_FIX = "The API server must reach the kubelets, and no admission rule may refuse pods/exec to execbay."
_POLICY_FIX = "Install a network plugin that enforces NetworkPolicy, or turn that on in yours."
_INTERFACE_FIX = "Have the network plugin give pods one interface. On EKS, see docs/platforms/eks.md."


class Trial:
    def __init__(self) -> None:
        # As it was last seen.
        self.workspace: Workspace | None = None
        self._found = {check: Finding(check, None, "Not checked.") for check in CHECKS}

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.values())

    def record(self, *findings: Finding) -> None:
        self._found.update((each.check, each) for each in findings)

    def break_off(self, cause: str) -> None:
        left = (each for each in self.findings if each.ok is None)
        self.record(*(each._replace(message=f"Not checked, because of this: {cause}") for each in left))


@contextlib.asynccontextmanager
async def tried(
    cluster: Cluster, namespace: str, storage_class: str | None, runtime_class: str | None, timeout: float
) -> AsyncIterator[Trial]:
    """The workspace lasts until the block ends, so that its pod and its policy can be read."""
    trial, name = Trial(), f"doctor-{secrets.token_hex(3)}"
    key = keys.mint(namespace, name)
    spec = {
        "storage": {"size": "1Gi", "whenDeleted": "Delete", "storageClassName": storage_class},
        "runtimeClassName": runtime_class,
        "keys": [{"name": "doctor", "sha256": keys.digest(key)}],
    }
    try:
        made = trial.workspace = await workspaces_in.create(cluster, namespace, name, spec)
    except KubeError as error:
        fix = "Install the chart, and name one of its workspaceNamespaces with -n."
        message = f"No Workspace can be made in {namespace}: {error.message.strip()}"
        trial.record(Finding("operator", False, message, fix))
        yield trial
        return
    try:
        try:
            await _examine(cluster, trial, made, key, timeout)
        except KubeError as error:
            trial.break_off(error.message.strip())
        yield trial
    finally:
        await cluster.delete(kinds.WORKSPACE, made.metadata)


async def _examine(cluster: Cluster, trial: Trial, workspace: Workspace, key: str, timeout: float) -> None:
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    workspace = await workspaces_in.follow(
        cluster, workspace, _OPERATOR_SECONDS, lambda each: bool(each.status.url)
    )
    if not workspace.status.url:
        fix = f"List {namespace} in the chart's workspaceNamespaces, and see that the operator's pod runs."
        silence = f"The trial Workspace got no status in {_OPERATOR_SECONDS} s."
        trial.record(Finding("operator", False, silence, f"{fix} If both hold, it is busy: try again."))
        return
    trial.record(Finding("operator", True, f"It serves {namespace}."))
    if workspace.status.state == "Stopped" and (
        executor := await cluster.get(kinds.EXECUTOR, namespace, name)
    ):
        await cluster.patch(
            kinds.EXECUTOR, Metadata(**executor["metadata"]), {"spec": {"replicas": 1}}, False
        )
    workspace = trial.workspace = await workspaces_in.follow(cluster, workspace, timeout, _is_settled)
    trial.record(*_read(workspace))
    if workspace.status.holds("Running"):
        if jail := workspace.status.condition("SandboxReady"):
            trial.record(Finding("jail", jail.status == "True", jail.message, "See docs/jail.md#profiles."))
        trial.record(await _use(workspace, key))


def _is_settled(workspace: Workspace) -> bool:
    status = workspace.status
    running, jail = status.condition("Running"), status.condition("SandboxReady")
    has_jails_word = jail is not None and jail.reason not in (Reason.STARTING, Reason.CONNECTING)
    is_hopeless = running is not None and running.reason in (Reason.NO_EXECUTOR, Reason.VOLUME_UNBOUND)
    return status.holds("Stalled") or is_hopeless or (status.holds("Running") and has_jails_word)


def _read(workspace: Workspace) -> list[Finding]:
    running, isolated = (workspace.status.condition(name) for name in ("Running", "NetworkIsolated"))
    reason, message = (running.reason, running.message) if running else ("", "")
    if reason.startswith(("Volume", "PersistentVolumeClaim")):
        return [Finding("storage", False, message, _STORAGE_FIX)]
    if isolated is None and reason != Reason.CONNECTING:
        return [
            Finding("pod", False, message, "docs/resources.md lists the causes of each reason: " + reason)
        ]
    started = [
        Finding("storage", True, "Its volumes were provisioned."),
        Finding("pod", True, "It started."),
    ]
    if isolated is None:
        return [*started, Finding("exec", False, message, _EXEC_FIX)]
    fix = _INTERFACE_FIX if isolated.reason == "SecondInterface" else _POLICY_FIX
    policy = Finding("policy", isolated.status == "True", isolated.message, fix)
    return [*started, Finding("exec", True, "The operator reached the supervisor."), policy]


async def _use(workspace: Workspace, key: str) -> Finding:
    url = os.environ.get(keys.URL_ENTRY, "").partition("/w/")[0] or workspace.status.url
    async with AsyncClient(url, key, retry_seconds=3) as client:
        try:
            await client.run(["true"])
        except UnreachableError as error:
            fix = "Set publicURL or ingress in the chart's values, or point EXECBAY_URL at a port-forward."
            return Finding("api", False, str(error), fix)
        except ExecbayError as error:
            return Finding("api", False, str(error), _EXEC_FIX)
    return Finding("api", True, f"A command ran through {url}.")
