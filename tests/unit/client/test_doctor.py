"""The doctor's judgements, on what it might have seen."""

import json

import pytest

from execbay.cli.doctor import findings, judging, seen, survey
from execbay.cli.doctor.findings import Finding, Note
from execbay.cli.doctor.seen import Seen, UnknownError
from execbay_crds.meta import WORKSPACE_LABEL
from execbay_crds.pool import WARM_LABEL
from execbay_crds.workspace import Workspace

OURS = {"app.kubernetes.io/name": "execbay", "app.kubernetes.io/instance": "execbay"}
TRIAL = {WORKSPACE_LABEL: "doctor"}
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
ALB_ATTRIBUTES = "alb.ingress.kubernetes.io/load-balancer-attributes"
READ_TIMEOUT = "--entryPoints.websecure.transport.respondingTimeouts.readTimeout"


def thing(name, labels=None, annotations=None, namespace="execbay", **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"metadata": metadata, **fields}


def container(name, *args, **env):
    return {"name": name, "args": args, "env": [{"name": key, "value": value} for key, value in env.items()]}


def controller(name, *containers, labels=None, **pod):
    return thing(name, labels, spec={"template": {"spec": {"containers": containers, **pod}}})


def servers(network="{}", proxies='["10.0.0.0/8"]', url="http://execbay", namespaces='["workspaces"]', **pod):
    operator = container("operator", EXECBAY_NAMESPACES=namespaces, EXECBAY_NETWORK=network)
    api = container("api", EXECBAY_TRUSTED_PROXIES=proxies, EXECBAY_PUBLIC_URL=url)
    return [controller(f"execbay-{each['name']}", each, labels=OURS, **pod) for each in (operator, api)]


def pod(name="doctor-1-a", labels=TRIAL, annotations=None, ip="10.0.0.5", disk="10Gi", claims=2, **spec):
    shell = {"name": "shell", "resources": {"limits": {"ephemeral-storage": disk}}}
    volumes = [{"persistentVolumeClaim": {}}] * claims
    spec = {"nodeName": "first", "containers": [shell], "volumes": volumes, **spec}
    return thing(name, labels, annotations, spec=spec, status={"podIPs": [{"ip": ip}]})


def node(
    name="first", system="Debian GNU/Linux 12", architecture="amd64", labels=None, ip="10.1.0.1", **spec
):
    info = {"osImage": system, "architecture": architecture}
    addresses = [{"type": "Hostname", "address": name}, {"type": "ExternalIP", "address": ip}]
    return thing(name, labels, spec=spec, status={"nodeInfo": info, "addresses": addresses})


def policy(*blocks):
    return thing("doctor.network", TRIAL, spec={"egress": [{"to": [{"ipBlock": each} for each in blocks]}]})


def service_range(cidr):
    return [thing("kubernetes", spec={"cidrs": [cidr]})]


def trial(**conditions):
    listed = [
        {
            "type": name,
            "status": str(reason in ("Ready", "Isolated")),
            "reason": reason,
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        for name, reason in {"SandboxReady": "Ready", "NetworkIsolated": "Isolated", **conditions}.items()
    ]
    return Workspace.model_validate(
        {"metadata": {"name": "doctor"}, "spec": {}, "status": {"conditions": listed}}
    )


def cluster(serves=(), tried=None, **lists):
    """A healthy one, but for what is given."""
    healthy = {
        **{name: [] for name in survey.queries("workspaces")},
        "pods": [pod()],
        "nodes": [node()],
        "servers": servers(),
        "service_ranges": service_range("10.96.0.0/12"),
    }
    served = {each: each in serves for each in seen.TELLING_KINDS}
    return Seen("workspaces", tried or trial(), None, {**healthy, **lists}, served)


def said(what):
    """Each note as one text."""
    return [
        f"{note.topic} {note.level}: {note.message} {note.fix}"
        for each in judging.JUDGEMENTS
        for note in each.notes(what)
    ]


def assert_says(what, expected):
    """Nothing at all, or one note that starts with the first of these and has the others."""
    notes = said(what)
    assert len(notes) == bool(expected), notes
    for note in notes:
        assert note.startswith(expected[0]), note
        assert [each for each in expected if each not in note] == [], note


def test_a_healthy_cluster_gets_no_note():
    assert said(cluster()) == []


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({"service_ranges": service_range("203.0.113.0/24")}, ["service-range failure", "203.0.113.0/24"]),
        ({"service_ranges": service_range("10.0.0.0/7")}, ["service-range failure", "closedRanges"]),
        (
            {
                "service_ranges": service_range("203.0.113.0/24"),
                "servers": servers(network='{"closedRanges": ["203.0.113.0/25", "203.0.113.128/25"]}'),
            },
            [],
        ),
        # An older operator closes less than this command would.
        (
            {
                "service_ranges": service_range("34.118.224.0/20"),
                "policies": [policy({"cidr": "0.0.0.0/0", "except": ["10.0.0.0/8"]})],
            },
            ["service-range failure", "34.118.224.0/20"],
        ),
        (
            {
                "service_ranges": [],
                "kubernetes_service": [thing("kubernetes", spec={"clusterIPs": ["203.0.113.1"]})],
            },
            ["service-range failure", "203.0.113.1"],
        ),
        ({"service_ranges": []}, ["service-range unchecked"]),
        ({"pods": [pod(ip="2001:db8::5")]}, ["pod-range failure", "2001:db8::5", "closedRanges"]),
        ({"pods": [pod(), pod("exit", {}, ip="203.0.113.5", hostNetwork=True)]}, []),
        ({"nodes": [node(podCIDRs=["203.0.113.0/24"])]}, ["pod-range failure", "203.0.113.0/24"]),
        ({"nodes": [node(ip="203.0.113.9")]}, ["node-addresses warning", "203.0.113.9"]),
    ],
)
def test_ranges_that_are_not_closed(lists, expected):
    assert_says(cluster(**lists), expected)


def aws_node(agent="true", **env):
    agents = [container("aws-eks-nodeagent", f"--enable-network-policy={agent}")] if agent else []
    return controller("aws-node", container("aws-node", **env), *agents)


def with_env_from(daemon_set):
    daemon_set["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "cni"}}]
    return daemon_set


@pytest.mark.parametrize(
    ("daemon_sets", "expected"),
    [
        ([aws_node()], []),
        ([aws_node("false")], ["vpc-cni warning", "enableNetworkPolicy"]),
        ([aws_node(None)], ["vpc-cni warning", "enableNetworkPolicy"]),
        ([aws_node("false"), controller("calico-node")], []),
        ([aws_node(ENABLE_IPv6="true")], ["vpc-cni failure", "ENABLE_V4_EGRESS=false"]),
        ([aws_node(ENABLE_IPv6="true", ENABLE_V4_EGRESS="no")], ["vpc-cni failure"]),
        ([aws_node(ENABLE_IPv6="true", ENABLE_V4_EGRESS="false")], []),
        ([aws_node(ENABLE_V4_EGRESS="true")], []),
        ([aws_node(ENABLE_V6_EGRESS="true")], ["vpc-cni failure", "ENABLE_V6_EGRESS=false"]),
        ([with_env_from(aws_node())], ["vpc-cni unchecked", "ConfigMap"]),
    ],
)
def test_the_vpc_cni(daemon_sets, expected):
    assert_says(cluster(daemon_sets=daemon_sets), expected)


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("Isolated", []),
        ("SecondInterface", []),
        ("NotEnforced", ["auto-mode warning", "enable-network-policy-controller"]),
    ],
)
def test_auto_mode_without_policies(reason, expected):
    nodes = [node(labels={"eks.amazonaws.com/compute-type": "auto"})]

    assert_says(cluster(tried=trial(NetworkIsolated=reason), nodes=nodes), expected)


@pytest.mark.parametrize(
    ("holders", "shares"),
    [
        ({"python-aaaaa": {WORKSPACE_LABEL: "a"}, "python-bbbbb": {WORKSPACE_LABEL: "b"}}, True),
        ({"python-aaaaa": {WARM_LABEL: "aaaaa"}, "python-bbbbb": {WARM_LABEL: "bbbbb"}}, True),
        ({"a-files-xxxxx": {WORKSPACE_LABEL: "a"}, "a-files-yyyyy": {WORKSPACE_LABEL: "a-files"}}, True),
        ({"db-xxxxx": {WORKSPACE_LABEL: "db"}, "db-0": {}}, True),
        ({"python-aaaaa-pod": {WORKSPACE_LABEL: "a"}, "python-bbbbb-pod": {WORKSPACE_LABEL: "b"}}, False),
        ({"a-xxxxx": {WORKSPACE_LABEL: "a"}, "a-yyyyy": {WORKSPACE_LABEL: "a"}}, False),
        ({"db-0": {}, "db-1": {}}, False),
    ],
)
def test_pods_that_share_rules_on_eks(holders, shares):
    pods, eks = [pod(), *(pod(*each) for each in holders.items())], [seen.AWS_POLICY_ENDPOINT]

    assert_says(cluster(eks, pods=pods), ["pod-names failure", *holders] if shares else [])
    assert said(cluster(pods=pods)) == []
    assert said(cluster(eks, pods=pods, daemon_sets=[aws_node("false"), controller("cilium")])) == []


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [([{"cidr": "::/0"}], ["azure-npm failure", "doctor.network"]), ([], ["azure-npm warning", "Cilium"])],
)
def test_azure_npm(blocks, expected):
    assert_says(cluster(daemon_sets=[controller("azure-npm")], policies=[policy(*blocks)]), expected)


@pytest.mark.parametrize(
    ("system", "remedy"),
    [
        ("Bottlerocket OS 1.49.0 (aws-k8s-1.34)", "user.max_user_namespaces"),
        ("Bottlerocket (EKS Auto, Standard) 2025.7.18 (aws-k8s-1.32-standard)", "user.max_user_namespaces"),
        ("Ubuntu 24.04.3 LTS", "kernel.apparmor_restrict_unprivileged_userns=0"),
        ("Ubuntu 26.04 LTS", "kernel.apparmor_restrict_unprivileged_userns=0"),
        ("Ubuntu 22.04.5 LTS", None),
    ],
)
def test_systems_that_forbid_jails_until_one_has_worked_there(system, remedy):
    expected = ["user-namespaces warning", remedy] if remedy else []
    mixed, alike = [node(), node("second", system)], [node("first", system), node("second", system)]

    assert_says(cluster(nodes=mixed), expected and [*expected, "on second."])
    assert_says(cluster(nodes=alike, tried=trial(SandboxReady="JailFailed")), expected)
    assert_says(cluster(nodes=alike, pods=[pod(runtimeClassName="kata")]), expected)
    assert said(cluster(nodes=alike)) == []
    assert said(cluster(nodes=mixed, tried=trial(SandboxReady="TurnedOff"))) == []


def server_pod(on, **states):
    return thing(
        "api", OURS, spec={"nodeName": on}, status={"containerStatuses": [{"name": "api", **states}]}
    )


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({"state": {"running": {}}}, []),
        ({}, ["architecture warning", "arm64", "--platform"]),
        (
            {
                "lastState": {
                    "terminated": {"exitCode": 255, "message": "exec /bin/python: exec format error"}
                }
            },
            ["architecture failure", "arm64", "--platform"],
        ),
        ({"state": {"waiting": {"message": "no match for platform in manifest"}}}, ["architecture failure"]),
    ],
)
def test_nodes_of_another_architecture(states, expected):
    nodes = [node(), node("second", architecture="arm64")]
    nodes.append(node("windows", architecture="386", labels={"kubernetes.io/os": "windows"}))
    pods = [server_pod("first", state={"running": {}}), server_pod("second", **states)]

    assert_says(cluster(nodes=nodes, server_pods=pods), expected)


def storage_classes(mode="WaitForFirstConsumer"):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    return [
        thing("files", provisioner="efs"),
        thing("gp3", None, default, provisioner="ebs", volumeBindingMode=mode),
    ]


@pytest.mark.parametrize(
    ("driver", "slots", "claims", "expected"),
    [
        ("ebs", 27, 2, ["volume-slots warning", "27 volumes", "13 running"]),
        ("ebs", 27, 1, []),
        ("ebs", 127, 2, []),
        ("efs", 4, 2, []),
    ],
)
def test_few_volume_slots(driver, slots, claims, expected):
    nodes = [thing("first", spec={"drivers": [{"name": driver, "allocatable": {"count": slots}}]})]

    assert_says(
        cluster(storage_classes=storage_classes(), csi_nodes=nodes, pods=[pod(claims=claims)]), expected
    )


@pytest.mark.parametrize(
    ("mode", "zones", "expected"),
    [
        ("Immediate", "ab", ["zones warning", "gp3"]),
        ("Immediate", "aa", []),
        ("WaitForFirstConsumer", "ab", []),
    ],
)
def test_volumes_in_two_zones(mode, zones, expected):
    nodes = [node(labels={"topology.kubernetes.io/zone": each}) for each in zones]

    assert_says(cluster(storage_classes=storage_classes(mode), nodes=nodes), expected)


def test_autopilots_lowered_limit():
    assert_says(cluster(pods=[pod(disk="128Mi")]), ["autopilot warning", "from 10Gi to 128Mi", "9Gi"])


@pytest.mark.parametrize(
    ("working", "warm", "expected"),
    [
        ({}, {}, ["karpenter warning", "workspacePods.annotations"]),
        ({DO_NOT_DISRUPT: "false"}, {}, ["karpenter warning", "workspacePods.annotations"]),
        (
            {DO_NOT_DISRUPT: "true"},
            {DO_NOT_DISRUPT: "true"},
            ["karpenter warning", "warmAnnotations", "p-a-pod"],
        ),
        ({DO_NOT_DISRUPT: "true"}, {}, []),
    ],
)
def test_karpenter(working, warm, expected):
    pods = [pod(annotations=working), pod("p-a-pod", {WARM_LABEL: "a"}, warm)]

    assert_says(cluster([seen.KARPENTER_POOL], pods=pods), expected)


@pytest.mark.parametrize(
    ("warm", "expected"),
    [({}, ["autoscaler warning", SAFE_TO_EVICT, "p-a-pod"]), ({SAFE_TO_EVICT: "true"}, [])],
)
def test_the_cluster_autoscaler(warm, expected):
    pods = [pod(), pod("p-a-pod", {WARM_LABEL: "a"}, warm)]

    assert_says(cluster(pods=pods, autoscaler_reports=[thing("cluster-autoscaler-status")]), expected)
    assert said(cluster(pods=pods)) == []


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({}, ["openshift warning", "openshift.createSCC"]),
        ({"constraints": [thing("execbay")]}, []),
        ({"pods": [pod(annotations={"openshift.io/scc": "their-own"})]}, []),
        (
            {"constraints": [thing("execbay")], "servers": servers(securityContext={"runAsUser": 65532})},
            ["openshift warning", "serverUser", "execbay-operator"],
        ),
    ],
)
def test_openshift(lists, expected):
    assert_says(cluster([seen.CONSTRAINTS], **lists), expected)


@pytest.mark.parametrize(
    ("used", "expected"), [("safe", ["gvisor warning", "safe"]), ("kata", []), (None, [])]
)
def test_gvisor_where_a_workspace_uses_it(used, expected):
    classes = [thing("safe", handler="runsc"), thing("kata", handler="kata")]

    assert_says(
        cluster(runtime_classes=classes, workspaces=[thing("a", spec={"runtimeClassName": used})]), expected
    )


def behind(controller, annotations=None, service="execbay"):
    rules = [{"http": {"paths": [{"backend": {"service": {"name": service}}}]}}]
    spec = {"tls": [{}], "rules": rules, "ingressClassName": "chosen" if controller else None}
    return {
        "ingresses": [thing("door", None, annotations, spec=spec)],
        "ingress_classes": [thing("chosen", spec={"controller": controller})],
    }


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (behind("ingress.k8s.aws/alb"), ["time-outs warning", "60 s", "idle_timeout"]),
        (behind("ingress.k8s.aws/alb", service="another"), []),
        (behind("eks.amazonaws.com/alb", {ALB_ATTRIBUTES: "a=b,idle_timeout.timeout_seconds=600"}), []),
        (behind(None, {"kubernetes.io/ingress.class": "alb", ALB_ATTRIBUTES: "a=b"}), ["time-outs warning"]),
        (
            behind("openshift.io/ingress-to-route"),
            ["time-outs warning", "haproxy.router.openshift.io/timeout"],
        ),
        (behind("openshift.io/ingress-to-route", {"haproxy.router.openshift.io/timeout": "1h"}), []),
        (
            behind("k8s.io/ingress-nginx", {"nginx.ingress.kubernetes.io/proxy-read-timeout": "120"}),
            ["time-outs warning", "120 s"],
        ),
        (
            behind("nginx.org/ingress-controller", {"nginx.org/proxy-read-timeout": "long"}),
            ["time-outs unchecked"],
        ),
        (behind("example.org/other"), ["time-outs unchecked", "example.org/other"]),
    ],
)
def test_time_outs_that_annotations_set(lists, expected):
    assert_says(cluster(**lists), expected)


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ("{}", ["time-outs warning", "30 s", "ingress.backendConfig"]),
        ('{"default": "absent"}', ["time-outs warning", "30 s"]),
        ('{"default": "patient"}', []),
        ('{"ports": {"http": "patient"}}', []),
        ("patient", ["time-outs unchecked"]),
    ],
)
def test_gkes_time_out(chosen, expected):
    services = [thing("execbay", OURS, {"cloud.google.com/backend-config": chosen})]
    configs = [thing("patient", spec={"timeoutSec": 3600})]

    assert_says(
        cluster([seen.BACKEND_CONFIG], services=services, backend_configs=configs, **behind(None)), expected
    )


def traefik(*args, ip="10.0.0.9", **env):
    pods = [thing("traefik", spec={"containers": [container("traefik", *args, **env)]}, status={"podIP": ip})]
    return {"traefik_pods": pods, **behind("traefik.io/ingress-controller")}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (traefik("--entryPoints.websecure.address=:8443"), ["time-outs warning", "60 s", "websecure"]),
        (traefik(f"{READ_TIMEOUT}=1m30s"), ["time-outs warning", "90 s"]),
        (traefik(f"{READ_TIMEOUT.lower()}=0"), []),
        (traefik(f"{READ_TIMEOUT}=1h"), []),
        (traefik(TRAEFIK_ENTRYPOINTS_WEBSECURE_TRANSPORT_RESPONDINGTIMEOUTS_READTIMEOUT="0s"), []),
        (traefik(f"{READ_TIMEOUT}=0", "--configFile=/traefik.yaml"), ["time-outs unchecked"]),
        (traefik("--entryPoints.https.address=:443"), ["time-outs unchecked", "websecure"]),
        (behind("traefik.io/ingress-controller"), ["time-outs unchecked", "no pod"]),
        (traefik(f"{READ_TIMEOUT}=0", ip="172.16.0.9"), ["trusted-proxies warning", "172.16.0.9"]),
    ],
)
def test_traefik(lists, expected):
    assert_says(cluster(**lists), expected)


@pytest.mark.parametrize(
    ("url", "lists", "expected"),
    [
        ("http://execbay", {}, []),
        ("https://execbay.example", {}, ["trusted-proxies warning", "trustedProxies"]),
        ("http://execbay", traefik(f"{READ_TIMEOUT}=0"), ["trusted-proxies warning", "trustedProxies"]),
    ],
)
def test_a_proxy_that_is_not_trusted(url, lists, expected):
    assert_says(cluster(servers=servers(proxies="[]", url=url), **lists), expected)


def test_another_namespaces_release_is_not_judged():
    notes = said(cluster(servers=servers(proxies="[]", url="https://x", namespaces='["other"]')))

    assert notes
    assert all(
        "unchecked: Not checked, because no release of the chart serves workspaces" in each for each in notes
    )


def test_what_could_not_be_seen_is_never_called_well():
    refused = UnknownError("you may not")
    lists, served = (
        dict.fromkeys(survey.queries("workspaces"), refused),
        dict.fromkeys(seen.TELLING_KINDS, refused),
    )

    notes = said(Seen("workspaces", trial(NetworkIsolated="NotEnforced"), None, lists, served))

    assert [each.partition(": Not checked, because you may not: ")[0] for each in notes] == [
        f"{each.topic} unchecked" for each in judging.JUDGEMENTS
    ]


@pytest.mark.parametrize(
    ("ok", "level", "outcome"),
    [
        (True, "warning", (True, "own")),
        (True, "unchecked", (True, "own")),
        (True, "failure", (False, "noted")),
        (None, "failure", (False, "noted")),
        (False, "failure", (False, "own")),
    ],
)
def test_only_a_failure_changes_a_checks_verdict(ok, level, outcome):
    finding = Finding("policy", ok, "own").with_notes([Note(level, "noted", "mend")])

    assert (finding.ok, finding.message) == outcome
    assert json.loads(json.dumps(finding.as_json()))["notes"][0]["level"] == level
    assert findings.text([finding]).count("noted") == 1


def test_each_check_keeps_its_one_line_at_the_margin():
    noted = Finding("jail", True, "Fine.").with_notes([Note("warning", "On a\nok node.", "Mend it.")])

    assert findings.text([Finding("api", False, "Down.", "Start it."), noted]).splitlines() == [
        "FAILED api       Down.",
        "                 Start it.",
        "ok     jail      Fine.",
        "                 Warning: On a\\nok node.",
        "                   Mend it.",
    ]
