"""On whose grant a Header is used. All commands share one pod, so any key's grant serves them all. Pure."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from execbay_crds.access import AccessRequest
from execbay_crds.records import Records
from execbay_crds.workspace import Workspace

# The fields of a Workspace's spec that decide where a token goes.
_RELIED_ON = ("credentials", "secrets", "keys", "ca_bundle", "egress")


class Grant(NamedTuple):
    holder: str
    max_uses: int | None
    # When the owner's approval ends.
    expires_at: datetime | None

    def uses_left(self, ref: str, records: Records) -> int | None:
        return None if self.max_uses is None else max(0, self.max_uses - records.used(self.holder, ref))


def closure(workspace: Workspace, now: datetime) -> str | None:
    """Why none of the workspace's credentials works."""
    if workspace.metadata.deletion_timestamp or workspace.expired(now):
        return "The workspace has ended."
    if not workspace.is_accepted(*_RELIED_ON):
        return "The Workspace was edited, and no credential works until the operator has accepted that."
    return None


def grants_of(
    workspace: Workspace, requests: Iterable[AccessRequest], ref: str, now: datetime
) -> list[Grant]:
    """One that has no count, or else all the counted ones, in the order in which they are spent."""
    declared = [
        Grant(key.holder, each.max_uses, None)
        for key in workspace.spec.keys
        if not key.expired(now)
        for each in key.secrets
        if each.ref == ref
    ]
    approved = [
        Grant(each.spec.requester.name, None, each.ends_at)
        for each in requests
        if each.spec.ref == ref
        and each.metadata.controller_uid in (None, workspace.metadata.uid)
        and each.grants(now)
        # Only the operator's word tells whether the key that asked still lives.
        and each.status.state == "Approved"
    ]
    return [each for each in (*declared, *approved) if each.max_uses is None][:1] or declared


def not_granted(ref: str) -> str:
    return (
        f"{ref} can't be used. That needs a Secret with the label execbay.dev/vault that holds it, and a "
        "secrets.use grant, which you can ask for."
    )


def used_up(ref: str) -> str:
    return f"{ref} has no uses left. Ask for secrets.use."
