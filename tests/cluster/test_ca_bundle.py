"""A Workspace's own `caBundle`. tests/disruptive/test_company.py has the chart's, with every client."""

import json

import pytest

from tests.cluster import company
from tests.cluster import kubectl as cluster
from tests.cluster.agent import printed
from tests.cluster.network import needs_outside
from tests.cluster.workspaces import manifest

COUNT = "grep -c 'BEGIN CERT' /etc/ssl/certs/ca-certificates.crt"
TRIAL = "curl -so /dev/null https://outside.test; echo $?; " + COUNT
UNTRUSTED = "60"


@needs_outside
def test_it_comes_and_goes_without_a_restart_and_the_public_roots_stay(new_workspace):
    agent = (workspace := new_workspace().running()).agent()
    pods = workspace.pod_uids()

    def trials():
        workspace.running().await_condition("SandboxReady")
        return [agent.sh(TRIAL).split(), printed(agent.jail(TRIAL)).split()]

    before = trials()
    roots = int(before[0][1])
    assert (before, roots > 100) == ([[UNTRUSTED, str(roots)]] * 2, True)

    workspace.patch(caBundle=company.authority("far"))
    assert trials() == [["0", str(roots + 1)]] * 2
    agent.sh("update-ca-certificates && curl -sS https://outside.test")
    agent.sh("curl -sS https://outside.test", user="nobody")

    workspace.patch(caBundle=None)
    assert (trials(), workspace.pod_uids()) == (before, pods)


@needs_outside
def test_setup_trusts_it_in_an_image_that_has_no_roots(new_workspace):
    setup = "/usr/lib/apt/apt-helper download-file https://outside.test/any/simple/greeting/ page"
    workspace = new_workspace(image="localhost/debian:dev", caBundle=company.authority("far"), setup=setup)
    agent = workspace.running().agent()

    assert "greeting" in agent.sh("cat page")
    assert int(agent.sh(COUNT)) > 100


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"caBundle": "/etc/ssl/company.pem"}, "PEM form"),
        ({"caBundle": "-----BEGIN CERTIFICATE-----\n-----BEGIN EC PRIVATE KEY-----"}, "private key"),
    ],
)
def test_kubectl_refuses_a_mistake(spec, words):
    stdin = json.dumps(manifest("mistaken", **spec))

    assert words in cluster.attempt("apply", "--dry-run=server", "--filename=-", stdin=stdin).stderr
