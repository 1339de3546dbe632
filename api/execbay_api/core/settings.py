from pathlib import Path
from typing import Annotated

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from execbay_crds.duration import Duration
from execbay_crds.meta import Model
from execbay_crds.network import GivenRange
from execbay_crds.plans import Catalogue
from execbay_crds.ssh_values import SSHValues
from execbay_crds.upstream import UpstreamProxy


class SignInValues(Model):
    # Empty where there is no identity provider.
    issuer: str = ""
    client_id: Annotated[str, Field(alias="clientID")] = ""
    # Empty for a public client.
    secret_name: str = ""
    scopes: list[str] = []
    groups_claim: str = "groups"


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables; lists are JSON."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True)

    # None means every namespace.
    namespaces: list[str] = []
    public_url: str
    trusted_proxies: list[GivenRange] = []
    request_lifetime: Duration = "1h"
    release_namespace: str
    ssh: SSHValues = SSHValues()
    calls_per_second: int = 500
    open_calls: int = 256
    start_wait_seconds: int = 60
    has_snapshots: bool = True
    has_e2b: bool = True
    mcp_origins: list[str] = []
    oauth_client_hosts: list[str] = []
    audit_command_text: bool = False
    # Empty where ports get no URL.
    previews_domain: str = ""
    sign_in: SignInValues = SignInValues()
    # These two lead to the identity provider.
    upstream_proxies: dict[str, UpstreamProxy] = {}
    ca_bundle_file: Path | None = None
    http_port: int = 8080
    # The SSH server is given none.
    catalogue: Catalogue = Catalogue(plans={}, default_plan="")
