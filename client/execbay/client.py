import base64
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from execbay.errors import CommandLostError, ExecbayError
from execbay.results import Result
from execbay.transport import Transport

# Only the last 4 MiB are kept, so a long command's output has to be read while it is written.
_FIRST_WAIT_SECONDS = 0.05
_READ_WAIT_SECONDS = 20


class Client:
    """One workspace. `url` and `key` default to the variables EXECBAY_URL and EXECBAY_KEY.

    A call that gets no answer, or a busy one, is retried for `retry_seconds`.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60) -> None:
        self._transport = Transport(_given(url, "EXECBAY_URL"), _given(key, "EXECBAY_KEY"), retry_seconds)
        self._boot_id: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        stdin: str = "",
        timeout: float | None = 3600,
        split: bool = False,
        max_output: int = 64 * 1024 * 1024,
    ) -> Result:
        """Runs a shell script, or a list of arguments, to its end; a retry never runs it twice.

        The command reads `stdin` and then the end of input. The last `max_output` bytes are returned.
        """
        what = {"command": command} if isinstance(command, str) else {"argv": list(command)}
        optional = {"cwd": cwd, "env": env and dict(env), "user": user}
        body: dict[str, Any] = {
            **what,
            "stdin": stdin,
            "timeout": timeout,
            "split": split,
            "wait": _FIRST_WAIT_SECONDS,
        }
        body |= {name: value for name, value in optional.items() if value}
        kept = {name: bytearray() for name in ("output", "stdout", "stderr")}
        truncated = False
        for page in self._pages(body):
            for name, data in kept.items():
                data += base64.b64decode(page.get(f"{name}_base64") or "")
                truncated = truncated or page["truncated"] or len(data) > max_output
                del data[: max(0, len(data) - max_output)]
        if page["state"] == "lost":
            self._boot_id = None
            raise CommandLostError(page["error"], page["message"], bytes(kept["output"]))
        return Result(
            **{
                name: page[name] for name in ("id", "exit_code", "timed_out", "cancelled", "error", "message")
            },
            output_bytes=bytes(kept["output"]),
            stdout_bytes=bytes(kept["stdout"]),
            stderr_bytes=bytes(kept["stderr"]),
            truncated=truncated,
        )

    def _pages(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        boot_id = self._boot_id or self._transport.call("GET", "v1/sessions")["boot_id"]
        page = self._transport.call(
            "POST",
            "v1/exec",
            # Only a retry names the boot: for a first attempt, a restart since the last command is no harm.
            on_doubt=lambda: body.update(boot_id=boot_id),
            json=body,
            headers={"Idempotency-Key": secrets.token_hex(16)},
        )
        self._boot_id = page["boot_id"]
        yield page
        while page["state"] == "running" or page["next_offset"] < page["available_offset"]:
            query = {"offset": page["next_offset"], "wait": _READ_WAIT_SECONDS}
            yield (page := self._transport.call("GET", f"v1/sessions/{page['id']}", params=query))


def _given(value: str | None, variable: str) -> str:
    if value := (value or os.environ.get(variable, "")).strip():
        return value
    raise ExecbayError(f"Set {variable}, or pass it to Client. It is in the Secret of the workspace's key.")
