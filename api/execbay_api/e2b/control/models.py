"""The bodies of the control routes. An option that we can't honour is refused by its name."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from execbay_api.core.fields import RequestBody
from execbay_api.features.workspaces.models import Allow, Variables

DEFAULT_SECONDS = 300
# Every replica and the operator keep each Workspace in memory.
METADATA_BYTES = 32 * 1024
PAGE = 100
_FORKS = 20
# A time-out and a retention together must fit a `ttl`.
_LONGEST_SECONDS = 4 * 10**7


def _refused(why: str, when: object = ...) -> AfterValidator:
    """Without `when`, for any value but an empty one."""

    def check(value: object) -> object:
        if bool(value) if when is ... else value is when:
            raise ValueError(why)
        return value

    return AfterValidator(check)


def _metadata_fits(metadata: dict[str, str]) -> dict[str, str]:
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > METADATA_BYTES:
        raise ValueError(f"may have {METADATA_BYTES // 1024} KiB, as JSON")
    return metadata


KeepsMemory = Annotated[bool, _refused("execbay keeps files and not memory: use the mode filesystem", True)]
Seconds = Annotated[int, Field(ge=1, le=_LONGEST_SECONDS)]
Size = Annotated[int, Field(ge=1, le=2**24)]


class Body(RequestBody):
    model_config = ConfigDict(alias_generator=to_camel)


class Egress(Body):
    allow_out: Allow | None = None
    deny_out: Annotated[list[str], Field(max_length=256)] | None = None
    rules: Annotated[Any, _refused("headers are added only by the template's credentials")] = None
    egress_proxy: Annotated[Any, _refused("only the template can name a proxy")] = None
    dns_servers: Annotated[Any, _refused("the cluster's DNS can't be replaced")] = None


class Network(Egress):
    allow_public_traffic: bool | None = None
    mask_request_host: (
        Annotated[str, Field(max_length=255, pattern=r"^[-A-Za-z0-9._]+(:([0-9]{1,5}|\$\{PORT\}))?$")] | None
    ) = None
    expose_localhost_ports: Annotated[bool | None, _refused("a preview always reaches loopback", False)] = (
        None
    )
    https_ports: Annotated[Any, _refused("a preview's server must speak plain HTTP")] = None


class NetworkUpdate(Egress):
    allow_internet_access: Annotated[bool | None, Field(alias="allow_internet_access")] = None


class AutoResume(Body):
    enabled: bool = False


class NewSandbox(Body):
    template_id: Annotated[str, Field(alias="templateID", min_length=1, max_length=253)]
    timeout: Seconds | None = None
    cpu_count: Size | None = None
    memory_mb: Annotated[Size | None, Field(alias="memoryMB")] = None
    metadata: Annotated[dict[str, str], AfterValidator(_metadata_fits)] = {}
    env_vars: Variables = {}
    auto_pause: bool = False
    # Some releases ask for memory by default, here and in a pause, so that can't be refused.
    auto_pause_memory: bool | None = None
    auto_resume: AutoResume | None = None
    paused_retention_seconds: Seconds | None = None
    allow_internet_access: Annotated[bool | None, Field(alias="allow_internet_access")] = None
    network: Network | None = None
    # Every sandbox wants its token, and an SDK sends it either way.
    secure: bool = True
    mcp: Annotated[Any, _refused("execbay has no MCP gateway in a sandbox")] = None
    iam: Annotated[Any, _refused("execbay issues no workload identity: use the template's credentials")] = (
        None
    )
    volume_mounts: Annotated[Any, _refused("only the template can mount a volume")] = None


class Connection(Body):
    timeout: Seconds | None = None
    memory: KeepsMemory | None = None
    cpu_count: Annotated[Any, _refused("a sandbox keeps the size that it was made with")] = None
    memory_mb: Annotated[
        Any, Field(alias="memoryMB"), _refused("a sandbox keeps the size that it was made with")
    ] = None


class Timeout(Body):
    timeout: Annotated[int, Field(ge=0, le=_LONGEST_SECONDS)]


class Retention(Body):
    paused_retention_seconds: Seconds | None


class Pause(Body):
    memory: bool | None = None
    # It guards an image of the memory, and none is made.
    require_healthy_guest: bool = False


class NewSnapshot(Body):
    name: Annotated[str, Field(max_length=128, pattern=r"^[A-Za-z0-9][-A-Za-z0-9._:/]*$")] | None = None
    memory: KeepsMemory | None = None


class Fork(Body):
    timeout: Seconds | None = None
    count: Annotated[int, Field(ge=1, le=_FORKS)] = 1


class Page(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    limit: Annotated[int, Field(ge=1, le=PAGE)] = PAGE
    next_token: Annotated[str, Field(max_length=320)] | None = None


class SandboxQuery(Page):
    metadata: str = ""
    state: list[str] = []
    started_after: AwareDatetime | None = None
    template: str | None = None
    order: Literal["asc", "desc"] = "desc"


class SnapshotQuery(Page):
    sandbox_id: Annotated[str | None, Field(alias="sandboxID")] = None
    name: str | None = None


class Span(BaseModel):
    start: int = 0
    end: int = 2**63
