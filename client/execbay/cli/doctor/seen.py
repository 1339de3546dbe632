"""What the doctor saw of a cluster. Asking for what it could not see raises `UnknownError`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from execbay_crds.meta import WORKSPACE_LABEL, Manifest
from execbay_crds.workspace import Workspace
from execbay_kube.kinds import Kind

KARPENTER_POOL = Kind("karpenter.sh/v1", "NodePool", "nodepools")
AWS_POLICY_ENDPOINT = Kind("networking.k8s.aws/v1alpha1", "PolicyEndpoint", "policyendpoints")
BACKEND_CONFIG = Kind("cloud.google.com/v1", "BackendConfig", "backendconfigs")
CONSTRAINTS = Kind("security.openshift.io/v1", "SecurityContextConstraints", "securitycontextconstraints")
# That a cluster serves one of these tells what runs there, and anyone may ask.
TELLING_KINDS = (KARPENTER_POOL, AWS_POLICY_ENDPOINT, BACKEND_CONFIG, CONSTRAINTS)

_T = TypeVar("_T")


class UnknownError(Exception):
    """Its text follows the word "because"."""


class Release(NamedTuple):
    namespace: str
    # Of the API's Service, and the start of its Deployments' names.
    name: str
    # By what follows that start, such as `api`.
    deployments: Mapping[str, Manifest]

    def setting(self, component: str, variable: str) -> str:
        if component not in self.deployments:
            raise UnknownError(f"there is no Deployment {self.name}-{component}")
        return variables(containers(self.deployments[component])[0]).get(variable) or ""


@dataclass(frozen=True)
class Seen:
    namespace: str
    trial: Workspace | None
    storage_class: str | None
    # By the names in survey.py.
    lists: Mapping[str, list[Manifest] | UnknownError]
    served: Mapping[Kind, bool | UnknownError]

    def __getitem__(self, name: str) -> list[Manifest]:
        return _known(self.lists[name])

    def serves(self, kind: Kind) -> bool:
        return _known(self.served[kind])

    def trial_has(self, condition: str) -> bool:
        return self.trial is not None and self.trial.status.holds(condition)

    def of_trial(self, name: str) -> Manifest | None:
        """Its own among `pods` or `policies`."""
        if self.trial is None:
            return None
        wanted = self.trial.metadata.name
        return next((each for each in self[name] if labels(each).get(WORKSPACE_LABEL) == wanted), None)

    @property
    def trial_pod(self) -> Manifest:
        if (pod := self.of_trial("pods")) is None:
            raise UnknownError("the trial workspace has no pod")
        return pod

    @property
    def linux_nodes(self) -> list[Manifest]:
        return [each for each in self["nodes"] if labels(each).get("kubernetes.io/os", "linux") == "linux"]

    @property
    def release(self) -> Release:
        """The one whose operator serves the namespace."""
        for operator in (each for each in self["servers"] if name_of(each).endswith("-operator")):
            served = json.loads(variables(containers(operator)[0]).get("EXECBAY_NAMESPACES") or "[]")
            if not served or self.namespace in served:
                namespace, name = namespace_of(operator), name_of(operator).removesuffix("-operator")
                deployments = {
                    name_of(each).removeprefix(f"{name}-"): each
                    for each in self["servers"]
                    if namespace_of(each) == namespace and _instance(each) == _instance(operator)
                }
                return Release(namespace, name, deployments)
        raise UnknownError(f"no release of the chart serves {self.namespace}")


def name_of(manifest: Manifest) -> str:
    return str(manifest["metadata"]["name"])


def namespace_of(manifest: Manifest) -> str:
    return str(manifest["metadata"]["namespace"])


def labels(manifest: Manifest) -> Mapping[str, str]:
    return manifest["metadata"].get("labels") or {}


def annotations(manifest: Manifest) -> Mapping[str, str]:
    return manifest["metadata"].get("annotations") or {}


def containers(manifest: Manifest) -> list[Manifest]:
    """Of a pod, or of what makes pods."""
    return list(manifest["spec"].get("template", manifest)["spec"]["containers"])


def variables(container: Manifest) -> dict[str, str | None]:
    """None where the value is in another object."""
    listed = container.get("env", [])
    return {each["name"]: None if "valueFrom" in each else each.get("value", "") for each in listed}


def flags(container: Manifest) -> dict[str, str]:
    """The arguments of the forms --name=value and --name, by their names in lower case."""
    words = [*container.get("command", []), *container.get("args", [])]
    parted = (each[2:].partition("=") for each in words if each.startswith("--"))
    return {name.lower(): value if equals else "true" for name, equals, value in parted}


def _instance(manifest: Manifest) -> str | None:
    return labels(manifest).get("app.kubernetes.io/instance")


def _known(value: _T | UnknownError) -> _T:
    if isinstance(value, UnknownError):
        raise value
    return value
