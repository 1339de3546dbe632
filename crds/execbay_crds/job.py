from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, Column, Label, Manifest, Model, Resource

JobState = Literal["Queued", "Running", "Done", "Failed"]

OUTPUT_BYTES = 64 * 1024
TITLE_CHARACTERS = 200
TEXT_CHARACTERS = 64 * 1024

# With these, any API replica asks the one that runs a job to end it, or to write its output as it comes.
CANCEL_ANNOTATION = f"{GROUP}/cancel"
FOLLOWED_ANNOTATION = f"{GROUP}/followed"


class ExecutorJobSpec(Model):
    workspace: Label
    """A Workspace in the same namespace."""
    command: Annotated[str, Field(max_length=TITLE_CHARACTERS)]
    """How the command starts. This is a record: nothing is ever run from it."""
    text: Annotated[str, Field(max_length=TEXT_CHARACTERS)] | None = None
    """The whole of a longer command, with secrets masked, for the owner's console. `…` marks a cut."""
    host_ref: str | None = None
    """The SSH target; absent for a jail."""
    fingerprint: str | None = None
    """Tells a retry from another request with the same Idempotency-Key."""
    requester: Issuer
    """The credential that asked."""


class Failure(Model):
    """A patch that ends a job from outside, and keeps the output that it has written so far."""

    state: Literal["Failed"] = "Failed"
    error: str
    message: str
    ended_at: AwareDatetime


class ExecutorJobStatus(Model):
    state: JobState = "Queued"
    """`Done`: the command ran to its end, whatever its exit code. `Failed`: see `error`."""
    exit_code: int | None = None
    """The command's."""
    output: str = ""
    """The first 64 KiB of stdout and stderr, with secrets masked."""
    truncated: bool = False
    """Whether there was more."""
    error: str | None = None
    """Why it failed, as a code."""
    message: str | None = None
    """`error`, in words."""
    started_at: AwareDatetime | None = None
    """When its turn came."""
    ended_at: AwareDatetime | None = None
    """When it was done, or failed."""
    lease_until: AwareDatetime | None = None
    """The API replica that runs it keeps moving this on. Once it has passed, that replica has vanished."""

    @property
    def finished(self) -> bool:
        return self.state in ("Done", "Failed")

    def is_abandoned(self, now: datetime) -> bool:
        return not self.finished and (self.lease_until is None or self.lease_until <= now)

    def given_up(self, now: datetime) -> Failure:
        return Failure(
            error="outcome_unknown",
            message="The API replica that ran this job has gone. Check its effects before you run it again.",
            ended_at=now,
        )


class ExecutorJob(Resource):
    """The record of one command in the jail or on an SSH target. The API makes it."""

    plural: ClassVar = "executorjobs"
    short_names: ClassVar = ["xj"]
    # With no subresource a job is made together with its first status, in one write.
    subresources: ClassVar = {}
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Host", ".spec.hostRef"),
        Column("State", ".status.state"),
        Column("Exit code", ".status.exitCode", "integer"),
        Column("Error", ".status.error"),
    ]

    spec: ExecutorJobSpec
    """What was asked for."""
    status: ExecutorJobStatus = ExecutorJobStatus()
    """How far it has come."""

    @classmethod
    def without_output(cls, manifest: Manifest) -> "ExecutorJob":
        """For caches, whose size must not grow with what jobs print."""
        spec, status = {**manifest["spec"], "text": None}, {**manifest.get("status", {}), "output": ""}
        return cls.model_validate({**manifest, "spec": spec, "status": status})
