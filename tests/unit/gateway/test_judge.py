import base64
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_crds import gateway
from execbay_crds.access import AccessRequest
from execbay_crds.executor import Executor
from execbay_crds.workspace import Workspace
from execbay_gateway import questions
from execbay_gateway.judge import Judge
from execbay_gateway.settings import Settings

ONE, TWO = "203.0.113.1", "203.0.113.2"


class Only:
    def __init__(self, resource, fresh):
        self._resource, self._fresh = resource, fresh

    def get(self, namespace, name):
        return self._resource if (namespace, name) == ("team", "demo") else None

    def grouped(self, namespace, name):
        return self.get(namespace, name) or []

    def is_fresh(self, namespace):
        return self._fresh


def judge(
    address=None, exit_for=None, owner="W", fresh=True, password="right", requests=(), accepted=None, **egress
):
    metadata = {"name": "demo", "namespace": "team", "uid": "W"}
    owners = [{"apiVersion": "v1", "kind": "Workspace", "name": "demo", "uid": owner, "controller": True}]
    status = {"gatewayDigest": password and gateway.digest(password), "outgoingIP": address}
    status["forwardingDigest"] = gateway.digest("forwarding")
    credentials = [{"name": "c", "url": "https://C.test:8443/api", "env": "C"}]
    spec = {"egress": egress, "credentials": credentials}
    workspace = Workspace.model_validate({"metadata": metadata, "spec": spec})
    if accepted is not None:
        earlier = Workspace.model_validate({"metadata": metadata, "spec": {"egress": accepted}})
        noted = {"accepted": {"egress": earlier.spec.digest_of("egress")}}
        workspace = Workspace.model_validate(
            {"metadata": metadata, "spec": {"egress": egress}, "status": noted}
        )
    executor = Executor.model_validate(
        {"metadata": {**metadata, "ownerReferences": owners}, "status": status}
    )
    settings = Settings(
        exit_host="{}",
        exit_for=exit_for,
        pod_ip="10.0.0.1",
        node_ip="10.0.0.2",
        egress={"addresses": [{"public": ONE}, {"public": TWO}]},
    )
    return Judge(Only(workspace, fresh), Only(executor, fresh), Only(requests, fresh), settings).judge


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


CASES = {
    "listed": (judge(allow=["a.test"]), "allowed", ""),
    "unlisted": (judge(allow=["b.test"]), "unlisted", ""),
    "an accepted list": (judge(allow=["a.test"], accepted={"allow": ["a.test"]}), "allowed", ""),
    "a list that is not accepted": (judge(allow=["a.test"], accepted={"allow": []}), "unavailable", ""),
    "a predecessor's executor": (judge(owner="old"), "stranger", ""),
    "no password yet": (judge(password=None), "stranger", ""),
    "out of touch": (judge(fresh=False), "unavailable", ""),
    "fixed": (judge(ONE, fixedIP=True), "allowed", ONE),
    "fixed, with no address yet": (judge(fixedIP=True), "unavailable", ""),
    "fixed, still showing the cluster's address": (judge("192.0.2.1", fixedIP=True), "unavailable", ""),
    "no longer fixed": (judge(ONE), "allowed", ""),
    "at its own exit": (judge(ONE, exit_for=ONE, fixedIP=True), "allowed", ONE),
    "at another's exit": (judge(ONE, exit_for=TWO, fixedIP=True), "unavailable", ""),
    "at its former exit": (judge(ONE, exit_for=ONE), "unavailable", ""),
}


@pytest.mark.parametrize(("judging", "outcome", "address"), CASES.values(), ids=CASES)
def test_verdicts(judging, outcome, address):
    verdict = judging(basic("team.demo:right"), "a.test")

    assert (verdict.outcome, verdict.address) == (outcome, address)


def grant(owner="W", state="Approved", minutes_ago=1, metadata=None, **changes):
    decided = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    owners = [{"apiVersion": "v1", "kind": "Workspace", "name": "demo", "uid": owner, "controller": True}]
    spec = {
        "workspace": "demo",
        "capability": "egress.allow",
        "host": "a.test",
        "requester": {"name": "key:agent", "identity": "x"},
        "expiresAt": decided + timedelta(minutes=10),
        "decision": "Approved",
        "decidedAt": decided,
    }
    metadata = {"name": "a", "ownerReferences": owners if owner else [], **(metadata or {})}
    return AccessRequest.model_validate(
        {"metadata": metadata, "spec": spec | changes, "status": {"state": state}}
    )


GRANTS = {
    "in force": ({}, "allowed"),
    "before the operator has seen it": ({"state": "Pending"}, "allowed"),
    "a wildcard": ({"host": "*.test"}, "allowed"),
    "another host": ({"host": "b.a.test"}, "unlisted"),
    "no host": ({"host": None}, "unlisted"),
    "another capability": ({"capability": "executor.run"}, "unlisted"),
    "undecided": ({"decision": None, "decidedAt": None}, "unlisted"),
    "over, with the operator down": ({"minutes_ago": 61}, "unlisted"),
    "revoked, with the operator down": ({"decision": "Denied"}, "unlisted"),
    "its credential has ended": ({"state": "Expired"}, "unlisted"),
    "being deleted": ({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, "unlisted"),
    "a predecessor's": ({"owner": "old"}, "unlisted"),
    "an orphan": ({"owner": None}, "unlisted"),
}


@pytest.mark.parametrize(("changes", "outcome"), GRANTS.values(), ids=GRANTS)
def test_only_a_grant_in_force_opens_a_host(changes, outcome):
    assert judge(allow=[], requests=[grant(**changes)])(basic("team.demo:right"), "a.test").outcome == outcome


@pytest.mark.parametrize(
    "header",
    ["-", "Basic", "Basic é", "Bearer x", *map(basic, ["team.demo", "team.demo:wrong", "other.demo:right"])],
)
def test_other_credentials_are_strangers(header):
    assert judge()(header, "a.test").outcome == "stranger"


@given(st.text(min_size=1))
def test_a_host_adds_neither_a_line_nor_a_note_to_an_answer(host):
    question = f"7 {quote(basic('team.demo:right'))} {quote(host)} -\n"

    channel, result, *notes = questions.answer(question, judge(allow=[])).removesuffix("\n").split(" ")

    assert (channel, result, notes[0]) == ("7", "OK", "outcome_=unlisted")
    assert [note.partition("=")[0] for note in notes[1:]] == ["message", "namespace_", "workspace_"]
    assert all(note.isprintable() for note in notes)


def test_a_credentials_host_opens_only_to_the_gateway_itself_which_reaches_no_other():
    def outcomes(password, **more):
        decide = judge(allow=["a.test"], **more)
        return [decide(basic(f"team.demo:{password}"), host).outcome for host in ("a.test", "c.test")]

    assert outcomes("right") == ["allowed", "unlisted"]
    assert outcomes("forwarding") == ["unlisted", "allowed"]
