"""Nodes that would treat a workspace worse than the trial's did."""

import re
from collections.abc import Iterator

from execbay.cli.doctor.findings import Note, named
from execbay.cli.doctor.seen import Seen, annotations, labels, name_of
from execbay_crds.meta import Manifest
from execbay_crds.reasons import Reason
from execbay_kube.pods import INSTALLER

_FEW_WORKSPACES = 20
# The kernel's words, containerd's and CRI-O's.
_WRONG_ARCHITECTURE = re.compile(
    "exec format error|no match for platform|no image found in .* for architecture"
)
_BUILD_FOR_ALL = (
    "Publish the images for each with hack/images --platform, or keep pods off them by a nodeSelector."
)


def user_namespaces(seen: Seen) -> Iterator[Note]:
    jail = seen.trial and seen.trial.status.condition("SandboxReady")
    if jail and jail.reason == Reason.TURNED_OFF:
        return
    systems = {name_of(each): _info(each, "osImage") for each in seen.linux_nodes}
    # A jail that worked under a system shows that someone has made the setting there.
    spec = seen.trial_pod["spec"] if seen.trial_has("SandboxReady") else {}
    proved = None if "runtimeClassName" in spec else systems.get(spec.get("nodeName", ""))
    doubted = {name: system for name, system in systems.items() if system != proved}
    if names := [name for name, system in doubted.items() if system.startswith("Bottlerocket")]:
        fix = "Raise the sysctl user.max_user_namespaces. See docs/jail.md#nodes-that-forbid-user-namespaces."
        yield Note("warning", f"By default Bottlerocket allows no jail. It runs on {named(names)}.", fix)
    if names := [name for name, system in doubted.items() if _ubuntu_year(system) >= 24]:
        fix = (
            "Set the sysctl kernel.apparmor_restrict_unprivileged_userns=0. "
            "See docs/jail.md#nodes-that-forbid-user-namespaces."
        )
        yield Note(
            "warning", f"By default Ubuntu 24.04 and later allow no jail. They run on {named(names)}.", fix
        )


def architectures(seen: Seen) -> Iterator[Note]:
    architecture = {name_of(each): _info(each, "architecture") for each in seen.linux_nodes}
    working, failing = set(), set()
    for pod in [*seen["server_pods"], *seen["pods"]]:
        for state in _states_of_our_image(pod):
            where = architecture.get(pod["spec"].get("nodeName", ""))
            if any(_WRONG_ARCHITECTURE.search(each.get("message", "").lower()) for each in state.values()):
                failing.add(where)
            elif "running" in state or state.get("terminated", {}).get("exitCode") == 0:
                working.add(where)
    present = set(architecture.values()) - {""}
    if failed := failing & present:
        yield Note("failure", f"execbay's image does not run on the {named(failed)} nodes.", _BUILD_FOR_ALL)
    if len(present) > 1 and (untried := present - working - failing):
        message = f"There are also {named(untried)} nodes, and no pod shows that execbay's images run there."
        yield Note("warning", message, _BUILD_FOR_ALL)


def volume_slots(seen: Seen) -> Iterator[Note]:
    if (storage_class := _storage_class(seen)) is None:
        return
    slots = {
        name_of(node): driver["allocatable"]["count"]
        for node in seen["csi_nodes"]
        for driver in node["spec"].get("drivers") or []
        if driver["name"] == storage_class["provisioner"] and "count" in driver.get("allocatable", {})
    }
    pod = seen.of_trial("pods")
    volumes = sum("persistentVolumeClaim" in each for each in pod["spec"]["volumes"]) if pod else 2
    if few := {name: count for name, count in slots.items() if count // volumes < _FEW_WORKSPACES}:
        least = min(few.values())
        message = (
            f"A node attaches as few as {least} volumes, which is {least // volumes} running workspaces or "
            f"warm pods, whatever its size. Few fit on {named(few)}."
        )
        fix = "Use more and smaller nodes, or a type with more slots. See docs/install.md#disks."
        yield Note("warning", message, fix)


def zones(seen: Seen) -> Iterator[Note]:
    storage_class = _storage_class(seen)
    if storage_class is None or storage_class.get("volumeBindingMode") == "WaitForFirstConsumer":
        return
    if len({labels(each).get("topology.kubernetes.io/zone") for each in seen.linux_nodes} - {None}) > 1:
        message = f"The class {name_of(storage_class)} may put a workspace's two volumes in different zones."
        yield Note("warning", message, "Use a class with volumeBindingMode: WaitForFirstConsumer.")


def _info(node: Manifest, field: str) -> str:
    return str(node.get("status", {}).get("nodeInfo", {}).get(field, ""))


def _ubuntu_year(system: str) -> int:
    return int(found[1]) if (found := re.match(r"Ubuntu (\d+)\.", system)) else 0


def _states_of_our_image(pod: Manifest) -> Iterator[Manifest]:
    """A workspace's own image may fail for reasons of its own."""
    status = pod.get("status", {})
    is_server = labels(pod).get("app.kubernetes.io/name") == "execbay"
    for each in [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]:
        if is_server or each["name"] == INSTALLER:
            yield from (each.get("state", {}), each.get("lastState", {}))


def _storage_class(seen: Seen) -> Manifest | None:
    """Of several defaults, Kubernetes takes the newest."""
    fitting = [
        each
        for each in seen["storage_classes"]
        if name_of(each) == seen.storage_class
        or (
            not seen.storage_class
            and annotations(each).get("storageclass.kubernetes.io/is-default-class") == "true"
        )
    ]
    return max(fitting, key=lambda each: each["metadata"].get("creationTimestamp", ""), default=None)
