"""What a workspace's network should be, and what keeps it from being so. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from execbay_crds import gateway, upstream
from execbay_crds.meta import Manifest
from execbay_crds.network import Address
from execbay_crds.reasons import Reason
from execbay_crds.workspace import State
from execbay_executor.network.clients import unproxied
from execbay_kube import kinds
from execbay_kube.credentials import Credentials
from execbay_kube.kinds import Kind
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import addresses
from execbay_operator.manifests.egress.routes import Placed, build_route, leaves_by_exit, provider_of
from execbay_operator.manifests.policy import Way, build_policy
from execbay_operator.model.actions import Action, Create, Delete, Patch
from execbay_operator.model.observed import Observed


class Obstacle(NamedTuple):
    state: State
    reason: str
    message: str


@dataclass(frozen=True)
class Network:
    seen: Observed
    settings: Settings

    @property
    def is_proxied(self) -> bool:
        return self._proxied_way is not None

    @property
    def is_fenced(self) -> bool:
        """Whether the policy is in place. No pod is made before that."""
        return self.seen.policy is not None and self.seen.policy.spec == self._policy["spec"]

    @property
    def outgoing_ip(self) -> str | None:
        if self.seen.workspace.spec.egress.fixed_ip:
            return str(self._address.public) if self._address and self._is_routed else None
        return self.settings.egress.cluster_address or None

    @property
    def proxy_url(self) -> str | None:
        metadata, key = self.seen.workspace.metadata, self._signing_key
        if not (self.is_proxied and key):
            return None
        return gateway.proxy_url(self.settings.gateway_host, metadata.namespace, metadata.name, key)

    @property
    def gateway_digest(self) -> str | None:
        """Also where the gateway is not used, so that it knows the workspace as soon as it is."""
        return gateway.digest(gateway.password(key)) if (key := self._signing_key) else None

    @property
    def forwarding_digest(self) -> str | None:
        return gateway.digest(gateway.forwarding_password(key)) if (key := self._signing_key) else None

    @property
    def variables(self) -> dict[str, str]:
        """The Workspace's own, and the stand-in URLs, which are called without a proxy."""
        spec, metadata, host = (
            self.seen.workspace.spec,
            self.seen.workspace.metadata,
            self.settings.gateway_host,
        )
        own = {variable.name: variable.value for variable in spec.env or []}
        if not (spec.credentials and (key := self._signing_key)):
            return own
        stand_ins = {
            each.env: gateway.stand_in_url(host, metadata.namespace, metadata.name, each.name, key)
            for each in spec.credentials
        }
        return own | stand_ins | dict.fromkeys(("no_proxy", "NO_PROXY"), f"{unproxied(own)},{host}")

    @property
    def obstacle(self) -> Obstacle | None:
        """Why no command may run."""
        if not self.is_fenced:
            return Obstacle("Starting", Reason.STARTING, "The NetworkPolicy is being made.")
        if (self.is_proxied or self.seen.workspace.spec.credentials) and not self._signing_key:
            return Obstacle("Starting", Reason.STARTING, "The password for the gateway is being made.")
        return self.missing_address

    @property
    def missing_address(self) -> Obstacle | None:
        seen, values, provider = self.seen, self.settings.egress, provider_of(self.settings)
        if not seen.workspace.spec.egress.fixed_ip or self.outgoing_ip:
            return None
        if seen.terms.refusal and not seen.wants_address:
            return Obstacle("Failed", *seen.terms.refusal)
        if self._address is None or provider is None:
            message = (
                f"All {len(values.addresses)} fixed addresses are in use. Add one to egress.addresses in the "
                "chart's values, or turn spec.egress.fixedIP off here or in another workspace."
            )
            return Obstacle("Failed", Reason.NO_ADDRESS_LEFT, message)
        name = f"{provider.kind.name} execbay-{self._address.slug}"
        if not seen.routes:
            return Obstacle(
                "Failed",
                Reason.PROVIDER_MISSING,
                f"The {name} can't be made. Is {values.provider} installed?",
            )
        message = f"The {name} does not report {self._address.source} on a node yet."
        return Obstacle("Starting", Reason.WAITING_FOR_ADDRESS, message)

    def fence(self) -> Iterator[Action]:
        yield from _converge(kinds.POLICY, self.seen.policy, self._policy)

    def route(self) -> Iterator[Action]:
        if provider := provider_of(self.settings):
            yield from (
                Delete(provider.kind, each.metadata)
                for each in self.seen.routes
                if each is not self._found_route
            )
            if self._route:
                yield from _converge(provider.kind, self._found_route, self._route)

    @property
    def _proxied_way(self) -> Way | None:
        spec = self.seen.workspace.spec
        egress = spec.egress
        if egress.allow is not None or (egress.fixed_ip and leaves_by_exit(spec, self.settings)):
            return "gateway"
        return "upstream" if upstream.name_for(egress, self.settings.upstream_proxies) else None

    @cached_property
    def _address(self) -> Address | None:
        return addresses.held(self.seen, self.settings.egress)

    @cached_property
    def _policy(self) -> Manifest:
        way: Way = self._proxied_way or ("none" if self.missing_address else "direct")
        return build_policy(self.seen.workspace, way, self.settings)

    @cached_property
    def _route(self) -> Manifest | None:
        provider, address = provider_of(self.settings), self._address
        return (
            build_route(self.seen.workspace, address, provider, self.settings)
            if provider and address
            else None
        )

    @property
    def _found_route(self) -> Placed | None:
        if self._route is None:
            return None
        name, labels = self._route["metadata"]["name"], self._route["metadata"]["labels"].items()
        named = (each for each in self.seen.routes if each.metadata.name == name)
        return next((each for each in named if labels <= each.metadata.labels.items()), None)

    @property
    def _is_routed(self) -> bool:
        provider, found = provider_of(self.settings), self._found_route
        if not (provider and self._route and self._address):
            return provider is None
        return bool(
            found and found.spec == self._route["spec"] and provider.reports(self._address, found.status)
        )

    @property
    def _signing_key(self) -> str | None:
        return Credentials(self.seen.workspace, self.seen.stored.get).signing_key


def _converge(kind: Kind, found: Placed | None, wanted: Manifest) -> Iterator[Action]:
    if found is None:
        yield Create(kind, wanted)
    elif found.spec != wanted["spec"]:
        yield Patch(kind, found.metadata, {"spec": _replacing(found.spec, wanted["spec"])})


def _replacing(old: object, new: object) -> object:
    """The merge patch that turns one value into another."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {name: _replacing(old.get(name), new.get(name)) for name in {**old, **new}}
