"""Who is calling, and whether it may use a credential now. All from watches, so a change needs no restart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from execbay_crds import gateway, header_grants, signing, vault
from execbay_crds.credential import Credential
from execbay_crds.header_grants import Grant
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.workspace import Workspace
from execbay_gateway.credentials.refusal import RefusalError
from execbay_gateway.credentials.replacing import SHORTEST
from execbay_gateway.judge import Judge, Verdict
from execbay_kube import kinds, secrets
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import Credentials, Stored

_LONGEST = 8192


class PodAddresses(NamedTuple):
    workspace: str
    owner_uid: str | None
    addresses: frozenset[str]

    @classmethod
    def read(cls, pod: Manifest) -> Self:
        metadata, status = Metadata.model_validate(pod["metadata"]), pod.get("status", {})
        # A pod that has ended still shows its address, which another may have by now.
        held = [] if status.get("phase") in ("Succeeded", "Failed") else status.get("podIPs", [])
        return cls(
            metadata.labels[WORKSPACE_LABEL], metadata.controller_uid, frozenset(each["ip"] for each in held)
        )


@dataclass(frozen=True)
class Caller:
    workspace: Workspace
    credential: Credential
    signing_key: str = field(repr=False)

    @property
    def place(self) -> str:
        return f"{self.workspace.metadata.namespace}/{self.workspace.metadata.name}"


@dataclass(frozen=True)
class Permit:
    # Both by reference.
    grants: dict[str, list[Grant]]
    values: dict[str, str] = field(repr=False)
    # What Squid is shown, and which way it will take.
    login: str = field(repr=False)
    way: Verdict


class Admission:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str], judge: Judge) -> None:
        self._judge = judge
        self._own = Cache(cluster, kinds.SECRET, namespaces, Stored.read, label_selector=WORKSPACE_LABEL)
        self._vault = Cache(
            cluster, kinds.SECRET, namespaces, secrets.entries, label_selector=f"{vault.VAULT_LABEL}=true"
        )
        self._pods = Cache(
            cluster,
            kinds.POD,
            namespaces,
            PodAddresses.read,
            label_selector=WORKSPACE_LABEL,
            group_by=lambda each: each.workspace,
        )
        self.caches: list[Cache[Any]] = [self._own, self._vault, self._pods]

    def identify(self, namespace: str, name: str, credential_name: str, proof: str) -> Caller | None:
        """Whose stand-in URL this is."""
        if (workspace := self._judge.workspaces.get(namespace, name)) is None:
            return None
        key = Credentials(workspace, lambda secret: self._own.get(namespace, secret)).signing_key
        found = next(
            (each for each in workspace.spec.credentials or [] if each.name == credential_name), None
        )
        if key and found and signing.same(gateway.stand_in_proof(key, found.name), proof):
            return Caller(workspace, found, key)
        return None

    def is_at(self, caller: Caller, address: str | None) -> bool:
        """A URL gets into lock files and logs, and an address is reused, so neither is enough alone."""
        namespace, name = caller.workspace.metadata.namespace, caller.workspace.metadata.name
        executor = self._judge.executors.get(namespace, name)
        return executor is not None and any(
            pod.owner_uid == executor.metadata.uid and address in pod.addresses
            for pod in self._pods.grouped(namespace, name)
        )

    def permit(self, caller: Caller) -> Permit:
        workspace, credential, now = caller.workspace, caller.credential, datetime.now(UTC)
        namespace, name = workspace.metadata.namespace, workspace.metadata.name
        if not all(each.is_fresh(namespace) for each in self.caches):
            raise RefusalError(503, "unavailable", "The gateway has lost contact with Kubernetes.")
        if closure := header_grants.closure(workspace, now):
            raise RefusalError(403, "secret_forbidden", closure)
        if flaw := credential.flaw(workspace.spec.secrets):
            raise RefusalError(403, "credential_unusable", flaw)
        login = gateway.forwarding_login(namespace, name, caller.signing_key)
        if (way := self._judge.judge(login, credential.host)).outcome != "allowed":
            raise RefusalError(
                503, "unavailable", way.message or "The operator has not set the workspace up."
            )
        requests = self._judge.requests.grouped(namespace, name)
        grants = {ref: header_grants.grants_of(workspace, requests, ref, now) for ref in credential.refs}
        values = {ref: self._value(namespace, ref, is_granted=bool(each)) for ref, each in grants.items()}
        return Permit(grants, values, login, way)

    def _value(self, namespace: str, ref: str, is_granted: bool) -> str:
        name, entry = vault.parts(ref)
        stored = self._vault.get(namespace, name) or {}
        if not is_granted or entry not in stored:
            raise RefusalError(403, "secret_forbidden", header_grants.not_granted(ref))
        value = stored[entry].strip().decode(errors="replace")
        if not (SHORTEST <= len(value) <= _LONGEST and value.isascii() and value.isprintable()):
            message = f"{ref} must be one line of {SHORTEST} to {_LONGEST} printable ASCII characters."
            raise RefusalError(403, "secret_unusable", message)
        return value
