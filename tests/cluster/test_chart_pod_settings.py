"""The values for placement, proxies, certificates and OpenShift, as rendered."""

import json
import subprocess

import pytest
import yaml

from execbay_operator.core.pod_values import PodValues
from execbay_operator.core.sandbox_values import SandboxValues
from execbay_operator.manifests.files_pod import build_files_pod
from execbay_operator.manifests.pod import Claims, build_pod_spec
from tests.authorities import authority
from tests.cluster import kubectl as cluster
from tests.cluster.test_chart import deployments, environment, of_kind
from tests.unit.operator.scenes import SETTINGS, executor, workspace

ZONES = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "system", "operator": "Exists"}]}]}
AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": TERMS}}
EXIT = {"addresses": [{"public": "203.0.113.9"}]}


def helm_template(values):
    command = ["helm", "template", "execbay", "charts/execbay", "--namespace=execbay", "--values=-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def rendered(**values):
    result = helm_template({"installCRDs": False, **values})
    assert result.returncode == 0, result.stderr
    objects = [each for each in yaml.safe_load_all(result.stdout) if each]
    served = yaml.safe_dump_all(each for each in objects if "openshift" not in each["apiVersion"])
    cluster.kubectl("apply", "--dry-run=server", "--filename=-", stdin=served, namespace="")
    return objects


def pods(objects):
    return {name: each["spec"]["template"] for name, each in deployments(objects).items()}


def test_our_own_pods_are_placed_and_marked():
    def settings(name):
        return {
            "podLabels": {"team": name},
            "podAnnotations": {"example.com/note": "true"},
            "affinity": AFFINITY,
            "topologySpreadConstraints": [ZONES],
            "priorityClassName": name,
        }

    found = pods(rendered(egress=EXIT, **{name: settings(name) for name in ("api", "operator", "gateway")}))
    exit_pod = found.pop("exit-203-0-113-9")
    del found["snapshots"]

    assert found.keys() == {"api", "operator", "gateway"}
    for name, pod in found.items():
        labels = pod["metadata"]["labels"]
        assert (labels.pop("team"), pod["metadata"]["annotations"]["example.com/note"]) == (name, "true")
        assert (pod["spec"]["affinity"], pod["spec"]["priorityClassName"]) == (AFFINITY, name)
        assert pod["spec"]["topologySpreadConstraints"] == [
            ZONES | {"labelSelector": {"matchLabels": labels}}
        ]
    assert (exit_pod["metadata"]["labels"]["team"], exit_pod["spec"]["priorityClassName"]) == ("gateway",) * 2
    assert "affinity" not in exit_pod["spec"]


def test_the_operator_knows_every_value_for_workspace_pods():
    given = json.loads(environment(deployments(rendered())["operator"])["EXECBAY_WORKSPACE_PODS"])

    assert given == PodValues().manifest()


def test_only_the_entrance_and_the_operator_can_read_a_proxys_login():
    proxy = {"named": {"lab": {"url": "http://[2001:db8::1]:8080/", "secretName": "lab-login"}}}
    found = pods(rendered(upstreamProxy=proxy, egress=EXIT, caBundle={"configMapName": "roots"}))

    assert {name for name, pod in found.items() if "lab-login" in json.dumps(pod)} == {"gateway", "operator"}


def without_a_line(pem):
    lines = pem.splitlines(keepends=True)
    return "".join(lines[:2] + lines[3:])


def test_a_bundle_as_windows_saves_it_is_taken():
    bundle = f"Our root\n{authority('short')}{authority('long' * 16)}".replace("\n", "\r\n")

    assert helm_template({"caBundle": {"pem": bundle}}).returncode == 0


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"upstreamProxy": {"url": "http://me:hidden@proxy.test"}}, "upstreamProxy.secretName"),
        ({"upstreamProxy": {"named": {"lab": {"url": "me:hidden@proxy.test"}}}}, "named.lab.secretName"),
        ({"upstreamProxy": {"url": "https://proxy.test"}}, "http://host:port"),
        ({"upstreamProxy": {"url": "http://proxy.test:99999"}}, "http://host:port"),
        ({"upstreamProxy": {"secretName": "login"}}, "no url"),
        ({"upstreamProxy": {"url": "http://proxy.test", "noProxy": ["a.test,b.test"]}}, "noProxy"),
        ({"caBundle": {"pem": authority("one") + "-----BEGIN PRIVATE KEY-----\nhidden"}}, "no key"),
        ({"caBundle": {"pem": authority("one"), "configMapName": "roots"}}, "not both"),
        ({"caBundle": {"pem": authority("one") + without_a_line(authority("two"))}}, "number 2"),
        ({"trustedProxies": ["10.42.0.0/33"]}, "trustedProxies"),
        ({"workspacePods": {"tolerations": [{"operator": "exists"}]}}, "tolerations/0/operator"),
        ({"workspacePods": {"labels": {"execbay.dev/warm": "x"}}}, "execbay's own"),
        ({"workspacePods": {"annotations": {"example.com/flag": True}}}, "want string"),
        ({"workspacePods": {"allowed": {"labels": ["*"]}}}, "allowed/labels"),
        ({"api": {"podLabels": {"app.kubernetes.io/component": "gateway"}}}, "execbay's own"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(values, words):
    result = helm_template(values)

    assert (result.returncode, words in result.stderr, "hidden" in result.stderr) == (1, True, False)


@pytest.mark.parametrize("profile", ["unconfined", "localhost", "off"])
def test_the_scc_admits_what_workspace_pods_ask_for_and_no_more(profile):
    objects = rendered(openshift={"createSCC": True}, sandbox={"profile": profile})
    (scc,) = of_kind(objects, "SecurityContextConstraints")
    settings = SETTINGS.model_copy(update={"sandbox": SandboxValues(profile=profile)})
    template = workspace(image="own").spec
    specs = [
        build_pod_spec(template, Claims("a", "b"), settings),
        build_files_pod(executor(), template, "a", settings)["spec"],
    ]
    containers = [each for spec in specs for each in (*spec.get("initContainers", ()), *spec["containers"])]
    contexts = [each["securityContext"] for each in (*specs, *containers)]
    names = {"RuntimeDefault": "runtime/default", "Unconfined": "unconfined", "Localhost": "localhost/"}
    profiles = [each["seccompProfile"] for each in contexts if "seccompProfile" in each]

    assert set(scc["seccompProfiles"]) == {
        names[each["type"]] + each.get("localhostProfile", "") for each in profiles
    }
    assert set(scc["allowedCapabilities"]) == {
        name for each in contexts for name in each.get("capabilities", {}).get("add", ())
    }
    assert set(scc["volumes"]) == {key for spec in specs for each in spec["volumes"] for key in each} - {
        "name"
    }
    assert [name for name, value in scc.items() if value is True] == []


def test_on_openshift_no_user_is_fixed_and_only_our_servers_use_the_sccs():
    objects = rendered(openshift={"createSCC": True}, serverUser=None, egress=EXIT)

    for pod in pods(objects).values():
        assert pod["spec"]["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}
    assert {
        each["metadata"]["namespace"]: [subject["name"] for subject in each["subjects"]]
        for each in of_kind(objects, "RoleBinding")
        if each["metadata"]["name"].endswith("-scc")
    } == {
        "workspaces": ["execbay-api", "execbay-operator", "execbay-snapshots"],
        "execbay": ["execbay-gateway"],
    }
