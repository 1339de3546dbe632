"""The doctor among objects like other platforms'. They run nothing, but every other doctor would see them."""

import contextlib
import json
import os

import yaml

from tests.cluster import kubectl as cluster
from tests.cluster.cli import execbay

NOWHERE = {"nodeSelector": {"execbay.test/node": "none"}}


def made(api_version, kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def daemon_set(name, **env):
    variables = [{"name": key, "value": value} for key, value in env.items()]
    pod = {**NOWHERE, "containers": [{"name": name, "image": "none", "env": variables}]}
    labels = {"execbay.test/stands-for": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return made("apps/v1", "DaemonSet", name, "kube-system", spec=spec)


@contextlib.contextmanager
def present(*objects):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    try:
        # kubectl would ask for all that a kubelet tells of its node.
        cluster.kubectl("create", "--validate=false", "--filename=-", stdin=listed, namespace="")
        yield
    finally:
        cluster.kubectl("delete", "--ignore-not-found", "--filename=-", stdin=listed, namespace="")


def examined(*words, **options):
    result = execbay("doctor", "--json", *words, **options)
    assert result.stdout, result.stderr
    findings = json.loads(result.stdout)
    notes = [note for each in findings for note in each["notes"]]
    return result.returncode, {each["check"]: each["ok"] for each in findings}, notes


def test_a_way_out_that_the_trial_cannot_see_fails_its_check():
    with present(daemon_set("aws-node", ENABLE_IPv6="true")):
        code, verdicts, notes = examined()

    assert (code, [check for check, ok in verdicts.items() if not ok]) == (1, ["policy"])
    assert [(each["topic"], each["level"]) for each in notes if each["topic"] == "vpc-cni"] == [
        ("vpc-cni", "warning"),
        ("vpc-cni", "failure"),
    ]
    assert [each for each in notes if each["level"] == "unchecked"] == []


def test_it_warns_of_nodes_disks_add_ons_and_an_ingress():
    system = {"osImage": "Bottlerocket OS 1.49.0 (aws-k8s-1.34)", "architecture": "riscv64"}
    status = {"nodeInfo": system, "addresses": [{"type": "ExternalIP", "address": "203.0.113.200"}]}
    taints = [{"key": "execbay.test/no-kubelet", "effect": "NoExecute"}]
    driver = {"name": "disks.execbay.test", "nodeID": "stand-in", "allocatable": {"count": 27}}
    traefik = {"name": "traefik", "image": "none", "args": ["--entryPoints.web.address=:8000"]}
    backend = {"service": {"name": "execbay", "port": {"name": "http"}}}
    karpenter = made(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "nodepools.karpenter.sh",
        spec={
            "group": "karpenter.sh",
            "scope": "Cluster",
            "names": {"kind": "NodePool", "plural": "nodepools"},
            "versions": [
                {
                    "name": "v1",
                    "served": True,
                    "storage": True,
                    "schema": {"openAPIV3Schema": {"type": "object"}},
                }
            ],
        },
    )
    with present(
        karpenter,
        made("v1", "Node", "stand-in", spec={"taints": taints}, status=status),
        made("storage.k8s.io/v1", "CSINode", "stand-in", spec={"drivers": [driver]}),
        made("storage.k8s.io/v1", "StorageClass", "stand-in", provisioner=driver["name"]),
        made("node.k8s.io/v1", "RuntimeClass", "stand-in", handler="runsc"),
        daemon_set("azure-npm"),
        made(
            "networking.k8s.io/v1",
            "IngressClass",
            "stand-in",
            spec={"controller": "traefik.io/ingress-controller"},
        ),
        made(
            "networking.k8s.io/v1",
            "Ingress",
            "stand-in",
            cluster.RELEASE_NAMESPACE,
            spec={"ingressClassName": "stand-in", "defaultBackend": backend},
        ),
        made(
            "v1",
            "Pod",
            "stand-in",
            "kube-system",
            {"app.kubernetes.io/name": "traefik"},
            spec={**NOWHERE, "containers": [traefik], "automountServiceAccountToken": False},
        ),
    ):
        cluster.kubectl("wait", "crd/nodepools.karpenter.sh", "--for=condition=Established")
        # Nothing provisions this class, so the trial's pod never starts.
        _, _, notes = examined("--storage-class=stand-in", "--runtime-class=stand-in", "--timeout=3")

    warnings = {each["topic"]: each["message"] for each in notes if each["level"] == "warning"}
    expected = {
        "user-namespaces": "stand-in",
        "architecture": "riscv64",
        "node-addresses": "203.0.113.200",
        "volume-slots": "13 running workspaces",
        "gvisor": "stand-in",
        "azure-npm": "IPv6",
        "karpenter": "evict",
        "time-outs": "after 60 s",
    }
    assert [topic for topic, words in expected.items() if words not in warnings.get(topic, "")] == [], notes


def test_with_rights_in_one_namespace_it_passes_and_says_what_it_could_not_check(tmp_path):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"}
    subjects = [{"kind": "ServiceAccount", "name": "patient", "namespace": cluster.NAMESPACE}]
    with present(
        made("v1", "ServiceAccount", "patient", cluster.NAMESPACE),
        made(
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            "patient",
            cluster.NAMESPACE,
            roleRef=role,
            subjects=subjects,
        ),
    ):
        config = yaml.safe_load(cluster.kubectl("config", "view", "--flatten", "--minify"))
        config["users"][0]["user"] = {"token": cluster.kubectl("create", "token", "patient").strip()}
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        code, verdicts, notes = examined(
            "-n", cluster.NAMESPACE, env={**os.environ, "KUBECONFIG": str(tmp_path / "config")}
        )

    unchecked = {each["topic"]: each["message"] for each in notes if each["level"] == "unchecked"}
    assert (code, set(verdicts.values())) == (0, {True})
    assert unchecked["user-namespaces"].startswith("Not checked, because you may not list nodes")
    assert {"service-range", "vpc-cni", "azure-npm", "time-outs", "volume-slots"} <= unchecked.keys()
