"""Whether a request may pass. Squid asks each time, so a change needs no reload, and nothing from a
Workspace ever enters Squid's configuration."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Protocol, TypeVar

from execbay_crds import gateway, signing, upstream
from execbay_crds.access import AccessRequest, granted_hosts
from execbay_crds.egress import admits
from execbay_crds.executor import Executor
from execbay_crds.workspace import Workspace
from execbay_gateway.settings import Settings

T = TypeVar("T", covariant=True)


class Objects(Protocol[T]):
    def get(self, namespace: str, name: str) -> T | None: ...

    def is_fresh(self, namespace: str) -> bool: ...


class Requests(Protocol):
    def grouped(self, namespace: str, group: str) -> list[AccessRequest]: ...

    def is_fresh(self, namespace: str) -> bool: ...


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["allowed", "stranger", "unlisted", "unavailable"]
    message: str = ""
    namespace: str = ""
    workspace: str = ""
    # The fixed address that the request must leave from.
    address: str = ""
    # The name of the upstream proxy that it must go through.
    upstream: str = ""


@dataclass
class Judge:
    workspaces: Objects[Workspace]
    executors: Objects[Executor]
    # Grouped by their workspace's name.
    requests: Requests
    settings: Settings

    def judge(self, authorization: str, host: str) -> Verdict:
        namespace, name, password = _credentials(authorization)
        workspace, executor = self.workspaces.get(namespace, name), self.executors.get(namespace, name)
        if not (workspace and executor and executor.metadata.controller_uid == workspace.metadata.uid):
            return Verdict("stranger")
        digest = gateway.digest(password)
        is_forwarded = signing.same(executor.status.forwarding_digest or "", digest)
        if not (is_forwarded or signing.same(executor.status.gateway_digest or "", digest)):
            return Verdict("stranger")
        if not all(each.is_fresh(namespace) for each in (self.workspaces, self.executors, self.requests)):
            return Verdict("unavailable", "The gateway has lost contact with Kubernetes.", namespace, name)
        if not workspace.is_accepted("egress"):
            message = "The workspace's spec.egress has changed, and the operator has not accepted it."
            return Verdict("unavailable", message, namespace, name)
        if is_forwarded:
            hosts = [each.host for each in workspace.spec.credentials or []]
            if not (workspace.is_accepted("credentials") and any(admits(each, host) for each in hosts)):
                return Verdict("unlisted", f"{host} is the host of no credential.", namespace, name)
        elif (refusal := workspace.spec.egress.refusal(host)) and not self._is_granted(workspace, host):
            return Verdict("unlisted", refusal, namespace, name)
        address = self.address_of(namespace, name)
        if workspace.spec.egress.fixed_ip and not address:
            return Verdict(
                "unavailable", "The workspace does not have its fixed address yet.", namespace, name
            )
        if self.settings.exit_for not in (None, address):
            return Verdict("unavailable", "This address belongs to another workspace.", namespace, name)
        proxies = self.settings.upstream_proxies
        if refusal := upstream.refusal(workspace.spec.egress, proxies):
            return Verdict("unavailable", refusal, namespace, name)
        chosen = upstream.name_for(workspace.spec.egress, proxies)
        through = chosen if chosen and proxies[chosen].carries(host) else ""
        return Verdict("allowed", "", namespace, name, address, through)

    def address_of(self, namespace: str, name: str) -> str:
        workspace, executor = self.workspaces.get(namespace, name), self.executors.get(namespace, name)
        if not (workspace and executor and workspace.spec.egress.fixed_ip):
            return ""
        address = self.settings.egress.find(executor.status.outgoing_ip)
        return str(address.public) if address else ""

    def _is_granted(self, workspace: Workspace, host: str) -> bool:
        metadata = workspace.metadata
        requests = self.requests.grouped(metadata.namespace, metadata.name)
        return any(admits(entry, host) for entry in granted_hosts(requests, metadata.uid, datetime.now(UTC)))


def _credentials(authorization: str) -> tuple[str, str, str]:
    scheme, _, encoded = authorization.partition(" ")
    try:
        text = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        text = ""
    user, _, password = text.partition(":")
    namespace, _, name = user.partition(".")
    return namespace, name, password
