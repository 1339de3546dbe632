# Written by hack/generate from execbay/aio. Do not edit.
"""A new workspace, from the request to its deletion."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from typing import Any

from execbay import specs
from execbay.account_models import WorkspaceInfo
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
from execbay.pauses import finish, pause, shield
from execbay.sync.transport import Transport, new_idempotency_key, waiting

WAIT_SECONDS = 120
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 60


class Creation:
    """Its Idempotency-Key names the workspace before the answer does, and tells it from a namesake."""

    def __init__(self, access: AccountAccess, idempotency_key: str | None = None) -> None:
        self._access = access
        self._route = f"{access.url}/v1/workspaces"
        self._is_repeatable = idempotency_key is not None
        self._headers = (
            new_idempotency_key() if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        )

    def make(
        self, transport: Transport, fields: Mapping[str, Any], wait: float
    ) -> tuple[WorkspaceInfo, str | None]:
        """Returns it with its own key."""
        body = {name: value for name, value in fields.items() if value is not None}
        try:
            reply = transport.call("POST", self._route, headers=self._headers, **waiting(wait, body))
            key = reply.pop("key")
            return WorkspaceInfo(**reply), key
        except BaseException as failure:
            if not (isinstance(failure, ApiError) and failure.status < 500):
                self._abandon(transport)
            raise

    def make_ready(self, fields: Mapping[str, Any], timeout: float) -> str:
        """Returns its name. It fails with the errors of a creation by kubeconfig."""
        with self._connected() as transport:
            return self._make_ready(transport, fields, timeout)

    def _make_ready(self, transport: Transport, fields: Mapping[str, Any], timeout: float) -> str:
        deadline = time.monotonic() + timeout
        try:
            info, _ = self.make(transport, fields, min(timeout, WAIT_SECONDS))
        except NameTakenError as error:
            raise WorkspaceExistsError(error.message, error.status) from None
        except ExecutorOffError as error:
            raise WorkspaceNotReadyError(error.message) from None
        try:
            while info.state == "starting" and time.monotonic() < deadline:
                pause(_POLL_SECONDS)
                info = WorkspaceInfo(**transport.call("GET", f"{self._route}/{info.name}"))
            if info.state in ("starting", "failed"):
                raise WorkspaceNotReadyError(f"{info.name} is not ready. {info.message or ''}".strip())
        except BaseException:
            self.undo(transport)
            raise
        return info.name

    def _abandon(self, transport: Transport) -> None:
        """For a caller that never gets the workspace, which the API may have made all the same."""
        # What the caller's own key names may be in use since an earlier call, and a later one finds it.
        if not self._is_repeatable:
            transport.in_parting("DELETE", self._route, headers=self._headers)

    def undo(self, transport: Transport | None = None) -> None:
        """Also while the caller is being cancelled. It may have expired or been deleted already."""
        with self._connected(transport) as usable:
            self._delete(usable)

    def _delete(self, transport: Transport) -> None:
        with shield(), contextlib.suppress(WorkspaceNotFoundError):
            transport.call("DELETE", self._route, headers=self._headers)

    @contextlib.contextmanager
    def _connected(self, lent: Transport | None = None) -> Iterator[Transport]:
        if lent and not lent.is_closed:
            yield lent
            return
        transport = Transport(self._access.url, self._access.key, _RETRY_SECONDS, WAIT_SECONDS)
        try:
            yield transport
        finally:
            with shield():
                transport.close()


@contextlib.contextmanager
def by_account(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, url: str | None, timeout: float
) -> Iterator[tuple[str, str]]:
    """Yields its URL and a key."""
    access = AccountAccess.find(url).in_namespace(namespace)
    creation = Creation(access)
    made = creation.make_ready({**specs.as_fields(spec), "name": name}, timeout)
    try:
        yield access.url_of(made), access.key
    finally:
        creation.undo()


@contextlib.contextmanager
def by_kubeconfig(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, url: str | None, timeout: float
) -> Iterator[tuple[str, str]]:
    """Yields its URL and a key."""
    try:
        from execbay import cluster
    except ModuleNotFoundError as error:
        raise ConfigurationError(NEEDS_EXTRA_OR_ACCOUNT) from error

    made = finish(cluster.create_for_client(spec, name, namespace, timeout), cancellable=True)
    try:
        yield url or made.url, made.key
    finally:
        finish(cluster.delete(made.name, made.namespace, uid=made.uid))
