"""Real faults in Kubernetes' admission, for the objects of one test alone."""

import contextlib
import json
import secrets

from tests.cluster import kubectl as cluster
from tests.waiting import eventually


@contextlib.contextmanager
def broken_webhook(label, value, resources, operations=("CREATE",), only_if="true"):
    """Its Service does not exist, so Kubernetes answers 500 for whatever has the label. Yields its name."""
    name = f"broken-{secrets.token_hex(4)}.execbay.test"
    everywhere = {"apiGroups": ["*"], "apiVersions": ["*"]}
    webhook = {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": cluster.NAMESPACE, "name": "no-such-service"}},
        "objectSelector": {"matchLabels": {label: value}},
        "matchConditions": [
            {"name": "only-if", "expression": f"object.kind == 'ServiceAccount' || {only_if}"}
        ],
        "rules": [
            {**everywhere, "resources": resources, "operations": list(operations)},
            {**everywhere, "resources": ["serviceaccounts"], "operations": ["CREATE"]},
        ],
    }
    canary = {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "a", "labels": {label: value}},
    }

    def is_in_force():
        return name in cluster.attempt("create", "--dry-run=server", "-f-", stdin=json.dumps(canary)).stderr

    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    cluster.apply({**kind, "metadata": {"name": name}, "webhooks": [webhook]})
    try:
        eventually(is_in_force, every=0.2)
        yield name
    finally:
        cluster.kubectl("delete", "validatingwebhookconfiguration", name)
