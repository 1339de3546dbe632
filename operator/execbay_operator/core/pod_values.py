"""The chart's `workspacePods` values."""

from execbay_crds.meta import GROUP, Manifest, Model

# By these, policies, Services and the operator tell whose a pod is.
_OWN_KEYS = (
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "kubectl.kubernetes.io/default-container",
)


class Allowed(Model):
    """What a template may set. Any label or annotation may mean privilege to some part of a cluster."""

    annotations: list[str] = []
    labels: list[str] = []
    priority_class_names: list[str] = []


class PodValues(Model):
    annotations: dict[str, str] = {}
    warm_annotations: dict[str, str] = {}
    labels: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: list[Manifest] = []
    affinity: Manifest = {}
    topology_spread_constraints: list[Manifest] = []
    priority_class_name: str = ""
    allowed: Allowed = Allowed()


def is_own(key: str) -> bool:
    return key in _OWN_KEYS or f".{key.partition('/')[0]}".endswith(f".{GROUP}")


def is_open(key: str, allowed: list[str]) -> bool:
    return not is_own(key) and any(
        key.startswith(each[:-1]) if each.endswith("*") else key == each for each in allowed
    )
