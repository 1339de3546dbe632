"""What a person needs to see when a deployment fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from devenv.clusters.base import Cluster
from devenv.steps import StepError, tail


@contextmanager
def explaining_errors(cluster: Cluster, *namespaces: str) -> Iterator[None]:
    try:
        yield
    except StepError as error:
        sections = [section for namespace in namespaces for section in _describe(cluster, namespace)]
        raise StepError("\n\n".join([*sections, str(error)])) from None


def container_statuses(pod: Any) -> list[Any]:
    return [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]


def _describe(cluster: Cluster, namespace: str) -> Iterator[str]:
    def show(*arguments: str) -> str:
        try:
            output = cluster.run("kubectl", "-n", namespace, *arguments)
        except StepError as error:
            output = tail(str(error), 1)
        return f"$ kubectl -n {namespace} {' '.join(arguments)}\n{tail(output, 25) or '(nothing)'}"

    yield show("get", "pods")
    yield show("events", "--types", "Warning")
    pods = cluster.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
    # Replicas fail alike, so the newest one speaks for the others.
    pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"])
    newest = {pod["metadata"].get("generateName") or pod["metadata"]["name"]: pod for pod in pods}
    for pod in newest.values():
        for container in container_statuses(pod):
            yield show("logs", pod["metadata"]["name"], "--container", container["name"], "--tail", "25")
