"""Each platform's values render to what the API server accepts, and to what the doctor asks for."""

import subprocess

import pytest
import yaml

from execbay.cli.doctor import ingress
from execbay.cli.doctor.seen import BACKEND_CONFIG, Seen
from tests.cluster import kubectl as cluster
from tests.pages import ROOT

EXAMPLES = ROOT / "examples/platforms"
# The kinds that only the platform itself knows.
FOREIGN = {"gke": {"BackendConfig"}, "openshift": {"SecurityContextConstraints"}}
CONTROLLERS = {
    "alb": "ingress.k8s.aws/alb",
    "webapprouting.kubernetes.azure.com": "webapprouting.kubernetes.azure.com/nginx",
    "openshift-default": "openshift.io/ingress-to-route",
    "traefik": "traefik.io/ingress-controller",
}


def traefik_of_k3s():
    """With the argument that Traefik's chart makes of the example's value."""
    values = yaml.safe_load(
        yaml.safe_load((EXAMPLES / "k3s-traefik.yaml").read_text())["spec"]["valuesContent"]
    )
    limit = values["ports"]["websecure"]["transport"]["respondingTimeouts"]["readTimeout"]
    argument = f"--entryPoints.websecure.transport.respondingTimeouts.readTimeout={limit}"
    return {"spec": {"containers": [{"args": [argument]}]}, "status": {"podIP": "10.42.0.7"}}


def seen_in(objects):
    kinds = {
        "servers": "Deployment",
        "services": "Service",
        "ingresses": "Ingress",
        "backend_configs": "BackendConfig",
    }
    lists = {name: [each for each in objects if each["kind"] == kind] for name, kind in kinds.items()}
    classes = [
        {"metadata": {"name": name}, "spec": {"controller": each}} for name, each in CONTROLLERS.items()
    ]
    lists |= {"ingress_classes": classes, "traefik_pods": [traefik_of_k3s()]}
    return Seen("workspaces", None, None, lists, {BACKEND_CONFIG: False})


@pytest.mark.parametrize("platform", sorted(each.stem for each in ROOT.glob("docs/platforms/*.md")))
def test_a_platforms_values(platform):
    command = ["helm", "template", "execbay", ROOT / "charts/execbay", "--namespace=execbay"]
    text = subprocess.check_output([*command, "--values", EXAMPLES / f"{platform}.yaml"], text=True)
    objects = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    foreign = FOREIGN.get(platform, set())
    # No platform's values change the CRDs, which are slow to check.
    known = [each for each in objects if each["kind"] not in {*foreign, "CustomResourceDefinition"}]

    cluster.kubectl(
        "apply", "--dry-run=server", "--filename=-", stdin=yaml.safe_dump_all(known), namespace=""
    )

    seen = seen_in(objects)
    assert {"Ingress", *foreign} <= {each["kind"] for each in objects}
    assert seen.release.setting("api", "EXECBAY_PUBLIC_URL").startswith("https://")
    assert [*ingress.time_outs(seen), *ingress.trusted_proxies(seen)] == []


def test_the_cluster_accepts_the_daemon_set_for_user_namespaces():
    said = cluster.kubectl(
        "create", "--dry-run=server", "--filename", EXAMPLES / "user-namespaces.yaml", namespace=""
    )

    assert "created (server dry run)" in said
