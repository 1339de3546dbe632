"""Kubernetes' affinity and topology spread, without the fields that reach into other namespaces: a pod's
anti-affinity also keeps the pods that it names away from its node."""

from typing import Annotated, Any, Literal

from pydantic import Field

from execbay_crds.meta import Model

ShortText = Annotated[str, Field(max_length=317)]
LabelValue = Annotated[str, Field(max_length=63, pattern=r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$")]
Weight = Annotated[int, Field(ge=1, le=100)]
_Texts = Annotated[list[ShortText], Field(max_length=64)]
_Policy = Literal["Honor", "Ignore"]

# docs/reference leaves the inside of such a field to this page.
AS_IN_A_POD: dict[str, Any] = {
    "externalDocs": {"url": "https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/"}
}


class Requirement(Model):
    key: ShortText
    """The label or field."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    """How it is compared."""
    values: _Texts | None = None
    """What it is compared with."""


_Requirements = Annotated[list[Requirement], Field(max_length=16)]


class NodeTerm(Model):
    match_expressions: _Requirements | None = None
    """On the node's labels. All must hold."""
    match_fields: _Requirements | None = None
    """On the node's fields. All must hold."""


class NodeTerms(Model):
    node_selector_terms: Annotated[list[NodeTerm], Field(min_length=1, max_length=16)]
    """One of these must hold."""


class NodePreference(Model):
    weight: Weight
    """How much it counts."""
    preference: NodeTerm
    """The nodes that are preferred."""


class NodeAffinity(Model):
    required_during_scheduling_ignored_during_execution: NodeTerms | None = None
    """What must hold."""
    preferred_during_scheduling_ignored_during_execution: (
        Annotated[list[NodePreference], Field(max_length=16)] | None
    ) = None
    """What should hold."""


class PodSelector(Model):
    match_labels: Annotated[dict[str, LabelValue], Field(max_length=16)] | None = None
    """Labels that the pods have."""
    match_expressions: _Requirements | None = None
    """On the pods' labels. All must hold."""


class PodTerm(Model):
    topology_key: ShortText
    """The label that nodes near each other share."""
    label_selector: PodSelector | None = None
    """The pods, in this namespace."""
    match_label_keys: _Texts | None = None
    """Labels in which they equal this pod."""
    mismatch_label_keys: _Texts | None = None
    """Labels in which they differ from this pod."""


class PodPreference(Model):
    weight: Weight
    """How much it counts."""
    pod_affinity_term: PodTerm
    """The pods."""


class PodAffinity(Model):
    required_during_scheduling_ignored_during_execution: (
        Annotated[list[PodTerm], Field(max_length=16)] | None
    ) = None
    """What must hold."""
    preferred_during_scheduling_ignored_during_execution: (
        Annotated[list[PodPreference], Field(max_length=16)] | None
    ) = None
    """What should hold."""


class Affinity(Model):
    node_affinity: NodeAffinity | None = None
    """The nodes to run on."""
    pod_affinity: PodAffinity | None = None
    """The pods to run near."""
    pod_anti_affinity: PodAffinity | None = None
    """The pods to run away from."""


class Spread(Model):
    topology_key: ShortText
    """The label whose values are the domains."""
    max_skew: Annotated[int, Field(ge=1)]
    """How many more pods one domain may have than another."""
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    """What happens past that."""
    label_selector: PodSelector | None = None
    """The pods that count. By default, all of execbay's in the namespace."""
    match_label_keys: _Texts | None = None
    """Labels in which they equal this pod."""
    min_domains: Annotated[int, Field(ge=1)] | None = None
    """With fewer domains, the emptiest counts as having no pod."""
    node_affinity_policy: _Policy | None = None
    """Whether only nodes that the pod's affinity admits count."""
    node_taints_policy: _Policy | None = None
    """Whether only nodes whose taints the pod tolerates count."""
