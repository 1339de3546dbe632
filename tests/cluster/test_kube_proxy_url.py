"""A kubeconfig's `proxy-url` carries requests, watches and exec streams, by way of real proxies."""

import contextlib
import json
import secrets
import shutil
import socket
import subprocess

import pytest

from execbay_kube import kinds
from execbay_kube.cluster import KubeError
from tests.cluster.cli import execbay
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE, kubectl
from tests.waiting import eventually

PASSWORD = "hunter2"

pytestmark = pytest.mark.skipif(
    not (shutil.which("tinyproxy") and shutil.which("microsocks")), reason="needs tinyproxy and microsocks"
)


def accepts(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=["http", "socks5"])
def use_proxy(request, tmp_path, monkeypatch):
    """Starts a proxy. The function points KUBECONFIG at it with a password, and returns its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := tmp_path / "tinyproxy.conf").write_text(
        f"Listen 127.0.0.1\nPort {port}\nBasicAuth me {PASSWORD}\nLogLevel Error\nMaxClients 20\n"
    )
    command = {
        "http": ["tinyproxy", "-d", "-c", settings],
        "socks5": ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", "me", "-P", PASSWORD],
    }[request.param]
    kubeconfig = json.loads(kubectl("config", "view", "--flatten", "--minify", "--output=json"))

    def use(password):
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = (
            f"{request.param}://me:{password}@127.0.0.1:{port}"
        )
        (path := tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        monkeypatch.setenv("KUBECONFIG", str(path))
        # The official client reads the variable as it is imported.
        monkeypatch.setattr("kubernetes.aio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION", str(path))
        return proxy

    with subprocess.Popen(command) as proxy:
        try:
            eventually(lambda: accepts(port))
            yield use
        finally:
            proxy.kill()


async def read(cluster, _):
    return (await cluster.get(kinds.CONFIG_MAP, NAMESPACE, "kube-root-ca.crt"))["kind"] == "ConfigMap"


async def watch(cluster, pod):
    before = str(int(pod["resourceVersion"]) - 1)
    async with contextlib.aclosing(cluster.watch(kinds.POD, NAMESPACE, before)) as events:
        return (await anext(events))["object"]["metadata"]["uid"] == pod["uid"]


async def execute(cluster, pod):
    async with await cluster.exec(NAMESPACE, pod["name"], "shell", ["echo", "through"]) as stream:
        return b"\x01through\n" in [message.data async for message in stream]


@pytest.mark.parametrize("call", [read, watch, execute])
async def test_each_kind_of_call_takes_the_proxy_and_no_other_way(workspace, use_proxy, call):
    # A change for the watch to find.
    kubectl(
        "annotate", "--overwrite", "pod", workspace.pod()["metadata"]["name"], f"test={secrets.token_hex(4)}"
    )
    pod = workspace.pod()["metadata"]
    use_proxy(PASSWORD)
    async with connected() as cluster:
        assert await call(cluster, pod)

    use_proxy("mistaken")
    async with connected() as cluster:
        with pytest.raises(KubeError, match="The proxy in the kubeconfig") as raised:
            await call(cluster, pod)
    assert (raised.value.status, "mistaken" in raised.value.message) == (0, False)


def test_the_command_names_a_proxy_that_is_down(workspace, use_proxy):
    proxy = use_proxy(PASSWORD)
    assert workspace.name in execbay("list", "-n", NAMESPACE).stdout
    proxy.kill()
    proxy.wait()

    complaint = execbay("list", "-n", NAMESPACE).stderr

    assert "The proxy in the kubeconfig" in complaint
    assert PASSWORD not in complaint
