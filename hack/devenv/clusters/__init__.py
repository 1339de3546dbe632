"""The checkout's cluster: kind where Docker runs, and otherwise Kubernetes in namespaces of its own."""

from devenv.builders import docker_runs
from devenv.clusters.base import Cluster
from devenv.clusters.kind import KindCluster
from devenv.clusters.namespaced import NamespacedCluster


def existing() -> Cluster | None:
    """The one that was started and not yet removed. It may have been killed since."""
    return next(
        (cluster for cluster in (KindCluster(), NamespacedCluster()) if cluster.folder.exists()), None
    )


def choose() -> Cluster:
    return existing() or (KindCluster() if docker_runs() else NamespacedCluster())
