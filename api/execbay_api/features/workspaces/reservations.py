"""Keeps an account's limits exact over replicas, by compare-and-swap on one ConfigMap."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from execbay_api.cluster.caches import WATCH_SECONDS
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.features.workspaces import marks
from execbay_api.features.workspaces.book import Book, CrowdedError, Place
from execbay_crds.account import Account, kept_for
from execbay_crds.holding import Holding, Share, lack_of_room, lack_of_storage
from execbay_crds.meta import Manifest, Metadata
from execbay_executor.system.tasks import in_background
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.swap import compare_and_swap, put

_ENTRY = "reservations.json"
# How long a refusal waits for others' places to be given up, and for the watch to bring a deletion.
_CROWDED_SECONDS = 3
_LAG_SECONDS = 0.15
_LOOK_SECONDS = 0.01
# A release waits this long for a write to ride on, which also keeps it out of its workspace's start.
_RELEASE_SECONDS = 1
_REMEMBERED = 256

log = logging.getLogger(__name__)


@dataclass
class _Batch:
    account: Account
    wishes: list[tuple[Place, asyncio.Future[Exception | None]]] = field(default_factory=list)
    releases: list[tuple[str, int]] = field(default_factory=list)


class Reservations:
    """What a replica is asked while it writes goes into its next write, all at once."""

    def __init__(self, cluster: Cluster, view: WorkspaceView) -> None:
        self._cluster = cluster
        self._view = view
        self._next: dict[AccountRef, _Batch] = {}
        self._writing: set[AccountRef] = set()
        # What this replica last wrote. Unless another has written since, it saves a read.
        self._written: dict[AccountRef, Manifest] = {}

    async def reserve(self, account: Account, place: Place) -> None:
        began = time.monotonic()
        while True:
            answer: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
            asked = time.monotonic()
            self._batch(account).wishes.append((place, answer))
            self._begin_work(AccountRef.of(account))
            if (refusal := await asyncio.shield(answer)) is None:
                return
            is_full = isinstance(refusal, ApiError) and refusal.code is Code.QUOTA_EXCEEDED
            patience = _CROWDED_SECONDS if isinstance(refusal, CrowdedError) else _LAG_SECONDS
            if not is_full or asked - began >= patience:
                raise refusal
            await asyncio.sleep(_LAG_SECONDS)

    async def require_room(self, account: Account, place: Place, count: int) -> None:
        """Reserves nothing."""

        def lack() -> str | None:
            others = [each.share for each in self._existing(account).values()]
            return lack_of_room_for_many(account, others, place.share, count)

        if lack():
            await asyncio.sleep(_LAG_SECONDS)
        if cause := lack():
            raise ApiError(Code.QUOTA_EXCEEDED, cause)

    def release(self, account: Account, name: str, version: int) -> None:
        """Nobody waits for this. If it fails, the place expires."""
        self._batch(account).releases.append((name, version))
        asyncio.get_running_loop().call_later(_RELEASE_SECONDS, self._begin_work, AccountRef.of(account))

    def _batch(self, account: Account) -> _Batch:
        return self._next.setdefault(AccountRef.of(account), _Batch(account))

    def _begin_work(self, account_ref: AccountRef) -> None:
        if account_ref not in self._writing:
            self._writing.add(account_ref)
            in_background(self._work(account_ref))

    async def _work(self, account_ref: AccountRef) -> None:
        while batch := self._next.pop(account_ref, None):
            try:
                refusals = await self._write(batch)
            except Exception as error:
                log.warning("The reservations of %s were not written: %s", "/".join(account_ref), error)
                refusals = [error] * len(batch.wishes)
            for (_, answer), refusal in zip(batch.wishes, refusals, strict=True):
                answer.set_result(refusal)
        self._writing.remove(account_ref)

    async def _write(self, batch: _Batch) -> list[Exception | None]:
        account_ref = AccountRef.of(batch.account)
        metadata = kept_for(*account_ref, "reservations")

        async def read() -> Manifest | None:
            return await self._cluster.get(kinds.CONFIG_MAP, account_ref.namespace, metadata["name"])

        async def swap(found: Manifest | None) -> list[Exception | None]:
            account = self._view.accounts.get(*account_ref) or batch.account
            book = Book.parse((found or {}).get("data", {}).get(_ENTRY, ""), datetime.now(UTC))
            before = book.text()
            for name, version in batch.releases:
                book.release(name, version)
            refusals = await self._judge(account, book, [place for place, _ in batch.wishes])
            if (after := book.text()) != before:
                owned = {**metadata, "ownerReferences": [account.as_owner()]}
                seen = Metadata.model_validate(found["metadata"]) if found else None
                manifest = {"metadata": owned, "data": {_ENTRY: after}}
                self._written[account_ref] = await put(self._cluster, kinds.CONFIG_MAP, seen, manifest)
                if len(self._written) > _REMEMBERED:
                    del self._written[next(iter(self._written))]
            return refusals

        if remembered := self._written.pop(account_ref, None):
            with unless_overtaken():
                refusals = await swap(remembered)
                # Only a write proves that it was still the latest.
                if account_ref in self._written:
                    return refusals
        return await compare_and_swap(await read(), swap, read)

    async def _judge(self, account: Account, book: Book, wishes: list[Place]) -> list[Exception | None]:
        if not wishes:
            return []
        deadline = time.monotonic() + 2 * WATCH_SECONDS
        while not self._view.workspaces.has_passed(account.metadata.namespace, book.version):
            if time.monotonic() > deadline:
                message = "This replica has not yet seen the account's latest workspace. Try again."
                return [ApiError(Code.CLUSTER_UNREACHABLE, message) for _ in wishes]
            await asyncio.sleep(_LOOK_SECONDS)
        existing = self._existing(account)
        refusals: list[Exception | None] = []
        for place in wishes:
            try:
                book.reserve(account, existing, place)
                refusals.append(None)
            except ApiError as refusal:
                refusals.append(refusal)
        return refusals

    def _existing(self, account: Account) -> dict[str, Place]:
        return {
            each.metadata.name: Place(
                name=each.metadata.name,
                retry_id=marks.retry_id_of(each),
                storage_bytes=Holding.of(each).storage_bytes,
                is_running=self._view.is_on(each),
            )
            for each in self._view.workspaces_of(account)
        }


def lack_of_room_for_many(account: Account, others: list[Share], wanted: Share, count: int) -> str | None:
    held, fitting = list(others), 0
    while fitting < count and not lack_of_room(account, held, wanted):
        held.append(wanted)
        fitting += 1
    if fitting == count:
        return None
    if not fitting:
        cause = lack_of_room(account, held, wanted)
        return cause if count == 1 else f"{count} workspaces were asked for, and none fits. {cause}"
    limits = account.spec.limits
    if len(held) >= limits.workspaces:
        limit = f"{limits.workspaces} workspaces"
    elif lack_of_storage(account, held, wanted):
        limit = f"{limits.storage} of storage"
    else:
        limit = f"{limits.running} running at once"
    return (
        f"{count} workspaces were asked for, and the account {account.metadata.name} has room for {fitting}: "
        f"its limit is {limit}. Ask for fewer, or make room."
    )
