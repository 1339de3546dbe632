"""The chart's other settings render to what the API server accepts, and its rights are narrow."""

import json
import subprocess

import pytest
import yaml

from execbay_crds.plans import Catalogue
from tests.cluster import kubectl as cluster


def helm_template(*values):
    settings = [f"--set={value}" for value in values]
    command = ["helm", "template", "execbay", "charts/execbay", "--namespace=execbay", *settings]
    return subprocess.run(command, capture_output=True, text=True)


def rendered(*values):
    result = helm_template(*values)
    assert result.returncode == 0, result.stderr
    cluster.kubectl("apply", "--dry-run=server", "--filename=-", stdin=result.stdout, namespace="")
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def deployments(objects):
    return {
        each["metadata"]["name"].removeprefix("execbay-"): each for each in of_kind(objects, "Deployment")
    }


def environment(deployment):
    return {
        each["name"]: each.get("value")
        for each in deployment["spec"]["template"]["spec"]["containers"][0]["env"]
    }


def test_the_registry_and_pull_secrets_reach_every_pod():
    objects = rendered("image.registry=registry.example:5000/team", "imagePullSecrets[0].name=login")
    api, operator = deployments(objects)["api"], deployments(objects)["operator"]

    for pod in (each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment")):
        assert pod["containers"][0]["image"] == "registry.example:5000/team/execbay:0.1.0"
        assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["imagePullSecrets"] == [{"name": "login"}]
    assert (
        environment(operator)["EXECBAY_WORKSPACE_IMAGE"]
        == "registry.example:5000/team/execbay-workspace:0.1.0"
    )
    assert environment(operator)["EXECBAY_IMAGE_PULL_SECRETS"] == '["login"]'
    assert environment(api)["EXECBAY_PUBLIC_URL"] == "http://execbay.execbay.svc"
    assert api["spec"]["replicas"] == 2


@pytest.mark.parametrize(
    ("values", "url"), [([], "https://x.example"), (["ingress.tls.enabled=false"], "http://x.example")]
)
def test_an_ingress_has_tls_unless_it_is_turned_off(values, url):
    objects = rendered("ingress.enabled=true", "ingress.host=x.example", *values)
    (ingress,) = of_kind(objects, "Ingress")

    assert ("tls" in ingress["spec"]) == url.startswith("https")
    assert ingress["metadata"]["annotations"]["nginx.ingress.kubernetes.io/proxy-body-size"] == "0"
    assert environment(deployments(objects)["api"])["EXECBAY_PUBLIC_URL"] == url


def test_the_built_in_plans_and_a_teams_own_reach_the_operator():
    objects = rendered(
        "plans.free=null", "plans.mine.ceilings.cpu=2", "accessRequests.webhook.secretName=hook"
    )
    operator = deployments(objects)["operator"]
    plans = Catalogue.model_validate_json(environment(operator)["EXECBAY_CATALOGUE"]).plans

    assert {
        name: (plan.budget and plan.budget.manifest(), plan.fixed_ip) for name, plan in plans.items()
    } == {
        "solo": ({"runtime": "1h", "window": "6h"}, False),
        "pro": ({"runtime": "12h", "window": "24h"}, True),
        "premium": (None, True),
        "mine": (None, False),
    }
    assert {"name": "hook", "key": "url"} in [
        each.get("valueFrom", {}).get("secretKeyRef")
        for each in operator["spec"]["template"]["spec"]["containers"][0]["env"]
    ]


@pytest.mark.parametrize("is_on", ["true", "false"])
def test_an_upgrade_closes_the_clusters_service_ranges(is_on):
    found = cluster.get("servicecidr", "kubernetes")["spec"]["cidrs"] if is_on == "true" else []
    command = ["helm", "upgrade", "execbay", "charts/execbay", "--namespace=execbay", "--dry-run=server"]
    values = ["--set=network.closedRanges={192.0.2.0/24}", f"--set=network.closeServiceRanges={is_on}"]

    release = json.loads(subprocess.check_output([*command, *values, "--output=json"]))

    servers = deployments(filter(None, yaml.safe_load_all(release["manifest"])))
    for component in ("operator", "gateway"):
        network = json.loads(environment(servers[component])["EXECBAY_NETWORK"])
        assert network["closedRanges"] == ["192.0.2.0/24", *found]


def test_cluster_wide_rights_are_an_opt_in():
    assert of_kind(rendered(), "ClusterRoleBinding") == []
    assert len(of_kind(rendered("clusterWide=true"), "ClusterRoleBinding")) == 4


def test_an_uninstall_keeps_what_holds_data():
    objects = rendered()
    holders = of_kind(objects, "CustomResourceDefinition") + of_kind(objects, "Namespace")

    assert {each["metadata"]["annotations"]["helm.sh/resource-policy"] for each in holders} == {"keep"}


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("publicUrl=x", "publicUrl"),
        ("publicURL=example.org", "publicURL"),
        ("ingress.enabled=true", "ingress.host"),
        ("plans.solo.budget.runtime=7h", "plans.solo.budget"),
        ("plans.solo.budget.window=soon", "window"),
        ("plans.solo.fixedIp=true", "fixedIp"),
        ("plans.solo.ceilings.gpu=1", "gpu is not cpu"),
        ("plans.solo.ceilings.vendor/gpu=half", "gpu"),
        ("plans.premium=null", "names premium"),
        ("namespacePlans.team.allowed={solo}", "namespacePlans.team: the default"),
        ("namespacePlans.workspaces.default=sol", "namespacePlans.workspaces names sol"),
        ("namespacePlans.workspaces.allowed={premium,sol}", "namespacePlans.workspaces names sol"),
        ("defaultPlan=sol", "defaultPlan names sol"),
    ],
)
def test_a_mistaken_value_is_named(value, named):
    result = helm_template(value)

    assert result.returncode != 0
    assert named in result.stderr


@pytest.mark.parametrize(("namespace", "is_named"), [("workspace", True), ("workspaces", False)])
def test_plans_for_a_namespace_that_is_not_served_get_a_warning(namespace, is_named):
    command = ["helm", "install", "trial", "charts/execbay", "--dry-run=client"]

    notes = subprocess.check_output([*command, f"--set=namespacePlans.{namespace}.default=solo"], text=True)

    assert (f"WARNING: namespacePlans.{namespace} is not" in notes) == is_named


def test_the_snapshot_store_is_a_kept_volume_or_a_bucket_whose_secret_only_the_worker_gets():
    (claim,) = of_kind(rendered(), "PersistentVolumeClaim")
    bucket = rendered("snapshots.url=s3://store/team", "snapshots.secretName=s3-login")
    off = rendered("snapshots.enabled=false")

    assert claim["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    assert of_kind(bucket + off, "PersistentVolumeClaim") == []
    assert [each for each in bucket if "s3-login" in json.dumps(each)] == [deployments(bucket)["snapshots"]]
    assert "snapshots" not in deployments(off)
    assert environment(deployments(off)["api"])["EXECBAY_HAS_SNAPSHOTS"] == "false"
    assert "no url" in helm_template("snapshots.secretName=s3-login").stderr


def test_the_snapshot_worker_is_placed_as_the_operator_unless_it_has_a_place_of_its_own():
    def selector(*values):
        return deployments(rendered(*values))["snapshots"]["spec"]["template"]["spec"]["nodeSelector"]

    assert selector("operator.nodeSelector.pool=system") == {"pool": "system"}
    assert selector("operator.nodeSelector.pool=system", "snapshots.nodeSelector.disk=ssd") == {"disk": "ssd"}


@pytest.mark.parametrize(
    ("component", "question", "namespace", "answer"),
    [
        ("api", "watch secrets", "workspaces", "yes"),
        ("api", "list secrets", "kube-system", "no"),
        ("api", "create pods", "workspaces", "no"),
        ("api", "patch accounts", "workspaces", "no"),
        ("api", "patch workspacetemplates", "workspaces", "no"),
        ("api", "patch workspaces --subresource=status", "workspaces", "no"),
        ("api", "get secrets/bucket", "execbay", "no"),
        ("snapshots", "patch workspacesnapshots", "workspaces", "yes"),
        ("snapshots", "list secrets", "workspaces", "no"),
        ("gateway", "list secrets", "execbay", "no"),
        ("gateway", "create pods --subresource=exec", "workspaces", "no"),
        ("operator", "create pods", "workspaces", "yes"),
        ("operator", "create pods", "execbay", "no"),
        ("operator", "patch workspaces", "workspaces", "no"),
        ("operator", "delete accounts", "workspaces", "no"),
    ],
)
def test_rights(component, question, namespace, answer):
    account = f"--as=system:serviceaccount:execbay:execbay-{component}"

    assert (
        cluster.attempt("auth", "can-i", *question.split(), account, namespace=namespace).stdout.strip()
        == answer
    )
