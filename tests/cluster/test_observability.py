"""Metrics, alerts, logs and the audit trail."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from devenv.commands.test import PROMETHEUS
from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import ok, printed, refused
from tests.cluster.cli import as_owner, execbay, set_password
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

MONITORING = Path("charts/execbay/monitoring")
TYPED = "typed-by-the-agent"


@pytest.fixture(scope="module")
def refs(store):
    return store(token="audited secret")


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    return module_workspace(image=BUSYBOX, plan="solo", start="OnDemand", **vault.granted([refs.token]))


def log():
    selector = "--selector=app.kubernetes.io/component in (api, operator)"
    return cluster.kubectl(
        "logs", selector, "--all-containers", "--tail=-1", namespace=cluster.RELEASE_NAMESPACE
    )


def queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


@network.needs_outside
def test_the_audit_trail_tells_who_what_where_and_the_result(workspace, agent, refs):
    set_password(workspace, "the owner's own", "--owner")
    reply = agent.exec(f"echo {TYPED}; exit 3")
    ok(agent.put("files/a%0Ab", content=TYPED))
    refused(agent.delete("files/absent"), 404, "file_not_found")
    printed(agent.jail("echo $T", env={"T": refs.token}))
    assert execbay("ssh", workspace.name, "--", "true").returncode == 0
    workspace.client(auth=("owner", TYPED)).get("console")
    first, second = (ok(agent.ask("secrets.use", ref=f"vault://a/{name}"))["id"] for name in "bc")
    workspace.client(auth=("owner", "the owner's own")).post(f"console/requests/{first}/approve")
    as_owner("deny", second)

    def complete():
        entries = [json.loads(line) for line in log().splitlines()]
        audited = [each for each in entries if each["logger"] == "audit"]
        ours = [each for each in audited if each["workspace"] == f"workspaces/{workspace.name}"]
        assert {(each["message"], each["who"], each["result"]) for each in ours} >= {
            ("command.start", "key:agent", "ok"),
            ("file.upload", "key:agent", "ok"),
            ("file.delete", "key:agent", "file_not_found"),
            ("secret.use", "key:agent", "ok"),
            ("job.end", "key:agent", "done"),
            ("ssh.login", "key:agent", "ok"),
            ("ssh.command", "key:agent", "ok"),
            ("password.login", "owner", "unauthorized"),
            ("password.login", "owner", "ok"),
            ("owner.action", "owner", "ok"),
            ("request.decision", "owner", "approved"),
        }
        return ours

    entries = eventually(complete, every=0.5)

    (command,) = (each for each in entries if each.get("request_id") == reply.headers["x-request-id"])
    assert (command["what"]["program"], command["what"]["exit_code"]) == ("echo", 3)
    assert "a\nb" in [each["what"].get("path") for each in entries]
    assert [text for text in (TYPED, "audited secret", agent.key, "the owner's own") if text in log()] == []


def lines_of(*replies):
    def found():
        entries = [json.loads(line) for line in log().splitlines()]
        lines = [[each for each in entries if each.get("request_id") == wanted] for wanted in ids]
        return all(lines) and lines

    ids = [reply.headers["x-request-id"] for reply in replies]
    return eventually(found, every=0.5)


def test_a_refusal_is_found_by_its_request_id(workspace, agent):
    stranger = workspace.client(key=agent.key + "x")
    (known,), (unknown,) = lines_of(agent.exec("true", wait=11), stranger.get("v1/me"))

    assert (known["message"], known["who"], known["route"]) == ("invalid_request", "key:agent", "/v1/exec")
    assert known["workspace"] == f"workspaces/{workspace.name}"
    assert (unknown["message"], unknown["who"]) == ("unauthorized", None)


def test_typed_lines_a_cancel_and_one_end_are_in_the_trail_and_a_pasted_word_is_not(agent):
    session = agent.start("cat")
    path = f"v1/sessions/{session['id']}"
    typed = agent.post(f"{path}/input", json={"text": f"{TYPED}\nb\n"})
    agent.cancel(session)
    for _ in range(5):
        agent.finish(session)
        ok(agent.get(path))
    (line,), _ = lines_of(typed, agent.exec("pasted-password"))

    assert (line["message"], line["what"]) == ("command.input", {"id": session["id"], "lines": 2})
    messages = [json.loads(each)["message"] for each in log().splitlines() if session["id"] in each]
    assert "command.cancel" in messages
    # Each replica tells of it once.
    assert messages.count("command.end") in (1, 2)
    assert [text for text in (TYPED, "pasted-password") if text in log()] == []


@network.needs_outside
def test_every_metric_of_the_alerts_and_the_dashboard_is_served(workspace):
    workspace.agent().sh("true")
    eventually(lambda: workspace.status()["budget"]["secondsLeft"] < 3600)
    slices = cluster.items(
        "endpointslices", "kubernetes.io/service-name=execbay-metrics", namespace="execbay"
    )
    addresses = [each["addresses"][0] for part in slices if part["ports"] for each in part["endpoints"]]
    served = "".join(
        httpx.get(f"http://{address}:9090/metrics", trust_env=False).text for address in addresses
    )

    used = set(re.findall(r"execbay_\w+", "".join([*queries(), (MONITORING / "alerts.yaml").read_text()])))
    assert used - set(re.findall(r"^\w+", served, re.MULTILINE)) == set()
    assert 0 < float(re.search(rf'budget_used_ratio{{workspace="{workspace.name}".*}} (.*)', served)[1]) < 0.1
    assert 'route="/v1/exec"' in served
    assert not re.search('route="(/health|/api/alive)"', served)
    refused(workspace.agent().get("metrics"), 404, "file_not_found")


@pytest.mark.skipif(not PROMETHEUS.exists(), reason="only root on Debian gets promtool")
def test_promtool_accepts_the_rules_and_the_queries_and_an_alert_fires(tmp_path):
    def promtool(*words):
        subprocess.run([PROMETHEUS / "usr/bin/promtool", *words], check=True)

    command = ["helm", "template", "x", "charts/execbay", "--show-only=templates/monitoring.yaml"]
    options = [f"--set=monitoring.{name}=true" for name in ("alerts", "serviceMonitor", "dashboard")]
    objects = {
        each["kind"]: each for each in yaml.safe_load_all(subprocess.check_output([*command, *options]))
    }
    service, monitor, rule, dashboard = map(
        objects.get, ("Service", "ServiceMonitor", "PrometheusRule", "ConfigMap")
    )
    panels = {
        "name": "dashboard",
        "rules": [{"record": f"panel{n}", "expr": each} for n, each in enumerate(queries())],
    }
    (rules := tmp_path / "rules.yaml").write_text(
        yaml.safe_dump({"groups": [*rule["spec"]["groups"], panels]})
    )
    labels = {"workspace_namespace": "team", "workspace": "demo"}
    firing = {
        "exp_labels": {**labels, "severity": "warning"},
        "exp_annotations": {"summary": "The workspace team/demo needs a person."},
    }
    case = {
        "interval": "1m",
        "input_series": [
            {
                "series": 'execbay_workspace_stalled{workspace_namespace="team", workspace="demo"}',
                "values": "1x30",
            }
        ],
        "alert_rule_test": [
            {"eval_time": time, "alertname": "ExecbayWorkspaceStalled", "exp_alerts": alerts}
            for time, alerts in (("5m", []), ("20m", [firing]))
        ],
    }
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(rules)], "tests": [case]}))

    promtool("check", "rules", rules)
    promtool("test", "rules", tmp_path / "test.yaml")
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert json.loads(dashboard["data"]["execbay.json"])["title"] == "execbay"
