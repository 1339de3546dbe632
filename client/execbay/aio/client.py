import contextlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self

from execbay.aio.commands import INPUT_BYTES, OUTPUT_BYTES, AsyncCommand
from execbay.aio.executor import AsyncJobs, AsyncRequests, AsyncSSH
from execbay.aio.files import AsyncFiles, AsyncLinks
from execbay.aio.transport import AsyncTransport
from execbay.errors import NEEDS_EXTRA, ExecbayError
from execbay.models import Me, Sandbox
from execbay.pauses import async_finish, async_shield
from execbay.results import Result

# The first call waits this long for the command's end, which saves a short one a second call.
_FIRST_WAIT_SECONDS = 0.05
_CANCEL_SECONDS = 5


class AsyncClient:
    """One workspace. `url` and `key` default to the variables EXECBAY_URL and EXECBAY_KEY.

    A call that gets no answer, or a busy one, is retried for `retry_seconds`.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60) -> None:
        self._transport = AsyncTransport(
            _given(url, "EXECBAY_URL"), _given(key, "EXECBAY_KEY"), retry_seconds
        )
        self._boot_id: str | None = None
        self.name = self._transport.workspace
        self.files = AsyncFiles(self._transport)
        self.links = AsyncLinks(self._transport)
        self.jobs = AsyncJobs(self._transport)
        self.ssh = AsyncSSH(self._transport)
        self.requests = AsyncRequests(self._transport)

    @classmethod
    @contextlib.asynccontextmanager
    async def create(
        cls,
        spec: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        namespace: str | None = None,
        url: str | None = None,
        timeout: float = 300,
    ) -> AsyncIterator[Self]:
        """Makes a Workspace with the kubeconfig, and at the end deletes it, by default with its files.

        `url` is the API's address, where the cluster's own `publicURL` does not work from here.
        """
        try:
            from execbay import cluster
        except ModuleNotFoundError as error:
            raise ExecbayError(NEEDS_EXTRA) from error

        made = await async_finish(cluster.create_for_client(spec or {}, name, namespace, timeout))
        try:
            async with cls(url or made.url, made.key) as client:
                yield client
        finally:
            await async_finish(cluster.delete(made.name, made.namespace))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def me(self) -> Me:
        return Me(**await self._transport.call("GET", "v1/me"))

    async def sandbox(self) -> Sandbox:
        """The executor's state, and the jail's limits."""
        return Sandbox(**await self._transport.call("GET", f"{self._transport.project}/executor/sandbox"))

    async def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        stdin: str | bytes = "",
        timeout: float | None = 3600,
        split: bool = False,
        max_output: int = OUTPUT_BYTES,
    ) -> Result:
        """Runs a shell script, or a list of arguments, to its end; a retry never runs it twice.

        The command reads `stdin` and then the end of input. The last `max_output` bytes are returned.
        """
        is_inline = not stdin or (isinstance(stdin, str) and len(stdin) <= INPUT_BYTES // 8)
        fields = {"cwd": cwd, "env": env and dict(env), "user": user, "timeout": timeout, "split": split}
        inline = {"stdin": stdin or "", "wait": _FIRST_WAIT_SECONDS} if is_inline else {"wait": 0}
        started = await self._start(command, fields | inline)
        later = None if is_inline else stdin.encode() if isinstance(stdin, str) else stdin
        try:
            return await started.wait(later, max_output=max_output)
        except ExecbayError:
            raise
        except BaseException:
            # The caller was cancelled or interrupted, and has no handle with which to end the command.
            with async_shield(), contextlib.suppress(ExecbayError):
                route = f"v1/sessions/{started.id}"
                async with self._transport.open("DELETE", route, timeout=_CANCEL_SECONDS):
                    pass
            raise

    async def start(
        self,
        command: str | Sequence[str] | None = None,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        timeout: float | None = 3600,
        split: bool = False,
        terminal: tuple[int, int] | None = None,
        lossless: bool = True,
    ) -> AsyncCommand:
        """Its input stays open. Without a command it is an interactive shell. `terminal` is columns and rows.

        With `lossless`, it is held back while you leave its output unread. Turn that off for a server.
        """
        size = {"tty": True, "cols": terminal[0], "rows": terminal[1]} if terminal else {}
        fields = {"cwd": cwd, "env": env and dict(env), "user": user, "timeout": timeout, "split": split}
        return await self._start(command, fields | size | {"wait": 0, "lossless": lossless})

    async def _start(self, command: str | Sequence[str] | None, fields: Mapping[str, Any]) -> AsyncCommand:
        body: dict[str, Any] = {"lossless": True, **fields, "env": fields["env"] or None}
        if command is None:
            body["interactive"] = True
        else:
            body |= {"command": command} if isinstance(command, str) else {"argv": list(command)}
        boot_id = self._boot_id or (await self._transport.call("GET", "v1/sessions"))["boot_id"]
        page = await self._transport.call(
            "POST",
            "v1/exec",
            once=True,
            # Only a retry names the boot: for a first attempt, a restart since the last command is no harm.
            on_doubt=lambda: body.update(boot_id=boot_id),
            json=body,
        )
        self._boot_id = None if page["state"] == "lost" else page["boot_id"]
        return AsyncCommand(self._transport, page)


def _given(value: str | None, variable: str) -> str:
    if value := (value or os.environ.get(variable, "")).strip():
        return value
    raise ExecbayError(f"Set {variable}, or pass it to Client. It is in the Secret of the workspace's key.")
