# Written by hack/generate from execbay/aio. Do not edit.
"""An account: it makes, finds and ends workspaces with one key."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from types import EllipsisType
from typing import Any, Self

from execbay.account_models import AccountInfo, Usage, WorkspaceInfo
from execbay.credentials import AccountAccess, checked_name
from execbay.pauses import Opening, shield
from execbay.sync.client import Client
from execbay.sync.creation import WAIT_SECONDS, Creation
from execbay.sync.snapshots import SnapshotList
from execbay.sync.transport import Transport, new_idempotency_key, waiting

# The API takes up to this long for a fork's snapshot, before the wait begins.
_COPY_SECONDS = 120

# A value of None stands for any value.
Labels = Mapping[str, str | None]


class Workspace(Client):
    """The client of one of an account's workspaces. It calls with the account's key.

    `info` is as it was when the client was made. `key` is the workspace's own, which only `create` tells.
    """

    # The inherited one would call this class with a URL and a key.
    create = Client.create  # type: ignore[assignment]

    def __init__(
        self,
        transport: Transport,
        info: WorkspaceInfo,
        key: str | None = None,
        creation: Creation | None = None,
    ) -> None:
        self._transport = transport
        super().__init__()
        self.info = info
        self.key = key
        self._creation = creation

    def _connect(self, *_: object, **__: object) -> Transport:
        return self._transport

    def __exit__(self, *_: object) -> None:
        with shield():
            try:
                if self._creation:
                    self._creation.undo(self._transport)
            finally:
                self.close()


class Account:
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
        self.snapshots = SnapshotList(self._transport)
        self.name = self._access.name
        self.namespace = self._access.namespace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Its workspaces stay, and their clients go on working."""
        self._transport.close()

    @Opening.of
    def create(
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
    ) -> Workspace:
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
        creation = Creation(self._access, idempotency_key)
        with self._handed_on() as transport:
            info, key = creation.make(transport, fields, wait)
            transport.turn_to(self._access.url_of(info.name))
            return Workspace(transport, info, key, creation)

    def fork(
        self,
        name: str,
        count: int = 1,
        *,
        labels: Mapping[str, str] | None = None,
        ttl: int | None = None,
        wait: float = WAIT_SECONDS,
        idempotency_key: str | None = None,
    ) -> Sequence[Workspace]:
        """Copies of a workspace as it is now: all or none. They stay until `delete` or `ttl`.

        As a context manager, each only closes its client at the end.
        """
        headers = new_idempotency_key() if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        options = waiting(wait + _COPY_SECONDS)
        options["json"] = {"count": count, "labels": dict(labels or {}), "ttl": ttl, "wait": wait}
        reply = self._transport.call("POST", f"{_route(name)}/fork", headers=headers, **options)
        forks = []
        for each in reply["workspaces"]:
            key, transport = each.pop("key"), self._connect()
            transport.turn_to(self._access.url_of(each["name"]))
            forks.append(Workspace(transport, WorkspaceInfo(**each), key))
        return forks

    @Opening.of
    def get(self, name: str) -> Workspace:
        """As a context manager, only the client is closed at the end."""
        with self._handed_on() as transport:
            info = WorkspaceInfo(**transport.call("GET", _route(name)))
            transport.turn_to(self._access.url_of(name))
            return Workspace(transport, info)

    def info(self, name: str) -> WorkspaceInfo:
        return WorkspaceInfo(**self._transport.call("GET", _route(name)))

    def list(
        self, labels: Labels | None = None, *, state: str | None = None, page_size: int = 1000
    ) -> Iterator[WorkspaceInfo]:
        """Those that have all of the labels. One whose value is None may have any."""
        query = {"label": _selectors(labels), "state": state, "limit": page_size}
        while True:
            page = self._transport.call("GET", "v1/workspaces", params=query)
            for each in page["workspaces"]:
                yield WorkspaceInfo(**each)
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def start(self, name: str, *, wait: float = WAIT_SECONDS) -> WorkspaceInfo:
        return WorkspaceInfo(**self._transport.call("POST", f"{_route(name)}/start", **waiting(wait)))

    def stop(self, name: str, *, wait: float = WAIT_SECONDS) -> WorkspaceInfo:
        """Its commands end, and its files stay unless its `storage_kind` is `ephemeral`."""
        return WorkspaceInfo(**self._transport.call("POST", f"{_route(name)}/stop", **waiting(wait)))

    def extend(self, name: str, ttl: int | None = None) -> WorkspaceInfo:
        """It then expires `ttl` seconds from now; by default, as late as its template allows."""
        return self.update(name, ttl=ttl)

    def update(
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
        return WorkspaceInfo(**self._transport.call("PATCH", _route(name), json=body))

    def delete(self, name: str) -> None:
        """With its files."""
        self._transport.remove(_route(name))

    def describe(self) -> AccountInfo:
        """Its limits and what is used of them, its budget and its templates."""
        return AccountInfo(**self._transport.call("GET", "v1/account"))

    def usage(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        *,
        by: Sequence[str] | None = None,
        labels: Labels | None = None,
    ) -> Usage:
        """By default of the last 30 days, in UTC. `by` holds any of `day`, `workspace` and `label:KEY`."""
        query = _usage_query(first_day, last_day, by, labels)
        return Usage(**self._transport.call("GET", "v1/usage", params=query))

    def usage_csv(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        *,
        by: Sequence[str] | None = None,
        labels: Labels | None = None,
    ) -> str:
        query = {**_usage_query(first_day, last_day, by, labels), "format": "csv"}
        return str(self._transport.call("GET", "v1/usage", text_type="text/csv", params=query))

    def _connect(self) -> Transport:
        return Transport(self._access.url, self._access.key, *self._patience)

    @contextlib.contextmanager
    def _handed_on(self) -> Iterator[Transport]:
        """A connection that a workspace's client keeps, so `Account().create()` leaves none open."""
        transport = self._connect()
        try:
            yield transport
        except BaseException:
            with shield():
                transport.close()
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
