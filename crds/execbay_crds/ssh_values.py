"""The chart's `ssh` values, which the operator and the API share."""

from typing import Annotated, Literal

from pydantic import Field

from execbay_crds.meta import Model

HOST_KEY_ENTRY = "ssh_host_ed25519_key"

_FIRST_INNER_PORT = 10000


class PortRange(Model):
    first: int = 41000
    last: int = 48999


class ServiceValues(Model):
    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    annotations: dict[str, str] = {}
    external_ips: Annotated[list[str], Field(alias="externalIPs")] = []
    load_balancer_source_ranges: list[str] = []


class SSHValues(Model):
    enabled: bool = True
    # Of the Service, and of the Secret with the host key, in the release's namespace.
    name: str = "execbay-ssh"
    public_host: str = ""
    one_port: bool = False
    port_range: PortRange = PortRange()
    service: ServiceValues = ServiceValues()

    @property
    def shared_port(self) -> int:
        """Where the user name picks the workspace. It is always open: a Service must have a port."""
        return self.port_range.first

    @property
    def drawn_ports(self) -> range:
        is_used = self.enabled and not self.one_port
        return range(self.shared_port + 1, self.port_range.last + 1) if is_used else range(0)

    def inner_port(self, port: int) -> int:
        """Where the gateway listens: below the ports that the pod's own outgoing connections may take."""
        return _FIRST_INNER_PORT + port - self.shared_port
