import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from execbay_crds.duration import Duration
from execbay_crds.network import EgressValues, NetworkValues
from execbay_crds.plans import Catalogue
from execbay_crds.ssh_values import SSHValues
from execbay_crds.upstream import UpstreamProxy
from execbay_operator.core.pod_values import PodValues
from execbay_operator.core.sandbox_values import SandboxValues


def _nameservers() -> list[str]:
    """The kubelet gives every pod the same ones, so ours are also the workspaces'."""
    return re.findall(r"^nameserver\s+([0-9a-fA-F.:]+)", Path("/etc/resolv.conf").read_text(), re.MULTILINE)


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables; lists are JSON."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True, hide_input_in_errors=True)

    # None means every namespace.
    namespaces: list[str] = []
    public_url: str
    has_e2b: bool = True
    image: str
    workspace_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[str] = []
    catalogue: Catalogue
    accounts_required_in: list[str] = []
    files_idle_timeout: Duration = "2m"
    starts_at_once: int = 16
    webhook_url: SecretStr = SecretStr("")
    sandbox: SandboxValues = SandboxValues()
    ssh: SSHValues = SSHValues()
    workspace_pods: PodValues = PodValues()
    upstream_proxies: dict[str, UpstreamProxy] = {}
    ca_bundle_file: Path | None = None
    # This pod's own.
    deployment: str = "execbay-operator"
    health_port: int = 8081

    network: NetworkValues = NetworkValues()
    egress: EgressValues = EgressValues()
    release_namespace: str
    # What the release's pods have in common.
    release_labels: dict[str, str]
    # The name of the gateway's Service, which becomes its address as the operator starts.
    gateway_host: str
    nameservers: list[str] = Field(default_factory=_nameservers)
    # Where a workspace's probe finds this pod. Kubernetes joins the addresses with commas.
    pod_ips: Annotated[list[str], NoDecode, BeforeValidator(lambda text: text.split(","))]
    probe_port: int = 8082
