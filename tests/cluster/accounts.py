"""Accounts and templates, declared as a platform team does and used as an application does."""

import contextlib
import json
import os
import secrets

from tests.cluster import direct
from tests.cluster import kubectl as cluster
from tests.cluster.agent import Agent, ok
from tests.cluster.kubectl import NAMESPACE
from tests.cluster.workspaces import BUSYBOX, RUNTIME_CLASS
from tests.waiting import eventually

# A template's `workspace` that starts no pod.
POD_FREE = {"start": "OnApproval"}


def declare(kind, name, spec, namespace=NAMESPACE):
    manifest = {"apiVersion": "execbay.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    cluster.apply(manifest, namespace=namespace)


class Account:
    def __init__(self, name=None, namespace=NAMESPACE):
        self.name = name or f"acct-{secrets.token_hex(3)}"
        self.namespace = namespace
        self._clients = []
        self._http = None

    def apply(self, **spec):
        declare("Account", self.name, spec, self.namespace)
        return self

    def patch(self, **spec):
        change = json.dumps({"spec": spec})
        cluster.kubectl(
            "patch", "account", self.name, "--type=merge", "--patch", change, namespace=self.namespace
        )

    def status(self):
        return cluster.get("account", self.name, namespace=self.namespace).get("status", {})

    def credentials(self, key="app"):
        def secret_name():
            return {each["name"]: each.get("secretName") for each in self.status().get("keys", [])}.get(key)

        entries = eventually(lambda: cluster.secret_entries(secret_name() or "-", namespace=self.namespace))
        return entries["EXECBAY_URL"], entries["EXECBAY_KEY"]

    def key(self, name="app"):
        return self.credentials(name)[1]

    def client(self, url=None, key=None):
        self._clients.append(Agent(url or public_url(), key or self.key()))
        return self._clients[-1]

    @property
    def http(self):
        """At `publicURL`, with the key `app`."""
        self._http = self._http or self.client()
        return self._http

    def at(self, workspace, key=None):
        """At a workspace's base URL; by default, with the account's key."""
        return self.client(f"{public_url()}/w/{self.namespace}/{workspace}", key or self.http.key)

    def post(self, idempotency_key=None, **body):
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else None
        return self.http.post("v1/workspaces", json=body, headers=headers, timeout=200)

    def create(self, **body):
        return ok(self.post(**body))

    def workspaces(self):
        """The manifests of those that name it, by name, as Kubernetes has them."""
        found = cluster.items("workspaces", namespace=self.namespace)
        return {each["metadata"]["name"]: each for each in found if each["spec"].get("account") == self.name}

    def remove_all(self):
        for client in self._clients:
            client.close()
        names = [f"account/{self.name}", *(f"workspace/{name}" for name in self.workspaces())]
        cluster.kubectl("delete", *names, "--ignore-not-found", namespace=self.namespace)
        direct.delete_all(("pvc", "configmaps"), f"execbay.dev/account={self.name}", self.namespace)


class Maker:
    def __init__(self, stack, namespace):
        self._stack = stack
        self._namespace = namespace

    def template(self, name=None, workspace=None, **spec):
        """Returns its name. Its image is BusyBox, unless `workspace` has another, or None for the default."""
        name = name or f"tpl-{secrets.token_hex(3)}"
        given = {"image": BUSYBOX, "runtimeClassName": RUNTIME_CLASS, **(workspace or {})}
        blueprint = {field: value for field, value in given.items() if value is not None}
        self._stack.callback(direct.delete, "workspacetemplate", name, self._namespace)
        declare("WorkspaceTemplate", name, {"workspace": blueprint, **spec}, self._namespace)
        return name

    def at_the_end(self, clear_up):
        self._stack.callback(clear_up)

    def account(self, name=None, **spec):
        account = Account(name, self._namespace)
        self._stack.callback(account.remove_all)
        return account.apply(**spec)


@contextlib.contextmanager
def made(namespace=NAMESPACE):
    """All that it makes goes at the end, with the accounts' workspaces."""
    with contextlib.ExitStack() as stack:
        yield Maker(stack, namespace)


def public_url():
    return os.environ["EXECBAY_URL"].partition("/w/")[0]


def audit_trail(account):
    """The lines of the API and the operator that name its key `app`, the oldest first."""
    selector = "--selector=app.kubernetes.io/component in (api, operator)"
    options = ("--all-containers", "--tail=-1", "--since=10m")
    log = cluster.kubectl("logs", selector, *options, namespace=cluster.RELEASE_NAMESPACE)
    lines = [json.loads(line) for line in log.splitlines() if f'"account:{account.name}/app"' in line]
    return sorted((each for each in lines if each["logger"] == "audit"), key=lambda each: each["time"])
