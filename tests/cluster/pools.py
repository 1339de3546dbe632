import contextlib
import secrets

from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


class Pool:
    def __init__(self):
        self.name = f"pool-{secrets.token_hex(3)}"

    def apply(self, size, **template):
        spec = {"size": size, "template": {"image": BUSYBOX, **template}}
        manifest = {"kind": "WorkspacePool", "metadata": {"name": self.name}, "spec": spec}
        cluster.apply({"apiVersion": "execbay.dev/v1alpha1", **manifest})

    def children(self, kind="pods"):
        return cluster.items(kind, f"execbay.dev/pool={self.name}")

    def full(self):
        """The names of its pods."""

        def settled():
            pool, pods = cluster.get("workspacepool", self.name), self.children()
            assert pool["status"]["observedGeneration"] == pool["metadata"]["generation"]
            assert pool["status"]["ready"] == pool["spec"]["size"] == len(pods)
            assert all(pod["status"]["phase"] == "Running" for pod in pods)
            return [{pod["metadata"]["name"] for pod in pods}]

        return eventually(settled, 90, every=0.3)[0]


@contextlib.contextmanager
def pool_of_two():
    pool = Pool()
    pool.apply(2)
    try:
        yield pool
    finally:
        cluster.kubectl("delete", "workspacepool", pool.name, "--ignore-not-found")
