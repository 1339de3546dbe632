"""The release, with other values for a while."""

import contextlib
import json
import subprocess

from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.waiting import eventually


@contextlib.contextmanager
def release_with(values, replaced=("gateway", "operator")):
    def helm(*arguments, stdin=None):
        options = ["--namespace", RELEASE_NAMESPACE, "--force-conflicts", "--wait", "--timeout=3m"]
        subprocess.run(["helm", *arguments, *options], input=stdin, text=True, check=True)
        for component in replaced:
            _await_old_pods_end(component)

    status = ["helm", "status", "execbay", "--namespace", RELEASE_NAMESPACE, "--output=json"]
    revision = json.loads(subprocess.check_output(status))["version"]
    try:
        upgrade = ["upgrade", "execbay", "charts/execbay", "--reset-then-reuse-values", "--values=-"]
        helm(*upgrade, stdin=json.dumps(values))
        yield
    finally:
        helm("rollback", "execbay", str(revision))


def _await_old_pods_end(component):
    wanted = cluster.get("deployment", f"execbay-{component}", namespace=RELEASE_NAMESPACE)["spec"][
        "replicas"
    ]
    selector = f"app.kubernetes.io/component={component}"
    eventually(lambda: len(cluster.items("pods", selector, RELEASE_NAMESPACE)) == wanted, 60)
