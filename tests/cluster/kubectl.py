"""The cluster, as its users reach it."""

import base64
import contextlib
import json
import os
import re
import subprocess

import httpx
import yaml

from devenv.release import ENTER_SERVER_PROCESS
from tests.cluster import direct
from tests.waiting import eventually

NAMESPACE = "workspaces"
RELEASE_NAMESPACE = "execbay"


def attempt(*arguments, namespace=NAMESPACE, stdin=None):
    command = ["kubectl", "--namespace", namespace, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=200)


def kubectl(*arguments, **options):
    result = attempt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def get(kind, *more, namespace=NAMESPACE):
    if kind in direct.resources() and len(more) == 1 and not more[0].startswith("-"):
        return direct.read(kind, more[0], namespace)
    return json.loads(kubectl("get", kind, *more, "--output=json", namespace=namespace))


def items(kind, selector="", namespace=NAMESPACE):
    if kind in direct.resources():
        return direct.read(kind, "", namespace, labelSelector=selector)["items"]
    return get(kind, f"--selector={selector}", namespace=namespace)["items"]


def apply(manifest, namespace=NAMESPACE):
    """A change, and the wording of a refusal, are left to kubectl."""
    if not direct.create(manifest, namespace):
        kubectl("apply", "--filename=-", stdin=json.dumps(manifest), namespace=namespace)


def secret_entries(name, **options):
    return {
        key: base64.b64decode(value).decode() for key, value in get("secret", name, **options)["data"].items()
    }


def component_pods(component):
    pods = items("pods", f"app.kubernetes.io/component={component}", namespace=RELEASE_NAMESPACE)
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def await_component(component, replicas):
    def ready():
        statuses = [pod["status"].get("containerStatuses", [{}]) for pod in component_pods(component)]
        return [all(each.get("ready") for each in status) for status in statuses] == [True] * replicas

    eventually(ready, 120, every=0.3)


def kill_api_pods():
    selector = "--selector=app.kubernetes.io/component=api"
    kubectl("delete", "pods", selector, "--grace-period=1", namespace=RELEASE_NAMESPACE)
    await_component("api", 2)
    await_service()


def await_service(url=None):
    """kube-proxy learns of a ready pod a moment after Kubernetes does."""

    def answers():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(health, timeout=1, trust_env=False).is_success

    health = f"{url or os.environ['EXECBAY_URL']}/health"
    eventually(answers)


@contextlib.contextmanager
def operator_down():
    kubectl("scale", "deployment/execbay-operator", "--replicas=0", namespace=RELEASE_NAMESPACE)
    try:
        selector = "app.kubernetes.io/component=operator"
        eventually(lambda: not items("pods", selector, namespace=RELEASE_NAMESPACE), 60, every=0.3)
        yield
    finally:
        kubectl("scale", "deployment/execbay-operator", "--replicas=1", namespace=RELEASE_NAMESPACE)
        await_component("operator", 1)


@contextlib.contextmanager
def operator_with(values, variable):
    """Gives the operator one variable as the chart sets it for these values, without a whole upgrade."""

    def use(deployment):
        variables = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
        (value,) = (each["value"] for each in variables if each["name"] == variable)
        kubectl("set", "env", name, f"{variable}={value}", namespace=RELEASE_NAMESPACE)
        kubectl("rollout", "status", name, namespace=RELEASE_NAMESPACE)

    name = "deployment/execbay-operator"
    command = ["helm", "template", "execbay", "charts/execbay", "--show-only=templates/operator.yaml"]
    before = get(name, namespace=RELEASE_NAMESPACE)
    try:
        use(yaml.safe_load(subprocess.check_output([*command, *(f"--set={each}" for each in values)])))
        yield
    finally:
        use(before)


@contextlib.contextmanager
def replica_urls():
    """A URL for each API replica."""
    with contextlib.ExitStack() as stack:
        urls = []
        for pod in component_pods("api"):
            command = ["kubectl", "-n", RELEASE_NAMESPACE, "port-forward", pod["metadata"]["name"], ":8080"]
            forward = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(forward.terminate)
            urls.append("http://" + re.search(r"127\.0\.0\.1:\d+", forward.stdout.readline())[0])
        assert len(urls) == 2
        yield urls


def api_memory():
    """The resident bytes of each API replica."""
    script = f"{ENTER_SERVER_PROCESS}; grep -q execbay_api cmdline && cat status"
    statuses = [
        kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", script, namespace=RELEASE_NAMESPACE)
        for pod in component_pods("api")
    ]
    return [int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 for status in statuses]
