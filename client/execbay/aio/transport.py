"""HTTP calls, repeated until they get a real answer."""

import base64
import contextlib
import functools
import logging
import secrets
import ssl
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from typing import Any

import httpx

from execbay.credentials import is_account_key, variable, workspace_in
from execbay.errors import (
    ApiError,
    BusyError,
    ConfigurationError,
    ExecutorStartingError,
    NotFoundError,
    QuotaExceededError,
    UnexpectedReplyError,
    UnreachableError,
    refusal,
)
from execbay.pauses import async_pause, async_shield

# A call can wait for the executor to start, and then for its result.
_TIMEOUT = httpx.Timeout(200, connect=10)
_BEYOND_WAIT_SECONDS = 80
_FIRST_PAUSE_SECONDS = 0.05
_LAST_PAUSE_SECONDS = 2
_PARTING_SECONDS = 5

# Makes a request's content anew for each attempt.
Body = Callable[[], bytes | AsyncIterable[bytes]]

log = logging.getLogger("execbay")


class AsyncPatience:
    """The pauses between attempts at one thing, counted from the first failure."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    async def outlast(self, failure: BusyError | UnreachableError) -> None:
        self._deadline = self._deadline or time.monotonic() + self._seconds
        seconds = max(self._pause, failure.retry_after if isinstance(failure, BusyError) else 0)
        if isinstance(failure, QuotaExceededError) or time.monotonic() + seconds > self._deadline:
            raise failure
        self._pause = min(self._pause * 2, _LAST_PAUSE_SECONDS)
        await async_pause(seconds)


class AsyncTransport:
    def __init__(
        self, url: str, key: str, retry_seconds: float, start_seconds: float, user: str | None = None
    ) -> None:
        """With `user`, the key is that user's password."""
        if not url.lower().startswith(("http://", "https://")):
            raise ConfigurationError("The URL must begin with http:// or https://.")
        try:
            base_url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise ConfigurationError(f"The URL can't be read: {error}") from None
        if user:
            place = base_url.path.rstrip("/").split("/")[-3:]
            if len(place) < 3 or place[0] != "w":
                raise ConfigurationError("A password needs a URL that ends in /w/<namespace>/<workspace>.")
            self.workspace = place[2]
            authorization = "Basic " + base64.b64encode(f"{user}:{key}".encode()).decode()
        else:
            if not (key.isascii() and key.isprintable()):
                raise ConfigurationError("The key has a character that no key has. Copy it again.")
            # A workspace's key names it: xb_<namespace>_<workspace>_<random>.
            self.workspace = workspace_in(url) if is_account_key(key) else [*key.split("_"), "", ""][2]
            authorization = f"Bearer {key}"
        self.retry_seconds = retry_seconds
        self.start_seconds = start_seconds
        self._http = httpx.AsyncClient(
            base_url=base_url,
            headers={"Authorization": authorization},
            timeout=_TIMEOUT,
            verify=_trust(variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR")),
        )
        # By route, the options of a GET that `close` must still send.
        self.farewells: dict[str, dict[str, Any]] = {}

    @property
    def project(self) -> str:
        return f"api/v1/projects/{self.workspace}"

    def turn_to(self, url: str) -> None:
        """From an account's routes to one of its workspaces, on the connection that is open."""
        self._http.base_url = httpx.URL(url)
        self.workspace = workspace_in(url)

    def bare(self, path: str) -> tuple[httpx.URL, str, ssl.SSLContext]:
        """A route's URL, the Authorization header and whom to trust, for a call that is not plain HTTP."""
        trust = _trust(variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR"))
        return self._http.base_url.join(path), self._http.headers["Authorization"], trust

    @property
    def is_closed(self) -> bool:
        return self._http.is_closed

    async def call(
        self,
        method: str,
        path: str,
        *,
        once: bool = False,
        repeatable: bool = True,
        final: str | None = None,
        on_doubt: Callable[[], None] | None = None,
        body: Body | None = None,
        text_type: str | None = None,
        **options: Any,
    ) -> Any:
        """With `once`, the API knows a retry by its key. The code in `final` is not retried.

        `on_doubt` runs before repeating an attempt that may have been carried out. A call that is not
        `repeatable` fails instead. The reply is JSON, or text of the media type `text_type`.
        """
        patience = AsyncPatience(self.retry_seconds)
        if once:
            options["headers"] = {**new_idempotency_key(), **options.get("headers", {})}
        while True:
            try:
                async with self.open(method, path, body=body, **options) as response:
                    await response.aread()
                    return _text(response, text_type) if text_type else _parsed(response)
            except (BusyError, UnreachableError) as failure:
                if isinstance(failure, BusyError) and failure.code == final:
                    raise
                never_sent = isinstance(failure.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
                if not (never_sent or (isinstance(failure, BusyError) and failure.status == 429)):
                    if not repeatable:
                        raise
                    if on_doubt:
                        on_doubt()
                await patience.outlast(failure)

    async def remove(self, path: str, method: str = "DELETE", **options: Any) -> None:
        """An attempt whose answer was lost may be why the next finds nothing there."""
        doubts: set[bool] = set()
        try:
            await self.call(method, path, on_doubt=lambda: doubts.add(True), **options)
        except NotFoundError:
            if not doubts:
                raise

    @contextlib.asynccontextmanager
    async def open(
        self, method: str, path: str, *, body: Body | None = None, **options: Any
    ) -> AsyncIterator[httpx.Response]:
        """One attempt, whose reply is still to be read. Those that meet a starting executor don't count."""
        if "params" in options:
            options["params"] = {
                name: value for name, value in options["params"].items() if value is not None
            }
        deadline, told = time.monotonic() + self.start_seconds, None
        while True:
            try:
                async with self._http.stream(method, path, content=body and body(), **options) as response:
                    if response.is_success:
                        yield response
                        return
                    await response.aread()
            except httpx.RequestError as error:
                raise UnreachableError(f"{self._http.base_url} did not answer: {error}") from error
            failure = _refusal(response)
            seconds = max(failure.retry_after, _FIRST_PAUSE_SECONDS)
            if not isinstance(failure, ExecutorStartingError) or time.monotonic() + seconds > deadline:
                raise failure
            if failure.message != told:
                log.warning("Waiting for %s: %r", self.workspace or "the workspace", told := failure.message)
            await async_pause(seconds)

    async def in_parting(self, method: str, path: str, **options: Any) -> None:
        """One brief attempt that may fail, also while the caller is being cancelled."""
        if self._http.is_closed:
            return
        with async_shield(), contextlib.suppress(httpx.RequestError):
            await self._http.request(method, path, timeout=_PARTING_SECONDS, **options)

    async def close(self) -> None:
        while self.farewells:
            path, options = self.farewells.popitem()
            await self.in_parting("GET", path, **options)
        await self._http.aclose()


@functools.lru_cache(maxsize=1)
def _trust(*_variables: str) -> ssl.SSLContext:
    """Loading the certificates takes longer than a command does. httpx reads these variables itself."""
    return httpx.create_ssl_context()


def new_idempotency_key() -> dict[str, str]:
    return {"Idempotency-Key": secrets.token_hex(16)}


def waiting(seconds: float, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The options of a call whose answer the API holds back for that long."""
    timeout = httpx.Timeout(max(seconds, 0) + _BEYOND_WAIT_SECONDS, connect=_TIMEOUT.connect)
    return {"json": {**(body or {}), "wait": seconds}, "timeout": timeout}


def _parsed(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise _unexpected(response, "JSON") from None


def _text(response: httpx.Response, media_type: str) -> str:
    if not response.headers.get("content-type", "").startswith(media_type):
        raise _unexpected(response, media_type)
    return response.text


def _unexpected(response: httpx.Response, wanted: str) -> UnexpectedReplyError:
    message = f"{response.url} gave no {wanted}. Is that the API, with no sign-in page in front of it?"
    return UnexpectedReplyError(response.status_code, "http_error", message)


def _refusal(response: httpx.Response) -> ApiError:
    asked = response.headers.get("retry-after", "")
    try:
        code, message = response.json()["error"], response.json()["message"]
    except (ValueError, KeyError, TypeError):
        # A proxy in front of the API answered.
        code, message = "http_error", f"{response.url} gave {response.status_code}."
    return refusal(response.status_code, code, message, float(asked) if asked.isdecimal() else 0)
