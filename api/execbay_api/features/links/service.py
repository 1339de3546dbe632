import dataclasses
import secrets
from collections import Counter
from datetime import UTC, datetime, timedelta

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.auth.principal import Principal, only_in
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.in_flight import counted
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.links.models import Link, LinkRequest
from execbay_crds import signing
from execbay_crds.keys import Issuer
from execbay_crds.link import ShareLink, ShareLinkSpec
from execbay_crds.meta import is_object_name
from execbay_crds.workspace import Workspace, base_url
from execbay_kube import owner
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster

LINKS = 500


class Links:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        links: Cache[ShareLink],
        files: Files,
        public_url: str,
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes
        self._links = links
        self._files = files
        self._public_url = public_url
        self._being_made: Counter[WorkspaceRef] = Counter()

    async def create(self, caller: Caller, request: LinkRequest) -> Link:
        caller.require("links")
        path, workspace_ref = FilePath.from_text(request.path), caller.workspace_ref
        stat, _ = await self._files.read(_reader(caller), path)
        if stat.type != "file":
            raise ApiError(Code.IS_A_FOLDER, f"{request.path!r} is a folder. A link is for one file.")
        key = await self._view.signing_key(caller.workspace)
        made = sum(link.spec.issuer is not None for link in self.alive(caller.workspace))
        if made + self._being_made[workspace_ref] >= LINKS:
            raise ApiError(
                Code.TOO_MANY_LINKS, f"A workspace may have {LINKS} links. Revoke one, or let it expire."
            )
        spec = ShareLinkSpec(
            workspace=workspace_ref.name,
            path=str(path),
            expires_at=datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=request.expires_in),
            issuer=Issuer(name=caller.name, identity=caller.identity),
        )
        name = f"{workspace_ref.name}-{secrets.token_hex(8)}"
        with counted(self._being_made, workspace_ref):
            metadata = caller.workspace.child_metadata(name)
            created = await self._writes.create(workspace_ref, self._links, metadata, spec)
        audit.record(caller, "link.create", id=name, path=str(path))
        return self.describe(ShareLink.model_validate(created), key)

    async def list_own(self, caller: Caller) -> list[Link]:
        """One's own, and the declared ones."""
        caller.require("links")
        key = await self._view.signing_key(caller.workspace)
        return [
            self.describe(link, key) for link in self.alive(caller.workspace) if _is_visible(link, caller)
        ]

    async def revoke(self, caller: Caller, name: str) -> Link:
        caller.require("links")
        link = await self._find(caller.workspace_ref, name)
        if link is None or not _is_visible(link, caller):
            raise ApiError(
                Code.LINK_NOT_FOUND, "No such link. Only the credential that made one can revoke it."
            )
        described = self.describe(link, await self._view.signing_key(caller.workspace))
        await self.delete(link)
        audit.record(caller, "link.revoke", id=name)
        return described

    async def delete(self, link: ShareLink) -> None:
        await owner.revoke_link(self._cluster, link)
        workspace_ref = WorkspaceRef(link.metadata.namespace, link.spec.workspace)
        await self._writes.await_deletion(workspace_ref, self._links, link.metadata.name)

    async def redeem(
        self, workspace_ref: WorkspaceRef, name: str, token: str, file_name: bytes
    ) -> tuple[Principal, FilePath]:
        """The holder of a link, who can only read, and the one path that it is for."""
        link = await self._find(workspace_ref, name)
        if link is None or link.file_name.encode() != file_name:
            raise dead_link()
        return self._holder(workspace_ref, name, token), FilePath.from_text(link.spec.path)

    def alive(self, workspace: Workspace) -> list[ShareLink]:
        links = self._links.grouped(*WorkspaceRef.of(workspace))
        return [link for link in links if self._is_alive(link, workspace)]

    def describe(self, link: ShareLink, signing_key: str) -> Link:
        return Link(
            id=link.metadata.name,
            url=link.url(
                base_url(self._public_url, link.metadata.namespace, link.spec.workspace), signing_key
            ),
            path=link.spec.path,
            expires_at=link.spec.expires_at,
            declared=link.spec.issuer is None,
        )

    def _holder(self, workspace_ref: WorkspaceRef, name: str, token: str) -> Principal:
        workspace, link = self._view.workspace(workspace_ref), self._cached(workspace_ref, name)
        key = self._view.credentials(workspace).signing_key if workspace else None
        if not (
            workspace
            and link
            and key
            and signing.same(link.token(key), token)
            and self._is_alive(link, workspace)
        ):
            raise dead_link()
        return Principal(
            f"link:{name}",
            link.metadata.uid,
            workspace_ref,
            only_in(workspace, ["files"]),
            lambda: self._holder(workspace_ref, name, token),
            takes_grants=False,
        )

    def _is_alive(self, link: ShareLink, workspace: Workspace) -> bool:
        now, issuer = datetime.now(UTC), link.spec.issuer
        if link.expired(now) or link.metadata.deletion_timestamp:
            return False
        return issuer is None or self._view.credentials(workspace).may_share(issuer, now)

    async def _find(self, workspace_ref: WorkspaceRef, name: str) -> ShareLink | None:
        if self._cached(workspace_ref, name) is None and is_object_name(name):
            await self._reads.confirm_miss(workspace_ref, self._links, name=name)
        return self._cached(workspace_ref, name)

    def _cached(self, workspace_ref: WorkspaceRef, name: str) -> ShareLink | None:
        link = self._links.get(workspace_ref.namespace, name)
        return link if link and link.spec.workspace == workspace_ref.name else None


def dead_link() -> ApiError:
    return ApiError(Code.LINK_NOT_FOUND, "This link has expired, was revoked, or is incomplete.")


def _is_visible(link: ShareLink, caller: Caller) -> bool:
    return link.spec.issuer is None or link.spec.issuer.identity == caller.identity


def _reader(caller: Caller) -> Caller:
    """Whoever may share a file may see that it exists."""
    return dataclasses.replace(caller, own_permissions=["files"], current=lambda: _reader(caller.current()))
