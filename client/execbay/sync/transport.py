# Written by hack/generate from execbay/aio. Do not edit.
"""HTTP calls, repeated until they get a real answer."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import httpx

from execbay.errors import ApiError, BusyError, ExecbayError, UnreachableError, refusal
from execbay.pauses import pause

# A call can wait for the executor to start, and then for its result.
_TIMEOUT = httpx.Timeout(200, connect=10)
_FIRST_PAUSE_SECONDS = 0.05
_LAST_PAUSE_SECONDS = 2


class Patience:
    """The pauses between attempts at one thing, counted from the first failure."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    def outlast(self, failure: BusyError | UnreachableError) -> None:
        self._deadline = self._deadline or time.monotonic() + self._seconds
        seconds = max(self._pause, failure.retry_after if isinstance(failure, BusyError) else 0)
        if time.monotonic() + seconds > self._deadline:
            raise failure
        self._pause = min(self._pause * 2, _LAST_PAUSE_SECONDS)
        pause(seconds)


class Transport:
    def __init__(self, url: str, key: str, retry_seconds: float) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ExecbayError("The URL must begin with http:// or https://.")
        if not (key.isascii() and key.isprintable()):
            raise ExecbayError("The key has a character that no key has. Copy it again.")
        self.retry_seconds = retry_seconds
        self._http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=_TIMEOUT)
        # A key names its workspace: xb_<namespace>_<workspace>_<random>.
        self.workspace = [*key.split("_"), "", ""][2]
        self.project = f"api/v1/projects/{self.workspace}"

    def call(
        self,
        method: str,
        path: str,
        *,
        once: bool = False,
        final: str | None = None,
        on_doubt: Callable[[], None] | None = None,
        body: Callable[[], bytes | Iterable[bytes]] | None = None,
        **options: Any,
    ) -> Any:
        """With `once`, the API knows a retry by its key. The code in `final` is not retried.

        `on_doubt` runs before repeating an attempt that may have been carried out.
        """
        patience = Patience(self.retry_seconds)
        if once:
            options["headers"] = {"Idempotency-Key": secrets.token_hex(16)}
        while True:
            try:
                with self.open(method, path, content=body and body(), **options) as response:
                    response.read()
                    return response.json()
            except (BusyError, UnreachableError) as failure:
                if isinstance(failure, BusyError) and failure.code == final:
                    raise
                never_sent = isinstance(failure.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
                if on_doubt and not (
                    never_sent or (isinstance(failure, BusyError) and failure.status == 429)
                ):
                    on_doubt()
                patience.outlast(failure)

    @contextlib.contextmanager
    def open(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """One attempt, whose body is still to be read."""
        if "params" in options:
            options["params"] = {
                name: value for name, value in options["params"].items() if value is not None
            }
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise _refusal(response)
                yield response
        except httpx.TransportError as error:
            raise UnreachableError(f"{self._http.base_url} did not answer: {error}") from error

    def close(self) -> None:
        self._http.close()


def _refusal(response: httpx.Response) -> ApiError:
    asked = response.headers.get("retry-after", "")
    try:
        code, message = response.json()["error"], response.json()["message"]
    except (ValueError, KeyError, TypeError):
        # A proxy in front of the API answered.
        code, message = "http_error", f"{response.url} gave {response.status_code}."
    return refusal(response.status_code, code, message, float(asked) if asked.isdecimal() else 0)
