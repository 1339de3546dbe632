import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.caches import WATCH_SECONDS
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import ReplyBody, Time
from execbay_api.features.vault import credentials
from execbay_api.features.vault.pattern_cache import PatternCache
from execbay_api.features.vault.patterns import Patterns
from execbay_api.features.vault.uses import Counts, Use
from execbay_crds import vault
from execbay_crds.records import Records
from execbay_crds.vault import Binding
from execbay_executor.system.tasks import in_background
from execbay_kube import records
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster

SECRET_BYTES = 64 * 1024

# The masking of any other kind must not let a caller guess it.
_READABLE = ("Value", "File")


@dataclass(frozen=True)
class Secret:
    binding: Binding
    value: bytes = field(repr=False)


class SecretUse(ReplyBody):
    ref: str
    kind: Literal["Value", "File", "SSHKey"]
    allow_agent: bool
    max_uses: int | None
    uses_left: int | None
    expires_at: Time | None
    """When the owner's approval ends; null for a grant in the Workspace."""


class _Grant(NamedTuple):
    binding: Binding
    max_uses: int | None
    expires_at: datetime | None


class Vault:
    def __init__(
        self, cluster: Cluster, view: WorkspaceView, reads: LiveReads, stored: Cache[dict[str, bytes]]
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._stored = stored
        self._counts = Counts(cluster)
        self._patterns = PatternCache()

    async def list_own(self, caller: Caller) -> list[SecretUse]:
        """A Header is the whole workspace's, and shows with its credential."""
        held = _grants(caller).values() if _is_open(caller) else ()
        grants = [each for each in held if each.binding.kind != "Header"]
        is_counted = any(each.max_uses is not None for each in grants)
        counts = await records.read(self._cluster, caller.workspace) if is_counted else Records()
        return [
            SecretUse(
                **binding.model_dump(),
                max_uses=most,
                uses_left=None if most is None else max(0, most - counts.used(caller.holder, binding.ref)),
                expires_at=expires_at,
            )
            for binding, most, expires_at in grants
        ]

    async def list_credentials(self, caller: Caller) -> list[credentials.CredentialUse]:
        workspace, requests = caller.workspace, self._view.requests.grouped(*caller.workspace_ref)
        is_counted = credentials.is_counted(workspace)
        counts = await records.read(self._cluster, workspace) if is_counted else Records()
        stored = {each.ref for each in workspace.spec.secrets if self._value(caller, each.ref) is not None}
        return [
            credentials.describe(each, workspace, requests, stored, counts, datetime.now(UTC))
            for each in workspace.spec.credentials or []
        ]

    async def fetch(self, caller: Caller, ref: str) -> Secret:
        """Counts no use: `using` does, once nothing else can refuse the call."""
        if not _is_open(caller) or (secret := self._find(caller, ref)) is None:
            name = vault.parts(ref)[0]
            caches = (self._view.workspaces, self._view.requests, self._stored)
            await self._reads.confirm_miss(caller.workspace_ref, *caches, name=name)
            await self._view.until(caller.workspace_ref, lambda: _is_open(caller.current()), WATCH_SECONDS)
            with audit.recording(caller, "secret.lookup", refs=[ref]):
                secret = self.require(caller.current(), ref)
        if len(secret.value) > SECRET_BYTES:
            raise ApiError(Code.SECRET_UNUSABLE, f"{ref} is over the limit of {SECRET_BYTES // 1024} KiB.")
        return secret

    def require(self, caller: Caller, ref: str) -> Secret:
        """One refusal for every cause, so that it tells nothing of what exists."""
        if not _is_open(caller):
            raise ApiError(
                Code.SECRET_FORBIDDEN,
                "The Workspace's secrets or keys were edited, and the operator has not accepted that. "
                "Until it does, no secret can be used.",
            )
        if (secret := self._find(caller, ref)) is None:
            raise ApiError(
                Code.SECRET_FORBIDDEN,
                f"{caller.name} can't use {ref}. That needs a Secret with the label {vault.VAULT_LABEL} "
                "in the workspace's namespace, its entry under the Workspace's secrets, and a secrets.use "
                "grant, which you can ask for. GET /v1/me lists yours.",
            )
        return secret

    @contextlib.asynccontextmanager
    async def using(self, caller: Caller, secrets: Collection[Secret]) -> AsyncIterator[Use]:
        """Takes one use of each, or none of any, and gives them back unless the block has spent them."""
        use, refs = Use(), sorted({secret.binding.ref for secret in secrets})
        if not refs:
            yield use
            return

        async def take() -> dict[str, int]:
            with audit.recording(caller, "secret.use", refs=refs):
                grants = [_grants(caller)[self.require(caller, ref).binding.ref] for ref in refs]
                limits = {each.binding.ref: each.max_uses for each in grants if each.max_uses is not None}
                await self._counts.take(caller, limits)
                return limits

        async def give_back() -> None:
            await asyncio.wait([taking])
            if not taking.exception():
                await self._counts.give_back(caller, taking.result())
                audit.record(caller, "secret.unused", refs=refs)

        # A client may leave at any moment, and a write that is cut off may still count.
        taking = asyncio.create_task(take())
        try:
            await asyncio.shield(taking)
            yield use
        finally:
            if not use.is_spent:
                await asyncio.shield(in_background(give_back()))

    async def patterns(self, caller: Caller, in_use: Iterable[Secret]) -> Patterns:
        """Of all that the caller holds, since an earlier command may have left a secret in a file."""
        held = filter(None, (self._find(caller, ref) for ref in _grants(caller)))
        secrets = [*in_use, *(each for each in held if len(each.value) <= SECRET_BYTES)]
        return await self._patterns.of(
            values=frozenset(each.value for each in secrets if each.binding.kind in _READABLE),
            private_keys=frozenset(each.value for each in secrets if each.binding.kind not in _READABLE),
        )

    def _find(self, caller: Caller, ref: str) -> Secret | None:
        grant, value = _grants(caller).get(ref), self._value(caller, ref)
        return Secret(grant.binding, value) if grant and value is not None else None

    def _value(self, caller: Caller, ref: str) -> bytes | None:
        name, entry = vault.parts(ref)
        return (self._stored.get(caller.workspace_ref.namespace, name) or {}).get(entry)


def _is_open(caller: Caller) -> bool:
    return caller.workspace.is_accepted("secrets", "keys")


def _grants(caller: Caller) -> dict[str, _Grant]:
    """An approval takes the place of a grant in the Workspace, and has no count."""
    spec = caller.workspace.spec
    bindings = {binding.ref: binding for binding in spec.secrets}
    declared = [
        (each.ref, each.max_uses, None)
        for key in spec.keys
        if key.holder == caller.holder
        for each in key.secrets
    ]
    approved = [(each.spec.ref, None, each.ends_at) for each in caller.grants if each.spec.ref]
    return {
        ref: _Grant(bindings[ref], most, expires_at)
        for ref, most, expires_at in (*declared, *approved)
        if ref in bindings
    }
