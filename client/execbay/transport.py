"""HTTP calls that are safe to repeat, repeated until they get a real answer."""

import time
from collections.abc import Callable
from typing import Any

import httpx

from execbay.errors import ApiError, UnreachableError

# A call can wait for the executor to start, and then for the command.
_TIMEOUT = httpx.Timeout(120, connect=10)
_FIRST_PAUSE_SECONDS = 0.05
_LAST_PAUSE_SECONDS = 2
_PASSING_STATUSES = (429, 502, 503, 504)


class Transport:
    def __init__(self, url: str, key: str, retry_seconds: float) -> None:
        self._http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=_TIMEOUT)
        self._retry_seconds = retry_seconds

    def call(self, method: str, path: str, on_doubt: Callable[[], None] | None = None, **options: Any) -> Any:
        """`on_doubt` runs before repeating a call that may have been carried out."""
        pause, deadline = _FIRST_PAUSE_SECONDS, None
        while True:
            failure: ApiError | UnreachableError
            try:
                response = self._http.request(method, path, **options)
            except httpx.TransportError as error:
                failure = UnreachableError(f"{self._http.base_url} did not answer: {error}")
                in_doubt, asked_pause = not isinstance(error, httpx.ConnectError), 0.0
            else:
                if response.is_success:
                    return response.json()
                failure = _refusal(response)
                if response.status_code not in _PASSING_STATUSES:
                    raise failure
                retry_after = response.headers.get("retry-after", "")
                in_doubt, asked_pause = (
                    response.is_server_error,
                    float(retry_after.isdecimal() and retry_after),
                )
            deadline = deadline or time.monotonic() + self._retry_seconds
            if time.monotonic() + max(pause, asked_pause) > deadline:
                raise failure
            if in_doubt and on_doubt:
                on_doubt()
            time.sleep(max(pause, asked_pause))
            pause = min(pause * 2, _LAST_PAUSE_SECONDS)

    def close(self) -> None:
        self._http.close()


def _refusal(response: httpx.Response) -> ApiError:
    try:
        reply = response.json()
        return ApiError(response.status_code, reply["error"], reply["message"])
    except (ValueError, KeyError, TypeError):
        # A proxy in front of the API answered.
        return ApiError(response.status_code, "http_error", f"{response.url} gave {response.status_code}.")
