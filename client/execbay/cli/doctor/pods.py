"""What a platform refuses, changes or evicts among our pods."""

from collections.abc import Iterator

from execbay.cli.doctor.findings import Note, named
from execbay.cli.doctor.seen import (
    CONSTRAINTS,
    KARPENTER_POOL,
    Seen,
    annotations,
    containers,
    labels,
    name_of,
)
from execbay_crds.meta import Manifest
from execbay_crds.pool import WARM_LABEL
from execbay_crds.quantity import amount
from execbay_kube.pods import SHELL

_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_AUTOSCALERS = "See docs/install.md#autoscalers."
_GVISOR_HANDLERS = ("runsc", "gvisor")


def openshift(seen: Seen) -> Iterator[Note]:
    if not seen.serves(CONSTRAINTS):
        return
    pod, page = seen.of_trial("pods"), "See docs/platforms/openshift.md."
    if not (pod and "openshift.io/scc" in annotations(pod)) and not seen["constraints"]:
        message = (
            "OpenShift admits no workspace's pod without a security context constraint that allows root."
        )
        yield Note("warning", message, f"Set openshift.createSCC in the chart's values. {page}")
    refused = [
        each
        for each in seen.release.deployments.values()
        if "runAsUser" in each["spec"]["template"]["spec"].get("securityContext", {})
        and each["spec"].get("replicas") != 0
        and not each.get("status", {}).get("replicas")
    ]
    if refused:
        message = (
            f"These have no pod, and ask for a user that OpenShift refuses: {named(map(name_of, refused))}."
        )
        yield Note("warning", message, f"Set serverUser to null in the chart's values. {page}")


def lowered_disk_limit(seen: Seen) -> Iterator[Note]:
    shell = {each["name"]: each for each in containers(seen.trial_pod)}[SHELL]
    given = shell["resources"]["limits"]["ephemeral-storage"]
    asked = seen.trial.spec.resources.limits.ephemeral_storage if seen.trial else given
    if amount(given) < amount(asked):
        message = (
            f"The cluster lowered the pod's limit on ephemeral storage from {asked} to {given}, as GKE "
            "Autopilot does. Installing a package can get a workspace evicted."
        )
        fix = (
            "In each Workspace and pool, set the request for ephemeral-storage and its limit alike, to at "
            "most 9Gi. See docs/platforms/gke.md#autopilot."
        )
        yield Note("warning", message, fix)


def karpenter(seen: Seen) -> Iterator[Note]:
    if not seen.serves(KARPENTER_POOL):
        return
    if annotations(seen.trial_pod).get(_DO_NOT_DISRUPT, "false") in ("", "false"):
        message = "Karpenter may evict a workspace to save a node, and its running commands are then lost."
        yield Note(
            "warning", message, f'Add {_DO_NOT_DISRUPT}: "true" to workspacePods.annotations. {_AUTOSCALERS}'
        )
    if pinning := [each for each in _warm(seen) if annotations(each).get(_DO_NOT_DISRUPT) == "true"]:
        message = f"Karpenter keeps the nodes of warm pods: {named(map(name_of, pinning))}."
        yield Note(
            "warning", message, f'Add {_DO_NOT_DISRUPT}: "" to workspacePods.warmAnnotations. {_AUTOSCALERS}'
        )


def cluster_autoscaler(seen: Seen) -> Iterator[Note]:
    pinning = [each for each in _warm(seen) if annotations(each).get(_SAFE_TO_EVICT) != "true"]
    if pinning and seen["autoscaler_reports"]:
        message = f"The Cluster Autoscaler keeps the nodes of warm pods: {named(map(name_of, pinning))}."
        yield Note(
            "warning",
            message,
            f'Add {_SAFE_TO_EVICT}: "true" to workspacePods.warmAnnotations. {_AUTOSCALERS}',
        )


def gvisor(seen: Seen) -> Iterator[Note]:
    used = {each.get("spec", {}).get("runtimeClassName") for each in seen["workspaces"]} - {None}
    classes = (each for each in (seen["runtime_classes"] if used else []) if name_of(each) in used)
    if names := [name_of(each) for each in classes if each["handler"].startswith(_GVISOR_HANDLERS)]:
        message = (
            f"Workspaces run under gVisor, by the class {named(names)}. There jails and direct SSH are "
            "refused, and a process under nohup may end with its command."
        )
        fix = "Use another runtime for jails, and start servers with setsid. See docs/gvisor.md."
        yield Note("warning", message, fix)


def _warm(seen: Seen) -> list[Manifest]:
    return [each for each in seen["pods"] if WARM_LABEL in labels(each)]
