"""A second release in the same cluster, as docs/scale.md describes it."""

import subprocess

import yaml

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.agent import refused
from tests.cluster.workspaces import Workspace
from tests.pages import blocks

pytestmark = network.needs_outside


def test_a_second_release_serves_its_own_namespaces_and_no_others(workspace, request):
    helm = ["helm", "get", "values", "execbay", "--namespace=execbay"]
    image = yaml.safe_load(subprocess.check_output(helm))["image"]
    settings = " ".join(f"--set-string image.{name}={value}" for name, value in image.items())
    script = blocks("docs/scale.md", "sh")[0].content.replace("--values ours.yaml", settings)
    request.addfinalizer(lambda: cluster.kubectl("delete", "namespaces", "team-b", "execbay-b"))
    request.addfinalizer(
        lambda: subprocess.run(["helm", "uninstall", "execbay-b", "-n", "execbay-b"], check=True)
    )
    subprocess.run(["bash", "-ec", script], check=True)

    theirs = Workspace(namespace="team-b").apply().running()
    request.addfinalizer(theirs.remove_all)
    (first_url, first_key), (url, key) = workspace.credentials(), theirs.credentials()
    cluster.await_service(url)

    assert url.startswith("http://execbay-b.execbay-b.svc/")
    assert theirs.agent().sh("echo b") == "b"
    refused(theirs.client(first_url.partition("/w/")[0], key).get("v1/me"), 401, "unauthorized")
    refused(theirs.client(url.partition("/w/")[0], first_key).get("v1/me"), 401, "unauthorized")
