from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

from execbay_crds.quantity import Quantity


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables. The storage library reads AWS_* itself."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True)

    # None means every namespace.
    namespaces: list[str] = []
    release_namespace: str
    deployment: str
    workspace_image: str
    store_url: str
    endpoint: str | None = None
    ca_bundle_file: Path | None = None
    max_size: Quantity = "20Gi"
