"""What the operator might find, built from as few words as a test needs."""

from dataclasses import replace
from datetime import UTC, datetime

from execbay_crds.executor import Executor
from execbay_crds.workspace import Workspace
from execbay_kube.credentials import Stored
from execbay_kube.pods import Pod
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.egress.routes import Placed
from execbay_operator.manifests.pod import PLAN_ANNOTATION, TEMPLATE_ANNOTATION, template_fingerprint
from execbay_operator.manifests.policy import build_policy
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import KeySecret, Observed

SETTINGS = Settings(
    public_url="https://execbay.example",
    image="registry.example/execbay:1",
    workspace_image="registry.example/execbay-workspace:1",
    image_pull_secrets=["ours"],
    release_namespace="execbay",
    release_labels={"app.kubernetes.io/instance": "ours"},
    gateway_host="10.96.0.9",
    nameservers=["10.96.0.10"],
    pod_ips="10.244.0.5,fd00::5",
    catalogue={
        "defaultPlan": "premium",
        "plans": {
            "free": {"executor": False},
            "solo": {"budget": {"runtime": "1h", "window": "6h"}},
            "small": {"ceilings": {"cpu": 1, "storage": "20Gi"}},
            "pro": {"budget": {"runtime": "1h", "window": "6h"}, "keepWork": True},
            "premium": {"fixedIP": True, "keepWork": True},
        },
    },
)
NOW = datetime(2026, 1, 1, tzinfo=UTC)
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def metadata(name, uid, owner, **more):
    owners = [{"apiVersion": "v1", "kind": "Any", "name": "any", "uid": owner, "controller": True}]
    return {"name": name, "namespace": "team", "uid": uid, "ownerReferences": owners if owner else [], **more}


def workspace(**spec):
    return Workspace.model_validate({"metadata": metadata("demo", "W", None), "spec": spec})


def executor(replicas=1, owner="W", **more):
    return Executor.model_validate(
        {"metadata": metadata("demo", "E", owner, **more), "spec": {"replicas": replicas}}
    )


def pod(name="demo-a", owner="E", running=True, phase="Running", files_only=False, notes=(), **more):
    annotations = {TEMPLATE_ANNOTATION: template_fingerprint(workspace().spec, SETTINGS), **dict(notes)}
    return Pod.model_validate(
        {
            "metadata": metadata(name, name, owner, annotations=annotations, **more),
            "phase": phase,
            "files_only": files_only,
            "started_at": NOW,
            "claim_name": "demo-files",
            "work_claim_name": None if files_only else "demo-work",
            "shell": {"state": {"running": {} if running else None}},
        }
    )


def claim(owner=None, size="10Gi", phase="Bound", **more):
    return Claim(
        metadata=metadata("demo-files", "C", owner, **more), size=size, phase=phase, empty=phase == "Pending"
    )


def work_claim(plan="premium", owner=None, **more):
    return Claim(
        metadata=metadata("demo-work", "D", owner, annotations={PLAN_ANNOTATION: plan}, **more), size="10Gi"
    )


def key_secret(key="agent", owner="W", url="https://execbay.example/w/team/demo", opens=("team", "demo")):
    return KeySecret(metadata=metadata(f"demo.key.{key}", key, owner), url=url, opens=opens)


def policy(way="direct", **spec):
    return Placed.read(build_policy(workspace(**spec), way, SETTINGS))


def scene(**changes):
    """A running workspace, but for the changes."""
    settled = {
        "found_executor": executor(),
        "pods": [pod()],
        "claims": [claim()],
        "policy": policy(),
        "key_secrets": [key_secret()],
        "stored": {"demo.signing": Stored.read({"metadata": metadata("demo.signing", "S", "W")})},
    }
    terms = SETTINGS.catalogue.terms_for(changes.pop("workspace", workspace()))
    seen = Observed(**{"terms": terms, "now": NOW, **settled, **changes})
    if "work_claims" in changes or not seen.wanted:
        return seen
    return replace(seen, work_claims=[work_claim(terms.name, None if terms.plan.keep_work else "W")])
