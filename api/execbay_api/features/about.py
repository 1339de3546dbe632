"""What a caller can ask about itself."""

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.fields import ReplyBody, StateWord, Time
from execbay_api.core.limits import BODY_BYTES
from execbay_api.features.access.models import Asked
from execbay_api.features.commands.models import EXEC_WAIT_SECONDS, READ_WAIT_SECONDS, TIMEOUT_SECONDS
from execbay_api.features.equipment import Equipment, equipment_of
from execbay_api.features.vault.credentials import CredentialUse
from execbay_api.features.vault.service import SecretUse, Vault
from execbay_crds.access import granted_hosts
from execbay_crds.quantity import amount
from execbay_crds.workspace import Permission, Sizes, base_url
from execbay_executor.protocol import limits


class Limits(ReplyBody):
    cpu: float
    """In cores."""
    memory_bytes: int
    storage_bytes: int
    max_processes: int
    running_commands: int = limits.RUNNING_COMMANDS
    session_records: int = limits.RECORDS
    page_bytes: int = limits.PAGE_BYTES
    retained_output_bytes: int = limits.RING_BYTES
    body_bytes: int = BODY_BYTES
    exec_wait_seconds: int = EXEC_WAIT_SECONDS
    read_wait_seconds: int = READ_WAIT_SECONDS
    default_timeout_seconds: int = TIMEOUT_SECONDS


class Me(Equipment):
    project_id: str
    """The workspace's name."""
    namespace: str
    base_url: str
    identity: str
    """Who you are in this workspace, such as `key:agent`."""
    permissions: list[Permission]
    grants: list[Asked]
    """What the owner has allowed for now; `permissions` includes it."""
    secrets: list[SecretUse]
    """Those on which you hold `secrets.use`."""
    credentials: list[CredentialUse]
    """The servers that commands can call with a token that they never see."""
    allow: list[str] | None
    """The only hosts that the workspace reaches, with those approved for now; null if it has no such list."""
    expires_at: Time | None
    state: StateWord
    """The executor's state."""
    limits: Limits


class About:
    def __init__(self, view: WorkspaceView, vault: Vault, public_url: str) -> None:
        self._view = view
        self._vault = vault
        self._public_url = public_url

    async def describe(self, caller: Caller) -> Me:
        spec, standing = caller.workspace.spec, self._view.executor_state(caller.workspace)
        sizes = caller.workspace.status.limits or Sizes.of(spec)
        requests = self._view.requests.grouped(*caller.workspace_ref)
        granted = granted_hosts(requests, caller.workspace.metadata.uid, standing.now)
        listed = spec.egress.allow
        return Me(
            project_id=caller.workspace_ref.name,
            namespace=caller.workspace_ref.namespace,
            base_url=base_url(self._public_url, *caller.workspace_ref),
            identity=caller.name,
            permissions=list(caller.permissions),
            grants=[Asked.of(grant, standing.now) for grant in caller.grants],
            secrets=await self._vault.list_own(caller),
            credentials=await self._vault.list_credentials(caller),
            allow=None if listed is None else list(dict.fromkeys([*listed, *granted])),
            expires_at=caller.expires_at,
            state=standing.state,
            **equipment_of(spec, caller.workspace.status.storage_kind),
            limits=Limits(
                cpu=float(amount(sizes.cpu)),
                memory_bytes=int(amount(sizes.memory)),
                storage_bytes=int(amount(sizes.storage)),
                max_processes=spec.max_processes,
            ),
        )
