"""What open pages cost Kubernetes. The API runs as a process of the test's, so that only they are counted."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys

import httpx

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.fleet import (
    answer,
    await_refreshes,
    console_of,
    expect,
    from_the_menu,
    go_to,
    row,
    with_password,
)
from tests.waiting import eventually

# The port for metrics is fixed, and another test's process may have it.
SERVE = """import runpy
from execbay_kube import metrics
metrics.serve = lambda: None
runpy.run_module("execbay_api", run_name="__main__")"""


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_healthy(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@contextlib.contextmanager
def logged_kubernetes(folder):
    """Yields a kubeconfig that leads through `kubectl proxy`, and what has passed it, but for watches."""
    port, log, kubeconfig = free_port(), folder / "requests", folder / "kubeconfig"
    config = {
        "clusters": [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "contexts": [{"name": "it", "context": {"cluster": "it"}}],
        "current-context": "it",
    }
    kubeconfig.write_text(json.dumps(config))

    def requests():
        return [
            each
            for each in re.findall(r'verb="?(\w+)"? url="?([^" ]+)', log.read_text())
            if "watch=" not in each[1]
        ]

    proxy = ("kubectl", "proxy", f"--port={port}", "--reject-paths=^$", "-v=6")
    with log.open("w") as output, running(*proxy, stdout=output, stderr=output):
        eventually(lambda: is_healthy(f"http://127.0.0.1:{port}/version"))
        yield kubeconfig, requests


@contextlib.contextmanager
def own_api(kubeconfig, port):
    deployment = cluster.get("deployment", "execbay-api", namespace=cluster.RELEASE_NAMESPACE)
    given = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
    settings = {each["name"]: each["value"] for each in given if "value" in each} | {
        "KUBECONFIG": str(kubeconfig),
        "EXECBAY_RELEASE_NAMESPACE": cluster.RELEASE_NAMESPACE,
        "EXECBAY_HTTP_PORT": str(port),
        "EXECBAY_SIGN_IN": "{}",
    }
    with running(sys.executable, "-c", SERVE, env=os.environ | settings) as process:
        eventually(lambda: is_healthy(f"http://127.0.0.1:{port}/health"), seconds=90, every=0.3)
        yield process


def test_open_pages_cause_no_kubernetes_request_and_outlast_the_api(tmp_path):
    port = free_port()
    with contextlib.ExitStack() as stack:
        make = stack.enter_context(accounts.made())
        account = with_password(make.account(templates=[make.template()]))
        name = account.create()["name"]
        kubeconfig, requests = stack.enter_context(logged_kubernetes(tmp_path))
        api = stack.enter_context(own_api(kubeconfig, port))
        page = stack.enter_context(console_of(account, url=f"http://127.0.0.1:{port}"))
        table = "## Hosts\n\n| ref | host | user |\n|---|---|---|\n| web | outside.test | visitor |\n"
        ok(account.at(name).put("files/infra.md", content=table))
        go_to(page, "Inbox")
        # By now the stream to the pod is open.
        expect(page.get_by_role("link", name="Review")).to_be_visible()

        def caused():
            # Other tests' pools come and go, and the API opens a stream to each of their pods.
            return [each for each in requests() if "/exec?" not in each[1] or name in each[1]]

        before = caused()
        await_refreshes(page, 4)
        for tab in ("Access", "Workspaces"):
            go_to(page, tab)
            await_refreshes(page, 2)
        assert caused() == before

        # Past days are read once, which also shows that the count works.
        page.clock.install()
        go_to(page, "Usage")
        assert len(opened := caused()) > len(before)
        page.clock.run_for("01:00")
        go_to(page, "Workspaces")
        assert caused() == opened

        api.kill()
        expect(page.locator("#stale")).to_be_visible()
        stack.enter_context(own_api(kubeconfig, port))
        expect(page.locator("#stale")).to_be_hidden()
        from_the_menu(page, name, "Stop")
        answer(page, "Stop")
        expect(row(page, name).locator(".badge")).to_contain_text("Stop")
