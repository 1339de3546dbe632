"""What one workspace takes of its account, and whether there is room for another. Pure."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from execbay_crds.account import Account
from execbay_crds.quantity import amount, in_binary_units
from execbay_crds.workspace import Sizes, Workspace


class Share(NamedTuple):
    storage_bytes: int
    is_running: bool


@dataclass(frozen=True, slots=True)
class Holding:
    """A Workspace, reduced to what is counted."""

    namespace: str
    name: str
    uid: str
    # The one that it names, and the one that has admitted it.
    account: str | None
    admitted_to: str | None
    labels: dict[str, str]
    cpu: float
    memory_bytes: int
    storage_bytes: int
    has_volume: bool
    created_at: datetime | None
    running_since: datetime | None
    is_on: bool

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        metadata, status = workspace.metadata, workspace.status
        sizes, running = status.limits or Sizes.of(workspace.spec), status.condition("Running")
        return cls(
            namespace=metadata.namespace,
            name=metadata.name,
            uid=metadata.uid,
            account=workspace.spec.account,
            admitted_to=status.account,
            labels=workspace.spec.labels or {},
            cpu=float(amount(sizes.cpu)),
            memory_bytes=int(amount(sizes.memory)),
            storage_bytes=int(amount(sizes.storage)),
            has_volume=status.volume_claim_name is not None,
            created_at=metadata.creation_timestamp,
            running_since=running.last_transition_time if running and running.status == "True" else None,
            is_on=status.state in ("Starting", "Running"),
        )


def lack_of_room(account: Account, others: Collection[Share], wanted: Share) -> str | None:
    limits, name = account.spec.limits, account.metadata.name
    if len(others) >= limits.workspaces:
        return f"The account {name} has as many workspaces as it may have: {limits.workspaces}. Delete one."
    if lack := lack_of_storage(account, others, wanted):
        return lack
    return too_many_running(account, sum(each.is_running for each in others)) if wanted.is_running else None


def lack_of_storage(account: Account, others: Collection[Share], wanted: Share) -> str | None:
    most, used = account.spec.limits.storage, sum(each.storage_bytes for each in others)
    if most is None or used + wanted.storage_bytes <= amount(most):
        return None
    return (
        f"The account {account.metadata.name} has {in_binary_units(used)} of its {most} of storage in use, "
        f"and this workspace needs {in_binary_units(wanted.storage_bytes)}. Delete one."
    )


def too_many_running(account: Account, others: int) -> str | None:
    most = account.spec.limits.running
    if most is None or others < most:
        return None
    return (
        f"The account {account.metadata.name} has reached its limit of running workspaces, {most}. Stop one."
    )
