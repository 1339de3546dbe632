"""What the chart's values and a template together put on a pod. The chart's rules always hold, and what a
template may not set is left out here, whoever else refuses it."""

from collections.abc import Iterator

from execbay_crds.meta import Manifest
from execbay_crds.template import PodTemplate
from execbay_operator.core.pod_values import PodValues, is_open, is_own
from execbay_operator.manifests.common import MANAGED

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def labels(template: PodTemplate, values: PodValues) -> dict[str, str]:
    return values.labels | _opened(template.pod_labels, values.allowed.labels)


def annotations(template: PodTemplate, values: PodValues) -> dict[str, str]:
    return values.annotations | _opened(template.pod_annotations, values.allowed.annotations)


def while_warm(usual: dict[str, str], values: PodValues) -> dict[str, str]:
    changed = usual | values.warm_annotations
    return {key: value for key, value in changed.items() if values.warm_annotations.get(key) != ""}


def after_warmth(template: PodTemplate, values: PodValues) -> dict[str, str | None]:
    """The merge patch that undoes `while_warm`."""
    usual = annotations(template, values)
    return {key: usual.get(key) for key in values.warm_annotations}


def scheduling(template: PodTemplate, values: PodValues) -> Manifest:
    """Fields of a pod's spec."""
    chosen = template.manifest()
    may_choose = template.priority_class_name in values.allowed.priority_class_names
    fields = {
        "nodeSelector": chosen.get("nodeSelector", {}) | values.node_selector,
        "tolerations": [*values.tolerations, *chosen.get("tolerations", [])],
        "affinity": _both_affinities(values.affinity, chosen.get("affinity", {})),
        "topologySpreadConstraints": _spread(
            [*chosen.get("topologySpreadConstraints", []), *values.topology_spread_constraints]
        ),
        "priorityClassName": template.priority_class_name if may_choose else values.priority_class_name,
    }
    return _filled(fields)


def additions(template: PodTemplate, values: PodValues) -> Manifest:
    """Empty for a pod that is as its template alone would make it, whose fingerprint must not change."""

    def given(by: PodValues) -> Manifest:
        return {
            "labels": labels(template, by),
            "annotations": annotations(template, by),
            **scheduling(template, by),
        }

    return {} if (whole := given(values)) == given(PodValues()) else whole


def objections(template: PodTemplate, values: PodValues) -> Iterator[str]:
    allowed = values.allowed
    for field, name, keys, opened in (
        ("podLabels", "labels", template.pod_labels, allowed.labels),
        ("podAnnotations", "annotations", template.pod_annotations, allowed.annotations),
    ):
        for key in keys or ():
            if is_own(key):
                yield f"{field} has {key}, which is execbay's own."
            elif not is_open(key, opened):
                yield f"{field} has {key}, which is not in the chart's workspacePods.allowed.{name}."
    priority = template.priority_class_name
    if priority and priority not in (*allowed.priority_class_names, values.priority_class_name):
        yield (
            f"priorityClassName is {priority}, which is not in the chart's "
            "workspacePods.allowed.priorityClassNames."
        )
    for key, value in (template.node_selector or {}).items():
        if (fixed := values.node_selector.get(key, value)) != value:
            yield f"nodeSelector has {key}: {value}, and the chart's workspacePods.nodeSelector has {fixed}."


def _opened(chosen: dict[str, str] | None, allowed: list[str]) -> dict[str, str]:
    return {key: value for key, value in (chosen or {}).items() if is_open(key, allowed)}


def _spread(constraints: list[Manifest]) -> list[Manifest]:
    """Kubernetes refuses two of a kind, so the later one stays. One without a selector would count no pod."""
    by_kind = {(each.get("topologyKey"), each.get("whenUnsatisfiable")): each for each in constraints}
    return [{"labelSelector": {"matchLabels": MANAGED}, **each} for each in by_kind.values()]


def _both_affinities(first: Manifest, second: Manifest) -> Manifest:
    def both(kind: str) -> Manifest:
        one, other = first.get(kind) or {}, second.get(kind) or {}
        require = _both_node_rules if kind == "nodeAffinity" else _joined
        return _filled(
            {
                _REQUIRED: require(one.get(_REQUIRED), other.get(_REQUIRED)),
                _PREFERRED: _joined(one.get(_PREFERRED), other.get(_PREFERRED)),
            }
        )

    return _filled({kind: both(kind) for kind in ("nodeAffinity", "podAffinity", "podAntiAffinity")})


def _both_node_rules(first: Manifest | None, second: Manifest | None) -> Manifest | None:
    """A node needs to meet only one term, so each term must hold one from either side."""
    if not (first and second):
        return first or second
    terms = [
        _filled(
            {name: _joined(one.get(name), other.get(name)) for name in ("matchExpressions", "matchFields")}
        )
        for one in first["nodeSelectorTerms"]
        for other in second["nodeSelectorTerms"]
    ]
    return {"nodeSelectorTerms": terms}


def _joined(first: list[Manifest] | None, second: list[Manifest] | None) -> list[Manifest]:
    return [*(first or []), *(second or [])]


def _filled(fields: Manifest) -> Manifest:
    return {name: value for name, value in fields.items() if value}
