"""A new workspace, from the request to its deletion."""

import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

from execbay import specs
from execbay.account_models import WorkspaceInfo
from execbay.aio.transport import AsyncTransport, new_idempotency_key, waiting
from execbay.credentials import AccountAccess
from execbay.errors import (
    NEEDS_EXTRA_OR_ACCOUNT,
    ApiError,
    ConfigurationError,
    ExecutorOffError,
    NameTakenError,
    WorkspaceExistsError,
    WorkspaceNotFoundError,
    WorkspaceNotReadyError,
)
from execbay.pauses import async_finish, async_pause, async_shield

WAIT_SECONDS = 120
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 60


class AsyncCreation:
    """Its Idempotency-Key names the workspace before the answer does, and tells it from a namesake."""

    def __init__(self, access: AccountAccess, idempotency_key: str | None = None) -> None:
        self._access = access
        self._route = f"{access.url}/v1/workspaces"
        self._is_repeatable = idempotency_key is not None
        self._headers = (
            new_idempotency_key() if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        )

    async def make(
        self, transport: AsyncTransport, fields: Mapping[str, Any], wait: float
    ) -> tuple[WorkspaceInfo, str | None]:
        """Returns it with its own key."""
        body = {name: value for name, value in fields.items() if value is not None}
        try:
            reply = await transport.call("POST", self._route, headers=self._headers, **waiting(wait, body))
            key = reply.pop("key")
            return WorkspaceInfo(**reply), key
        except BaseException as failure:
            if not (isinstance(failure, ApiError) and failure.status < 500):
                await self._abandon(transport)
            raise

    async def make_ready(self, fields: Mapping[str, Any], timeout: float) -> str:
        """Returns its name. It fails with the errors of a creation by kubeconfig."""
        async with self._connected() as transport:
            return await self._make_ready(transport, fields, timeout)

    async def _make_ready(self, transport: AsyncTransport, fields: Mapping[str, Any], timeout: float) -> str:
        deadline = time.monotonic() + timeout
        try:
            info, _ = await self.make(transport, fields, min(timeout, WAIT_SECONDS))
        except NameTakenError as error:
            raise WorkspaceExistsError(error.message, error.status) from None
        except ExecutorOffError as error:
            raise WorkspaceNotReadyError(error.message) from None
        try:
            while info.state == "starting" and time.monotonic() < deadline:
                await async_pause(_POLL_SECONDS)
                info = WorkspaceInfo(**await transport.call("GET", f"{self._route}/{info.name}"))
            if info.state in ("starting", "failed"):
                raise WorkspaceNotReadyError(f"{info.name} is not ready. {info.message or ''}".strip())
        except BaseException:
            await self.undo(transport)
            raise
        return info.name

    async def _abandon(self, transport: AsyncTransport) -> None:
        """For a caller that never gets the workspace, which the API may have made all the same."""
        # What the caller's own key names may be in use since an earlier call, and a later one finds it.
        if not self._is_repeatable:
            await transport.in_parting("DELETE", self._route, headers=self._headers)

    async def undo(self, transport: AsyncTransport | None = None) -> None:
        """Also while the caller is being cancelled. It may have expired or been deleted already."""
        async with self._connected(transport) as usable:
            await self._delete(usable)

    async def _delete(self, transport: AsyncTransport) -> None:
        with async_shield(), contextlib.suppress(WorkspaceNotFoundError):
            await transport.call("DELETE", self._route, headers=self._headers)

    @contextlib.asynccontextmanager
    async def _connected(self, lent: AsyncTransport | None = None) -> AsyncIterator[AsyncTransport]:
        if lent and not lent.is_closed:
            yield lent
            return
        transport = AsyncTransport(self._access.url, self._access.key, _RETRY_SECONDS, WAIT_SECONDS)
        try:
            yield transport
        finally:
            with async_shield():
                await transport.close()


@contextlib.asynccontextmanager
async def by_account(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, url: str | None, timeout: float
) -> AsyncIterator[tuple[str, str]]:
    """Yields its URL and a key."""
    access = AccountAccess.find(url).in_namespace(namespace)
    creation = AsyncCreation(access)
    made = await creation.make_ready({**specs.as_fields(spec), "name": name}, timeout)
    try:
        yield access.url_of(made), access.key
    finally:
        await creation.undo()


@contextlib.asynccontextmanager
async def by_kubeconfig(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, url: str | None, timeout: float
) -> AsyncIterator[tuple[str, str]]:
    """Yields its URL and a key."""
    try:
        from execbay import cluster
    except ModuleNotFoundError as error:
        raise ConfigurationError(NEEDS_EXTRA_OR_ACCOUNT) from error

    made = await async_finish(cluster.create_for_client(spec, name, namespace, timeout), cancellable=True)
    try:
        yield url or made.url, made.key
    finally:
        await async_finish(cluster.delete(made.name, made.namespace, uid=made.uid))
