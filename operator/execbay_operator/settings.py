from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """The chart sets these, as EXECBAY_* variables; lists are JSON."""

    model_config = SettingsConfigDict(env_prefix="EXECBAY_", frozen=True)

    # None means every namespace.
    namespaces: list[str] = []
    public_url: str
    image: str
    workspace_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[str] = []
    health_port: int = 8081
