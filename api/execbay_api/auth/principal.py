from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds.account import MemberRole
from execbay_crds.workspace import Permission, Workspace

# A principal's own permissions in a workspace; None where it may not enter.
Reach = Callable[[Workspace], Collection[Permission] | None]

UNKNOWN_KEY = "This key opens no workspace here: it is mistyped, revoked, or another workspace's."


@dataclass(frozen=True)
class Principal:
    """Who a credential proves its holder to be, whichever workspace the call is for."""

    # For people, such as `key:agent`.
    name: str
    # Owns commands, links and jobs. It changes whenever the credential does, and reveals nothing of it.
    identity: str
    # The workspace that a call is for when its URL names none.
    home: WorkspaceRef | None
    permissions_in: Reach
    # The principal as of now. It raises if the credential has died.
    current: Callable[[], "Principal"]
    expires_at: datetime | None = None
    takes_grants: bool = True
    # The account whose key it is, or whose member.
    account: AccountRef | None = None
    # Only people have one. Nothing that an agent may hold does.
    role: MemberRole | None = None
    # The id of the browser's session, if one carries it.
    session: str | None = None

    def require_owner(self) -> None:
        if self.role == "Viewer":
            raise ApiError(Code.FORBIDDEN, "You are a Viewer of this account, and only an Owner may do this.")
        if self.role != "Owner":
            raise ApiError(Code.FORBIDDEN, f"Only an owner may do this, and {self.name} is none.")


def only_in(own: Workspace, permissions: Collection[Permission]) -> Reach:
    """By UID, so that a workspace which is made again under its old name is another."""
    return lambda workspace: permissions if workspace.metadata.uid == own.metadata.uid else None


def unauthorized(message: str) -> ApiError:
    return ApiError(Code.UNAUTHORIZED, message)
