"""The Helm release on the local cluster."""

from pathlib import Path

from devenv.clusters.base import Cluster
from devenv.diagnosis import container_statuses, explaining_errors
from devenv.paths import ROOT
from devenv.steps import StepError, step

NAME = NAMESPACE = "execbay"
# A pod's containers share their process ids. This goes to the folder of this container's first process.
ENTER_SERVER_PROCESS = (
    "for p in $(ls /proc | grep '^[0-9]' | sort -n); do"
    " [ /proc/$p/ns/mnt -ef /proc/self/ns/mnt ] && break; done; cd /proc/$p"
)


def deploy(cluster: Cluster, tag: str, workspace_tag: str, tree: Path) -> None:
    values = filter(Path.exists, (tree / path.relative_to(ROOT) for path in cluster.values))
    texts = {
        "image.registry": "localhost",
        "image.tag": tag,
        "image.workspaceTag": workspace_tag,
        "service.type": "NodePort",
        "publicURL": f"http://127.0.0.1:{cluster.port}",
    }
    with explaining_errors(cluster, NAMESPACE), step("Install the chart"):
        _forget_interrupted_revision(cluster)
        cluster.run(
            *(
                "helm",
                "upgrade",
                "--install",
                NAME,
                tree / "charts" / "execbay",
                "-n",
                NAMESPACE,
                "--create-namespace",
            ),
            *(f"--values={path}" for path in values),
            *("--set", f"service.nodePort={cluster.port}"),
            *(f"--set-string={key}={value}" for key, value in texts.items()),
            # The chart wins over what a test or a person changed with kubectl.
            *("--force-conflicts", "--wait", "--timeout", "5m"),
            check_while_running=lambda: _fail_on_crash_loop(cluster, tag),
        )


def _forget_interrupted_revision(cluster: Cluster) -> None:
    """After Helm was killed, it refuses to go on until this record is gone."""
    pending = f"owner=helm,name={NAME},status in (pending-install,pending-upgrade,pending-rollback)"
    cluster.run("kubectl", "-n", NAMESPACE, "delete", "secrets", "--selector", pending)


def _fail_on_crash_loop(cluster: Cluster, tag: str) -> None:
    """Helm would wait for its whole timeout."""
    for pod in cluster.get(f"/api/v1/namespaces/{NAMESPACE}/pods")["items"]:
        is_current = any(container["image"].endswith(tag) for container in pod["spec"]["containers"])
        crashes = any(
            status["restartCount"] >= 3 and not status["ready"] for status in container_statuses(pod)
        )
        if is_current and crashes and "deletionTimestamp" not in pod["metadata"]:
            raise StepError(f"The pod {pod['metadata']['name']} keeps crashing.")
