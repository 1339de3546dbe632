from pathlib import Path

from pydantic import IPvAnyAddress
from pydantic_settings import BaseSettings, SettingsConfigDict

from execbay_crds import gateway
from execbay_crds.network import Address, EgressValues, NetworkValues
from execbay_crds.upstream import UpstreamProxy


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables; lists and objects are JSON."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True)

    # None means every namespace.
    namespaces: list[str] = []
    network: NetworkValues = NetworkValues()
    egress: EgressValues = EgressValues()
    # An exit has none: it goes out from its own address.
    upstream_proxies: dict[str, UpstreamProxy] = {}
    # The chart's caBundle, for the hosts of credentials.
    ca_bundle_file: Path | None = None
    # The Service of each address's exit, with {} for the address's slug.
    exit_host: str
    # In an exit, the public address that it serves.
    exit_for: str | None = None
    pod_ip: IPvAnyAddress
    node_ip: IPvAnyAddress
    port: int = gateway.PORT

    @property
    def exit(self) -> Address | None:
        return self.egress.find(self.exit_for)

    @property
    def binds(self) -> bool:
        """Whether Squid picks the source address. With another provider, the cluster's network does."""
        return self.exit is not None and self.egress.provider == "gateway"
