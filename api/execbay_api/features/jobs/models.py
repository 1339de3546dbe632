import contextlib
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import Lowered, NoNul, ReplyBody, RequestBody, Time
from execbay_api.features.commands.models import Argument, FitsLinux, Variables
from execbay_crds import vault
from execbay_crds.job import OUTPUT_BYTES, ExecutorJob

WAIT_SECONDS = 120
RUN_SECONDS = 300
SSH_SECONDS = 3600

Wait = Annotated[float, Field(ge=0, le=WAIT_SECONDS)]
Offset = Annotated[int, Field(ge=0, le=OUTPUT_BYTES)]
Script = Annotated[str, Field(min_length=1), NoNul, FitsLinux]


class RunRequest(RequestBody):
    """Send exactly one of `command` and `argv`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"command": "python -V", "wait": 120}]})

    command: Script | None = None
    """A script for `sh -c`."""
    argv: Annotated[list[Argument], Field(min_length=1, max_length=4096)] | None = None
    """A program and its arguments, run with no shell."""
    env: Variables = {}
    """A value such as `vault://service/key` becomes that secret, or for a File its path."""
    network: bool = True
    """With false, the jail has no network at all."""
    workspace: bool = True
    """With false, /work is empty and is thrown away, so the run leaves nothing."""
    timeout: Annotated[float, Field(gt=0, le=RUN_SECONDS)] = RUN_SECONDS
    """Seconds after which the command is killed."""
    wait: Wait = 0
    """Seconds for which this call waits for the result."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.command is None) == (self.argv is None):
            raise ValueError("send exactly one of command and argv")
        if sum(len(each.encode()) for each in self.argv or []) > 512 * 1024:
            raise ValueError("argv is over 512 KiB")
        for name, ref in self.references.items():
            if not vault.is_reference(ref):
                raise ValueError(f"env.{name[:80]} must be exactly a reference, as vault://service/key")
        return self

    @property
    def references(self) -> dict[str, str]:
        return {
            name: value.strip()
            for name, value in self.env.items()
            if value.strip().lower().startswith((vault.SCHEME, "vault-agent://"))
        }


class SSHRunRequest(RequestBody):
    """Send exactly one of `host_ref` and `target_id`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"host_ref": "web1", "command": "uptime", "wait": 120}]}
    )

    host_ref: Annotated[str, Field(min_length=1, max_length=253)] | None = None
    """A target's `ref`."""
    target_id: Annotated[str, Field(min_length=1, max_length=253)] | None = None
    """A target's `id`."""
    command: Script
    """For the account's shell on the server. It gets no terminal."""
    stdin_path: Annotated[str, Field(min_length=1)] | None = None
    """A file under /workspace, streamed to the command as its input. It needs the permission `files`."""
    timeout: Annotated[float, Field(gt=0, le=SSH_SECONDS)] = RUN_SECONDS
    """Seconds after which the command is given up, counted from the login."""
    wait: Wait = 0
    """Seconds for which this call waits for the result."""

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if (self.host_ref is None) == (self.target_id is None):
            raise ValueError("send exactly one of host_ref and target_id")
        return self


class JobSummary(ReplyBody):
    job_id: str
    status: Annotated[Literal["queued", "running", "done", "failed"], Lowered]
    """`done`: the command ran to its end, whatever its exit code. `failed`: see `error`."""
    command: str
    """Its first 200 characters, with secrets masked."""
    exit_code: int | None
    error: str | None
    message: str | None
    """`error`, in words."""
    host_ref: str | None
    created_at: Time | None
    started_at: Time | None
    ended_at: Time | None

    @classmethod
    def of(cls, job: ExecutorJob) -> Self:
        return cls(**_summary(job))


class Job(JobSummary):
    output: str
    """The first 64 KiB of stdout and stderr, with secrets masked. Without `offset` it comes at the end."""
    next_offset: int
    """The `offset` from which to read on."""
    truncated: bool

    @classmethod
    def of(cls, job: ExecutorJob, offset: int | None = None) -> Self:
        status = job.status
        known = status.output.encode() if status.finished or offset is not None else b""
        with contextlib.suppress(UnicodeDecodeError):
            if (start := offset or 0) <= len(known):
                output = known[start:].decode()
                return cls(**_summary(job), output=output, next_offset=len(known), truncated=status.truncated)
        message = f"offset: {offset} is inside a character, or past the {len(known)} bytes shown so far."
        raise ApiError(Code.INVALID_REQUEST, f"{message} Send 0, or a reply's next_offset.")


class JobList(ReplyBody):
    jobs: list[JobSummary]
    """The newest first."""


def _summary(job: ExecutorJob) -> dict[str, Any]:
    return {
        "job_id": job.metadata.name,
        "status": job.status.state,
        "command": job.spec.command,
        "host_ref": job.spec.host_ref,
        "created_at": job.metadata.creation_timestamp,
        **job.status.model_dump(include={"exit_code", "error", "message", "started_at", "ended_at"}),
    }
