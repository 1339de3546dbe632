"""What the network plugins that can give pods an address have in common."""

from collections.abc import Callable
from typing import NamedTuple

from execbay_crds.meta import Manifest
from execbay_crds.network import Address, EgressValues
from execbay_kube.kinds import Kind


class Pods(NamedTuple):
    namespace: str
    labels: dict[str, str]


class Provider(NamedTuple):
    kind: Kind
    # The spec of the object that gives the pods the address.
    spec: Callable[[Address, Pods, EgressValues], Manifest]
    # Whether that object's status says that a node has taken the address.
    reports: Callable[[Address, Manifest], bool]
