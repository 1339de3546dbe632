"""A release as a platform team sets it up: with its proxy, its authority and its marks on pods."""

import base64
import contextlib
import json

import pytest

from tests.cluster import company, network
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, printed
from tests.cluster.company import CLIENTS, INSIDER, PASSWORD, USERNAME
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import FAR, NEAR, SHARED, fetch
from tests.cluster.pools import Pool
from tests.cluster.workspaces import BUSYBOX, assert_reported
from tests.disruptive.release import release_with
from tests.waiting import eventually

pytestmark = network.needs_outside

LOGIN = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
ON_LINUX = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]}
WORKSPACE_PODS = {
    "annotations": {"example.com/evict": "no", "example.com/text": "$(EXECBAY_IMAGE) $$"},
    "warmAnnotations": {"example.com/evict": "yes", "example.com/spare": "yes"},
    "labels": {"example.com/site": "paris"},
    "affinity": {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ON_LINUX]}}
    },
    "topologySpreadConstraints": [
        {"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    ],
    "priorityClassName": "company",
    "allowed": {"labels": ["example.com/team"]},
}


# Unlike curl, it shows all that follows a refused CONNECT.
WHOLE_REFUSAL = """
import base64, os, socket, urllib.parse
gateway = urllib.parse.urlsplit(os.environ["https_proxy"])
login = base64.b64encode(f"{gateway.username}:{gateway.password}".encode())
line = socket.create_connection((gateway.hostname, gateway.port), 10)
line.sendall(b"CONNECT www.outside.test:443 HTTP/1.1\\r\\nProxy-Authorization: Basic %s\\r\\n\\r\\n" % login)
head, _, body = line.makefile("rb").read().partition(b"\\r\\n\\r\\n")
print(head.split()[1].decode(), len(body))
"""


@pytest.fixture(scope="module")
def proxy():
    with contextlib.ExitStack() as stack:

        def create(*words):
            made = cluster.kubectl("create", *words, "--output=name", namespace=RELEASE_NAMESPACE).strip()
            stack.callback(cluster.kubectl, "delete", made, namespace=RELEASE_NAMESPACE)

        create("priorityclass", "company", "--value=7")
        for name, password in (("proxy-login", PASSWORD), ("stale-login", "stale")):
            entries = (f"--from-literal=username={USERNAME}", f"--from-literal=password={password}")
            create("secret", "generic", name, *entries)
        proxy = stack.enter_context(company.proxy(FAR))
        usual = {"url": proxy.url, "secretName": "proxy-login"}
        named = {
            "resolving": usual | {"resolvesNames": True},
            "stale": usual | {"secretName": "stale-login"},
            "late": usual | {"url": f"http://late-proxy.{company.NAMESPACE}.svc:3128"},
        }
        values = {
            "workspacePods": WORKSPACE_PODS,
            "upstreamProxy": usual | {"noProxy": ["near.test"], "named": named},
            "caBundle": {"pem": company.authority("far")},
            # It answers a POST with 501, which shows that TLS held.
            "accessRequests": {"webhook": {"url": "https://other.test/hook"}},
        }
        stack.enter_context(release_with(values))
        yield proxy


@pytest.fixture(scope="module")
def shared(proxy, module_workspace):
    return module_workspace(caBundle=company.authority("near")).running()


@pytest.fixture
def workspace(shared):
    shared.patch(egress=None)
    return shared.running()


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def await_status(agent, url, status):
    return eventually(lambda: (reply := fetch(agent, url))[0] == status and reply[1], 60, 0.2)


def test_every_client_goes_through_the_proxy_and_trusts_the_authority(proxy, workspace, agent):
    script = company.script_for("outside.test")
    await_status(agent, "https://outside.test", 200)
    before = proxy.log().count("CONNECT outside.test:443")

    assert agent.sh(script).split() == list(CLIENTS)
    assert printed(agent.jail(script)).split() == list(CLIENTS)
    assert eventually(lambda: proxy.log().count("CONNECT outside.test:443") >= before + 2 * len(CLIENTS))
    assert network.reached(agent, (FAR, 443), (NEAR, 443)) == []
    assert network.resolves(agent)


def test_a_credential_goes_through_the_proxy_and_trusts_the_authority(proxy, workspace, agent):
    banned = {"name": "banned", "url": "https://www.outside.test", "env": "BANNED"}
    before = proxy.log().count("CONNECT www.outside.test:443")
    workspace.patch(credentials=[{"name": "far", "url": "https://outside.test", "env": "FAR"}, banned])
    try:
        workspace.running()
        assert eventually(lambda: agent.sh("curl -fsS $FAR/")) == SHARED
        assert "can't be reached" in agent.sh("curl -sS $BANNED/")
        assert eventually(lambda: proxy.log().count("CONNECT www.outside.test:443") > before)
    finally:
        workspace.patch(credentials=None)


def test_no_proxy_goes_round_it_and_a_workspace_adds_its_own_authority(proxy, agent):
    assert eventually(lambda: agent.sh("curl -sS https://near.test")) == "198.51.100.1"
    assert "near.test" not in proxy.log()


def test_an_allow_list_and_the_closed_ranges_hold_before_the_proxy(proxy, workspace, agent):
    workspace.patch(egress={"allow": ["outside.test", "private.test"]})

    assert "not on the allow-list" in await_status(agent, "http://deep.down.outside.test", 403)
    assert "closed range" in await_status(agent, "http://private.test", 403)
    assert fetch(agent, f"http://outside.test/{(tag := network.new_tag())}") == (200, SHARED)
    assert eventually(lambda: tag in proxy.log())
    assert "private.test" not in proxy.log()


def test_a_name_that_only_the_proxy_knows_passes_where_the_chart_says_so(workspace, agent):
    assert "resolvesNames" in await_status(agent, f"http://{INSIDER}", 502)

    workspace.patch(egress={"upstreamProxy": "resolving"})

    assert await_status(agent, f"http://{INSIDER}", 200) == SHARED
    assert "closed range" in await_status(agent, "http://private.test", 403)


def test_a_refused_login_and_an_unknown_proxy_are_named_and_nothing_goes_round(workspace, agent):
    workspace.patch(egress={"upstreamProxy": "stale"})
    assert "refused the gateway's login" in await_status(agent, "http://outside.test", 502)
    assert fetch(agent, "https://outside.test")[0] == 0

    workspace.patch(egress={"upstreamProxy": "gone"})
    assert_reported(workspace, "SettingRefused", "upstreamProxy is gone")
    assert "upstreamProxy.named" in await_status(agent, "http://outside.test", 503)


def test_a_proxy_whose_name_resolves_only_later_is_found(proxy, workspace, agent):
    workspace.patch(egress={"upstreamProxy": "late"})
    assert "or is down" in await_status(agent, "http://outside.test", 502)

    with proxy.as_service("late-proxy"):
        assert await_status(agent, "https://outside.test", 200) == SHARED


def test_a_fixed_address_is_not_hidden_behind_the_proxy(workspace, agent):
    workspace.patch(egress={"fixedIP": True})
    address = eventually(lambda: workspace.status().get("outgoingIP"))

    assert eventually(lambda: fetch(agent, "https://outside.test") == (200, address))


def test_the_login_is_in_no_reply_pod_or_log(agent):
    await_status(agent, "http://outside.test", 200)
    requests = [
        "http://www.outside.test",
        "https://www.outside.test",
        "http://outside.test:81",
        "https://outside.test:81",
        "-X TRACE -H 'Max-Forwards: 1' http://outside.test",
    ]
    replies = [agent.run(f"curl -si {each}")["output"] for each in requests]
    seen = [
        *replies,
        agent.sh("env"),
        json.dumps([cluster.items("pods", namespace=each) for each in (RELEASE_NAMESPACE, "workspaces")]),
        *map(network.gateway_log, ("gateway", "operator")),
    ]

    assert [text for text in seen if LOGIN[:20] in text or "w#rd" in text or "w%23rd" in text] == []
    assert "the upstream proxy refused it" in replies[0]
    assert "TRACE does not pass" in replies[-1]
    assert agent.run(argv=["python", "-c", WHOLE_REFUSAL])["output"].split() == ["403", "0"]


def test_the_webhook_goes_through_the_proxy_and_trusts_the_authority(proxy, new_workspace):
    ok(new_workspace(plan="solo", image=BUSYBOX).agent().ask("executor.start"))

    assert eventually(lambda: "it answered 501" in network.gateway_log("operator"))
    assert eventually(lambda: "CONNECT other.test:443" in proxy.log())


def marks(pod):
    both = pod["metadata"]["annotations"] | pod["metadata"]["labels"]
    assert (pod["spec"]["priority"], pod["spec"]["affinity"]) == (7, WORKSPACE_PODS["affinity"])
    assert len(pod["spec"]["topologySpreadConstraints"]) == 1
    return {key.removeprefix("example.com/"): value for key, value in both.items() if "example.com" in key}


def test_a_pod_keeps_its_marks_from_the_pool_to_the_files_pod(proxy, new_workspace, request):
    pool, labels = Pool(), {"example.com/team": "research"}
    request.addfinalizer(lambda: cluster.kubectl("delete", "workspacepool", pool.name))
    usual = {"evict": "no", "text": "$(EXECBAY_IMAGE) $$", "site": "paris", "team": "research"}
    pool.apply(1, podLabels=labels)
    (name,) = pool.full()
    assert marks(*pool.children()) == usual | {"evict": "yes", "spare": "yes"}

    workspace = new_workspace(pool=pool.name, image=BUSYBOX, podLabels=labels).running()
    assert (workspace.pod()["metadata"]["name"], marks(workspace.pod())) == (name, usual)
    assert "RestartPending" not in workspace.conditions()
    # This image has no roots of its own.
    bundle = (agent := workspace.agent()).sh('cat "$SSL_CERT_FILE"')
    assert (company.authority("far").strip() in bundle, bundle.count("BEGIN CERT") > 100) == (True, True)

    workspace.patch(suspend=True, podLabels={"role": "database"})
    assert_reported(workspace, "SettingRefused", "podLabels has role", "workspacePods.allowed.labels")
    eventually(lambda: not workspace.children("pods"))
    ok(agent.put("files/note", content=b"kept"))
    assert (marks(workspace.pod()), "role" in workspace.pod()["metadata"]["labels"]) == (usual, False)


def test_a_pool_that_asks_for_too_much_makes_no_pod(proxy, request):
    pool = Pool()
    request.addfinalizer(lambda: cluster.kubectl("delete", "workspacepool", pool.name))
    pool.apply(1, priorityClassName="system-node-critical")

    conditions = eventually(lambda: cluster.get("workspacepool", pool.name)["status"].get("conditions"))

    assert ({each["reason"] for each in conditions}, pool.children()) == ({"SettingRefused"}, [])
