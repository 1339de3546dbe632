"""What the chart tells the ingress controllers that can't run here."""

import json

import pytest
import yaml

from tests.cluster.test_chart import helm_template, of_kind

ALB = "alb.ingress.kubernetes.io/load-balancer-attributes"
TRAEFIK_TLS = "traefik.ingress.kubernetes.io/router.tls"
BACKEND_CONFIG = "cloud.google.com/backend-config"


def objects(*values):
    result = helm_template("ingress.enabled=true", "ingress.host=x.example", *values)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.load_all(result.stdout, yaml.CSafeLoader) if each]


def annotations(found, kind):
    (named,) = (each for each in of_kind(found, kind) if each["metadata"]["name"] == "execbay")
    return named["metadata"]["annotations"]


def setting(name, value):
    return "ingress.annotations.{}={}".format(name.replace(".", r"\."), value)


@pytest.mark.parametrize(
    ("values", "name", "value"),
    [
        ([], ALB, "idle_timeout.timeout_seconds=600"),
        ([setting(ALB, "mine")], ALB, "mine"),
        ([setting(ALB, "")], ALB, None),
        ([setting("flag", "")], "flag", ""),
        (["ingress.tls.enabled=false"], TRAEFIK_TLS, None),
        (["previews.domain="], "nginx.org/websocket-services", "execbay"),
    ],
)
def test_an_annotation_can_be_overridden_or_removed(values, name, value):
    assert annotations(objects(*values), "Ingress").get(name) == value


def test_a_backend_config_is_an_opt_in_that_the_service_names():
    without, found = objects(), objects("ingress.backendConfig=true", "service.annotations.mine=kept")
    (config,) = of_kind(found, "BackendConfig")

    assert (of_kind(without, "BackendConfig"), annotations(without, "Service")) == ([], {})
    assert config["spec"]["timeoutSec"] == 3600
    assert json.loads(annotations(found, "Service")[BACKEND_CONFIG]) == {
        "default": config["metadata"]["name"]
    }
    assert annotations(found, "Service")["mine"] == "kept"


def test_previews_get_a_wildcard_rule_and_a_certificate_of_their_own():
    (ingress,) = of_kind(objects("previews.domain=p.example"), "Ingress")
    api, previews = ingress["spec"]["rules"]

    assert (api["host"], previews["host"], previews["http"]) == ("x.example", "*.p.example", api["http"])
    assert ingress["spec"]["tls"][1] == {"hosts": ["*.p.example"], "secretName": "execbay-previews-tls"}


@pytest.mark.parametrize("domain", ["example", "x.example", "*.p.example", "https://p.example"])
def test_the_previews_domain_is_a_name_that_does_not_hold_the_api(domain):
    result = helm_template("ingress.enabled=true", "ingress.host=x.example", f"previews.domain={domain}")

    assert result.returncode
    assert "domain" in result.stderr
