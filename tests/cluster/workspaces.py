import json
import os
import secrets
from datetime import datetime

from tests.cluster import direct
from tests.cluster import kubectl as cluster
from tests.cluster.agent import Agent
from tests.cluster.kubectl import NAMESPACE
from tests.waiting import eventually

BUSYBOX = "localhost/busybox:dev"
# hack/lab gvisor sets it.
RUNTIME_CLASS = os.environ.get("TEST_RUNTIME_CLASS")


def manifest(name, **spec):
    return {
        "apiVersion": "execbay.dev/v1alpha1",
        "kind": "Workspace",
        "metadata": {"name": name},
        "spec": {"runtimeClassName": RUNTIME_CLASS, **spec} if RUNTIME_CLASS else spec,
    }


class Workspace:
    def __init__(self, name=None, namespace=NAMESPACE):
        self.name = name or f"test-{secrets.token_hex(4)}"
        self.namespace = namespace
        self._agents = []

    def kubectl(self, *arguments):
        return cluster.kubectl(*arguments, namespace=self.namespace)

    def apply(self, **spec):
        cluster.apply(manifest(self.name, **spec), namespace=self.namespace)
        return self

    def patch(self, **spec):
        self.kubectl("patch", "workspace", self.name, "--type=merge", "--patch", json.dumps({"spec": spec}))

    def get(self, kind="workspace"):
        return cluster.get(kind, self.name, namespace=self.namespace)

    def children(self, kind):
        return cluster.items(kind, f"execbay.dev/workspace={self.name}", namespace=self.namespace)

    def pod(self):
        (pod,) = self.children("pods")
        return pod

    def on_each_stream(self, script):
        """Runs it with `$p` as the process behind an exec stream, and fails if there is none."""
        streams = "$(grep -l 'executor.attac[h]' /proc/[0-9]*/cmdline | cut -d/ -f3)"
        loop = f"for p in {streams}; do ({script}); echo $p; done"
        assert self.kubectl("exec", self.pod()["metadata"]["name"], "--", "sh", "-c", loop).split()

    def conditions(self):
        """Those that describe the present spec."""
        workspace = self.get()
        assert workspace["status"]["observedGeneration"] == workspace["metadata"]["generation"]
        return {condition["type"]: condition for condition in workspace["status"]["conditions"]}

    def await_condition(self, kind, status="True", reason=None, seconds=90):
        def reached():
            condition = self.conditions().get(kind, {})
            assert (condition.get("status"), reason and condition.get("reason")) == (status, reason), (
                condition
            )
            return condition

        return eventually(reached, seconds, every=0.2)

    def running(self):
        self.await_condition("Running")
        return self

    def scale(self, replicas):
        self.kubectl("scale", f"executor/{self.name}", f"--replicas={replicas}")

    def stop(self):
        self.scale(0)
        self.await_condition("Running", "False", "Stopped")

    def status(self, kind="workspace"):
        return self.get(kind)["status"]

    def ledger(self):
        stored = cluster.get("configmap", f"{self.name}.ledger", namespace=self.namespace)
        return json.loads(stored["data"]["ledger.json"])

    def pod_uids(self):
        return [pod["metadata"]["uid"] for pod in self.children("pods")]

    def events(self):
        selector = f"--field-selector=involvedObject.uid={self.get()['metadata']['uid']}"
        return cluster.get("events", selector, namespace=self.namespace)["items"]

    def credentials(self, key="agent"):
        def secret_name():
            return next(
                (
                    each.get("secretName")
                    for each in self.get()["status"].get("keys", [])
                    if each["name"] == key
                ),
                None,
            )

        entries = eventually(lambda: cluster.secret_entries(secret_name() or "-", namespace=self.namespace))
        return entries["EXECBAY_URL"], entries["EXECBAY_KEY"]

    @property
    def url(self):
        return eventually(lambda: self.get()["status"].get("url"))

    def agent(self, key="agent"):
        return self.client(*self.credentials(key))

    def client(self, url=None, key=None, **options):
        self._agents.append(Agent(url or self.url, key, **options))
        return self._agents[-1]

    def add_target(self, ref, **spec):
        metadata = {"name": f"{self.name}-{ref}", "labels": {"execbay.dev/workspace": self.name}}
        target = {
            "kind": "SSHTarget",
            "metadata": metadata,
            "spec": {"workspace": self.name, "ref": ref, **spec},
        }
        cluster.apply({"apiVersion": "execbay.dev/v1alpha1", **target}, namespace=self.namespace)

    def delete(self):
        direct.delete("workspace", self.name, self.namespace)

    def remove_all(self):
        for agent in self._agents:
            agent.close()
        self.delete()
        selector = f"execbay.dev/workspace={self.name}"
        direct.delete_all(("pvc", "configmaps", "sshtargets"), selector, self.namespace)


def assert_reported(workspace, reason, *words):
    message = workspace.await_condition("Ready", "False", reason)["message"]
    assert all(word in message for word in words), message
    warnings = [
        each["message"]
        for each in workspace.events()
        if (each["type"], each["reason"]) == ("Warning", reason)
    ]
    assert any(words[0] in warning for warning in warnings), warnings
    return message


def epoch(text):
    return datetime.fromisoformat(text).timestamp()
