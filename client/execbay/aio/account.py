"""An account: it makes, finds and ends workspaces with one key."""

import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import date
from types import EllipsisType
from typing import Any, Self

from execbay.account_models import AccountInfo, Usage, WorkspaceInfo
from execbay.aio.client import AsyncClient
from execbay.aio.creation import WAIT_SECONDS, AsyncCreation
from execbay.aio.snapshots import AsyncSnapshotList
from execbay.aio.transport import AsyncTransport, new_idempotency_key, waiting
from execbay.credentials import AccountAccess, checked_name
from execbay.pauses import AsyncOpening, async_shield

# The API takes up to this long for a fork's snapshot, before the wait begins.
_COPY_SECONDS = 120

# A value of None stands for any value.
Labels = Mapping[str, str | None]


class AsyncWorkspace(AsyncClient):
    """The client of one of an account's workspaces. It calls with the account's key.

    `info` is as it was when the client was made. `key` is the workspace's own, which only `create` tells.
    """

    # The inherited one would call this class with a URL and a key.
    create = AsyncClient.create  # type: ignore[assignment]

    def __init__(
        self,
        transport: AsyncTransport,
        info: WorkspaceInfo,
        key: str | None = None,
        creation: AsyncCreation | None = None,
    ) -> None:
        self._transport = transport
        super().__init__()
        self.info = info
        self.key = key
        self._creation = creation

    def _connect(self, *_: object, **__: object) -> AsyncTransport:
        return self._transport

    async def __aexit__(self, *_: object) -> None:
        with async_shield():
            try:
                if self._creation:
                    await self._creation.undo(self._transport)
            finally:
                await self.close()


class AsyncAccount:
    """`url` defaults to EXECBAY_URL, and may be any workspace's.

    `key` defaults to EXECBAY_KEY if that is an account's, and else to EXECBAY_ACCOUNT_KEY.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retry_seconds: float = 60,
        start_seconds: float = 600,
    ) -> None:
        self._access = AccountAccess.find(url, key)
        self._patience = (retry_seconds, start_seconds)
        self._transport = self._connect()
        self.snapshots = AsyncSnapshotList(self._transport)
        self.name = self._access.name
        self.namespace = self._access.namespace

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Its workspaces stay, and their clients go on working."""
        await self._transport.close()

    @AsyncOpening.of
    async def create(
        self,
        template: str | None = None,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        ttl: int | None = None,
        idle_timeout: int | None = None,
        image: str | None = None,
        from_snapshot: str | None = None,
        resources: Mapping[str, Mapping[str, str | float]] | None = None,
        allow: Sequence[str] | None = None,
        wait: float = WAIT_SECONDS,
        idempotency_key: str | None = None,
    ) -> AsyncWorkspace:
        """As a context manager, the workspace is deleted at the end. Else it stays until `delete` or `ttl`.

        After `wait` seconds it is returned while it still starts, and its commands wait by themselves.
        """
        fields = {
            "template": template,
            "name": name,
            "labels": None if labels is None else dict(labels),
            "env": None if env is None else dict(env),
            "ttl": ttl,
            "idle_timeout": idle_timeout,
            "image": image,
            "from_snapshot": from_snapshot,
            "resources": resources,
            "allow": None if allow is None else _each_of(allow),
        }
        creation = AsyncCreation(self._access, idempotency_key)
        async with self._handed_on() as transport:
            info, key = await creation.make(transport, fields, wait)
            transport.turn_to(self._access.url_of(info.name))
            return AsyncWorkspace(transport, info, key, creation)

    async def fork(
        self,
        name: str,
        count: int = 1,
        *,
        labels: Mapping[str, str] | None = None,
        ttl: int | None = None,
        wait: float = WAIT_SECONDS,
        idempotency_key: str | None = None,
    ) -> Sequence[AsyncWorkspace]:
        """Copies of a workspace as it is now: all or none. They stay until `delete` or `ttl`.

        As a context manager, each only closes its client at the end.
        """
        headers = new_idempotency_key() if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        options = waiting(wait + _COPY_SECONDS)
        options["json"] = {"count": count, "labels": dict(labels or {}), "ttl": ttl, "wait": wait}
        reply = await self._transport.call("POST", f"{_route(name)}/fork", headers=headers, **options)
        forks = []
        for each in reply["workspaces"]:
            key, transport = each.pop("key"), self._connect()
            transport.turn_to(self._access.url_of(each["name"]))
            forks.append(AsyncWorkspace(transport, WorkspaceInfo(**each), key))
        return forks

    @AsyncOpening.of
    async def get(self, name: str) -> AsyncWorkspace:
        """As a context manager, only the client is closed at the end."""
        async with self._handed_on() as transport:
            info = WorkspaceInfo(**await transport.call("GET", _route(name)))
            transport.turn_to(self._access.url_of(name))
            return AsyncWorkspace(transport, info)

    async def info(self, name: str) -> WorkspaceInfo:
        return WorkspaceInfo(**await self._transport.call("GET", _route(name)))

    async def list(
        self, labels: Labels | None = None, *, state: str | None = None, page_size: int = 1000
    ) -> AsyncIterator[WorkspaceInfo]:
        """Those that have all of the labels. One whose value is None may have any."""
        query = {"label": _selectors(labels), "state": state, "limit": page_size}
        while True:
            page = await self._transport.call("GET", "v1/workspaces", params=query)
            for each in page["workspaces"]:
                yield WorkspaceInfo(**each)
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    async def start(self, name: str, *, wait: float = WAIT_SECONDS) -> WorkspaceInfo:
        return WorkspaceInfo(**await self._transport.call("POST", f"{_route(name)}/start", **waiting(wait)))

    async def stop(self, name: str, *, wait: float = WAIT_SECONDS) -> WorkspaceInfo:
        """Its commands end, and its files stay unless its `storage_kind` is `ephemeral`."""
        return WorkspaceInfo(**await self._transport.call("POST", f"{_route(name)}/stop", **waiting(wait)))

    async def extend(self, name: str, ttl: int | None = None) -> WorkspaceInfo:
        """It then expires `ttl` seconds from now; by default, as late as its template allows."""
        return await self.update(name, ttl=ttl)

    async def update(
        self,
        name: str,
        *,
        ttl: int | EllipsisType | None = ...,
        labels: Mapping[str, str | None] | None = None,
        allow: Sequence[str] | EllipsisType | None = ...,
    ) -> WorkspaceInfo:
        """`labels` are merged, and a value of None removes one. None for the others means the template's."""
        body: dict[str, Any] = {"labels": dict(labels)} if labels else {}
        if not isinstance(ttl, EllipsisType):
            body["ttl"] = ttl
        if not isinstance(allow, EllipsisType):
            body["allow"] = None if allow is None else _each_of(allow)
        return WorkspaceInfo(**await self._transport.call("PATCH", _route(name), json=body))

    async def delete(self, name: str) -> None:
        """With its files."""
        await self._transport.remove(_route(name))

    async def describe(self) -> AccountInfo:
        """Its limits and what is used of them, its budget and its templates."""
        return AccountInfo(**await self._transport.call("GET", "v1/account"))

    async def usage(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        *,
        by: Sequence[str] | None = None,
        labels: Labels | None = None,
    ) -> Usage:
        """By default of the last 30 days, in UTC. `by` holds any of `day`, `workspace` and `label:KEY`."""
        query = _usage_query(first_day, last_day, by, labels)
        return Usage(**await self._transport.call("GET", "v1/usage", params=query))

    async def usage_csv(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        *,
        by: Sequence[str] | None = None,
        labels: Labels | None = None,
    ) -> str:
        query = {**_usage_query(first_day, last_day, by, labels), "format": "csv"}
        return str(await self._transport.call("GET", "v1/usage", text_type="text/csv", params=query))

    def _connect(self) -> AsyncTransport:
        return AsyncTransport(self._access.url, self._access.key, *self._patience)

    @contextlib.asynccontextmanager
    async def _handed_on(self) -> AsyncIterator[AsyncTransport]:
        """A connection that a workspace's client keeps, so `Account().create()` leaves none open."""
        transport = self._connect()
        try:
            yield transport
        except BaseException:
            with async_shield():
                await transport.close()
            raise


def _route(name: str) -> str:
    return f"v1/workspaces/{checked_name(name)}"


def _each_of(texts: Sequence[str]) -> list[str]:
    """A lone string is one, and not its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _selectors(labels: Labels | None) -> list[str]:
    return [name if value is None else f"{name}={value}" for name, value in (labels or {}).items()]


def _usage_query(
    first_day: date | str | None, last_day: date | str | None, by: Sequence[str] | None, labels: Labels | None
) -> dict[str, Any]:
    first, last = (f"{day:%Y-%m-%d}" if isinstance(day, date) else day for day in (first_day, last_day))
    groups = None if by is None else ",".join(_each_of(by))
    return {"from": first, "to": last, "by": groups, "label": _selectors(labels)}
