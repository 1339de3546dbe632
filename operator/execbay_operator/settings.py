from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from execbay_crds.duration import Duration
from execbay_crds.plans import Catalogue


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables; lists are JSON."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True, hide_input_in_errors=True)

    # None means every namespace.
    namespaces: list[str] = []
    public_url: str
    image: str
    workspace_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[str] = []
    catalogue: Catalogue
    files_idle_timeout: Duration = "2m"
    webhook_url: SecretStr = SecretStr("")
    health_port: int = 8081
