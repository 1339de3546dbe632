from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from execbay_api.core.job_error import JobError
from execbay_crds import public_keys
from execbay_crds.records import PINS, Pin, Records
from execbay_crds.target import Hop
from execbay_crds.workspace import Workspace
from execbay_kube import records
from execbay_kube.cluster import Cluster


@dataclass
class Pins:
    """Read live for each job, so a pin that was just made or forgotten counts on every replica."""

    cluster: Cluster
    workspace: Workspace
    known: Records

    @classmethod
    async def load(cls, cluster: Cluster, workspace: Workspace) -> Self:
        return cls(cluster, workspace, await records.read(cluster, workspace))

    def expected(self, hop: Hop) -> str | None:
        if hop.host_key:
            if (given := public_keys.find(hop.host_key)) is None:
                raise JobError("host_key_unusable", f"The hostKey of {hop.endpoint} is cut short.")
            return given
        pin = self.known.pins.get(hop.endpoint)
        return pin.key if pin else None

    async def remember(self, hop: Hop, key: str) -> None:
        """Of two first contacts at once, one makes the pin, and the other is held to it."""

        def pinned(before: Records) -> Records:
            if hop.endpoint in before.pins:
                return before
            if len(before.pins) >= PINS:
                raise JobError("too_many_pins", f"{PINS} host keys are pinned. The owner must forget one.")
            pin = Pin(key=key, pinned_at=datetime.now(UTC).replace(microsecond=0))
            return before.model_copy(update={"pins": before.pins | {hop.endpoint: pin}})

        if self.expected(hop) is None:
            self.known = await records.change(self.cluster, self.workspace, pinned)
        if self.expected(hop) != key:
            raise self.mismatch(hop, key)

    def mismatch(self, hop: Hop, key: str) -> JobError:
        remedy = (
            "the owner corrects the target's hostKey"
            if hop.host_key
            else f"the owner runs: execbay pins forget {self.workspace.metadata.name} {hop.endpoint}"
        )
        expected, offered = (public_keys.fingerprint(each) for each in (self.expected(hop) or key, key))
        return JobError(
            "host_key_changed",
            f"{hop.endpoint} has the host key {offered}, and not {expected}. Nothing was sent to it. "
            f"If the change is intended, {remedy}",
        )
