"""A workspace's `credentials`, as its agent may know them: with no header and no token."""

from datetime import datetime

from execbay_api.core.fields import ReplyBody, Time
from execbay_crds import header_grants
from execbay_crds.access import AccessRequest
from execbay_crds.credential import Credential, Method
from execbay_crds.records import Records
from execbay_crds.workspace import Workspace


class AllowedCalls(ReplyBody):
    methods: list[Method] | None
    """Null for all."""
    path: str


class HeaderUse(ReplyBody):
    ref: str
    uses_left: int | None
    """Of all the workspace's keys together; null if they are not counted."""
    expires_at: Time | None
    """When the owner's approval ends; null for a grant in the Workspace."""


class CredentialUse(ReplyBody):
    name: str
    url: str
    """The real server."""
    env: str
    """The variable in which commands find the URL to call in its place."""
    allow: list[AllowedCalls] | None
    """Null if every call may pass."""
    secrets: list[HeaderUse]
    problem: str | None
    """Why it can't be used now."""


def is_counted(workspace: Workspace) -> bool:
    refs = {ref for each in workspace.spec.credentials or [] for ref in each.refs}
    return any(
        each.max_uses is not None and each.ref in refs for key in workspace.spec.keys for each in key.secrets
    )


def describe(
    credential: Credential,
    workspace: Workspace,
    requests: list[AccessRequest],
    stored: set[str],
    records: Records,
    now: datetime,
) -> CredentialUse:
    """`stored` has the references that a Secret holds."""
    problem = header_grants.closure(workspace, now) or credential.flaw(workspace.spec.secrets)
    secrets = []
    for ref in credential.refs:
        grants = header_grants.grants_of(workspace, requests, ref, now)
        counts = [each.uses_left(ref, records) for each in grants]
        left = None if None in counts else sum(filter(None, counts))
        secrets.append(
            HeaderUse(ref=ref, uses_left=left, expires_at=grants[0].expires_at if grants else None)
        )
        if not grants or ref not in stored:
            problem = problem or header_grants.not_granted(ref)
        elif left == 0:
            problem = problem or header_grants.used_up(ref)
    rules = credential.allow
    return CredentialUse(
        name=credential.name,
        url=credential.url,
        env=credential.env,
        allow=None if rules is None else [AllowedCalls(**each.model_dump()) for each in rules],
        secrets=secrets,
        problem=problem,
    )
