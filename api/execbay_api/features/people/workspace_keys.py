"""A workspace's minted keys, as an Owner of its account replaces them."""

from dataclasses import dataclass
from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.people.keys import NewKey
from execbay_crds import keys
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.workspace import Key, base_url
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.swap import compare_and_swap


@dataclass(frozen=True)
class WorkspaceKeys:
    cluster: Cluster
    view: WorkspaceView
    writes: Writes
    public_url: str

    async def replace(self, owner: Caller, name: str) -> NewKey:
        """One write ends the old key and stores the new one, so the Secret is never missing."""
        with audit.recording(owner, "key.replace", key=name[:63]):
            declared, home = _replaceable(owner, name), owner.workspace_ref
            key, secret_name = keys.mint(*home), keys.secret_name(home.name, name)

            async def read() -> Manifest | None:
                return await self.cluster.get(kinds.SECRET, home.namespace, secret_name)

            async def swap(found: Manifest | None) -> Manifest:
                if found is None or found["metadata"].get("deletionTimestamp"):
                    raise ApiError(Code.EXECUTOR_NOT_READY, "The operator has not minted this key yet.")
                metadata = Metadata.model_validate(found["metadata"])
                if metadata.controller_uid != owner.workspace.metadata.uid:
                    message = f"The Secret {secret_name} is not this workspace's, so it was kept."
                    raise ApiError(Code.NAME_TAKEN, message)
                return await self.cluster.patch(kinds.SECRET, metadata, {"stringData": {keys.KEY_ENTRY: key}})

            written = await compare_and_swap(await read(), swap, read)
        await self.writes.await_write(home, self.view.secrets, written)
        url = base_url(self.public_url, *home)
        return NewKey(name=name, key=key, url=url, expires_at=declared.expires_at)


def _replaceable(owner: Caller, name: str) -> Key:
    owner.require_owner()
    # A key may do more than the owner password: it can have the vault's secrets.
    if owner.principal.account is None:
        raise ApiError(Code.FORBIDDEN, "Only an Owner of the workspace's account may replace a key.")
    if (key := next((each for each in owner.workspace.spec.keys if each.name == name), None)) is None:
        raise ApiError(Code.NOT_FOUND, "This workspace has no such key.")
    if key.sha256:
        message = "This key is declared by its sha256. Change or remove that where the Workspace is declared."
        raise ApiError(Code.INVALID_REQUEST, message)
    if key.expired(datetime.now(UTC)):
        message = "This key has expired, and so would a new one. Change its expiresAt in the Workspace."
        raise ApiError(Code.INVALID_REQUEST, message)
    return key
