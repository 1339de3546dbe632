import contextlib
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal, Self
from urllib.parse import quote

from execbay import credentials
from execbay.aio import creation
from execbay.aio.commands import INPUT_BYTES, OUTPUT_BYTES, WHILE_UNREAD, AsyncCommand
from execbay.aio.executor import AsyncJobs, AsyncRequests, AsyncSSH
from execbay.aio.files import AsyncFiles, AsyncLinks
from execbay.aio.ports import AsyncPorts
from execbay.aio.snapshots import AsyncSnapshots
from execbay.aio.transport import AsyncTransport, new_idempotency_key
from execbay.errors import ConfigurationError, ExecbayError, ExecutorOffError, UsageError
from execbay.models import Me, Restarted, Sandbox, Session
from execbay.pauses import async_pause
from execbay.results import Result

# The first call waits this long for the command's end, which saves a short one a second call.
_FIRST_WAIT_SECONDS = 0.05


class AsyncClient:
    """One workspace. `url` and `key` default to the variables EXECBAY_URL and EXECBAY_KEY.

    A `password` of `user` can take the key's place. A call that gets no answer, or a busy one, is retried
    for `retry_seconds`. One that finds the executor still starting is, for `start_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retry_seconds: float = 60,
        start_seconds: float = 600,
        password: str | None = None,
        user: Literal["agent", "owner"] = "agent",
    ) -> None:
        self._transport = self._connect(url, key, password, user, (retry_seconds, start_seconds))
        self._boot_id: str | None = None
        self.name = self._transport.workspace
        self.files = AsyncFiles(self._transport)
        self.links = AsyncLinks(self._transport)
        self.ports = AsyncPorts(self._transport)
        self.snapshots = AsyncSnapshots(self._transport)
        self.jobs = AsyncJobs(self._transport)
        self.ssh = AsyncSSH(self._transport)
        self.requests = AsyncRequests(self._transport)

    def _connect(
        self, url: str | None, key: str | None, password: str | None, user: str, patience: tuple[float, float]
    ) -> AsyncTransport:
        url = _given(url, "EXECBAY_URL")
        if password is None:
            return AsyncTransport(url, _key_for(url, key), *patience)
        if key:
            raise UsageError("Pass a key or a password, not both.")
        return AsyncTransport(url, password, *patience, user)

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
        """Makes a Workspace, and at the end deletes it, by default with its files.

        It uses the account if EXECBAY_KEY is an account's key, and else the kubeconfig. With that, files
        that an earlier Workspace of that name retained are used, and kept.
        `url` is the API's address, where the cluster's own `publicURL` does not work from here.
        """
        way = creation.by_account if credentials.has_account_key() else creation.by_kubeconfig
        async with way(spec or {}, name, namespace, url, timeout) as made, cls(*made) as client:
            yield client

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

    async def restart(self) -> Restarted:
        """Replaces the container, whatever its state. Commands end; files and a kept system stay."""
        return await self._replace_container("v1/restart")

    async def reset(self) -> Restarted:
        """Like `restart`, and discards the saved changes to the system. /workspace and /root stay."""
        return await self._replace_container("v1/reset")

    async def _replace_container(self, route: str) -> Restarted:
        self._boot_id = None
        deadline = time.monotonic() + self._transport.start_seconds
        try:
            return Restarted(**await self._transport.call("POST", route, repeatable=False))
        except ExecutorOffError as off:
            # The new container may be slow to start, and a second call would replace that one too.
            while off.retry_after and time.monotonic() + off.retry_after < deadline:
                if (await self.sandbox()).executor.state not in ("starting", "running"):
                    break
                if boot_id := (await self._transport.call("GET", "v1/sessions"))["boot_id"]:
                    return Restarted(boot_id=boot_id, state="running")
                await async_pause(off.retry_after)
            raise

    async def commands(self) -> list[Session]:
        """This credential's, running or lately ended."""
        return [Session(**each) for each in (await self._transport.call("GET", "v1/sessions"))["sessions"]]

    async def attach(self, command_id: str, *, offset: int = 0) -> AsyncCommand:
        """A command that this credential started, to be read from that byte of its output."""
        if not command_id.strip("."):
            raise UsageError(f"{command_id!r} is no command's id.")
        route = f"v1/sessions/{quote(command_id, safe='')}"
        page = await self._transport.call("GET", route, params={"offset": offset})
        return AsyncCommand(self._transport, page, may_run_on=True)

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
            await self._transport.in_parting("DELETE", f"v1/sessions/{started.id}")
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
        lossless: bool | None = None,
        stdin: str | None = None,
    ) -> AsyncCommand:
        """Without a command it is an interactive shell. `terminal` is columns and rows.

        Its input stays open, unless `stdin` is all of it. By default it is held back for a reader, and runs
        on when there is none. With `lossless=True` it waits for one for good, and with False never.
        """
        size = {"tty": True, "cols": terminal[0], "rows": terminal[1]} if terminal else {}
        fields = {"cwd": cwd, "env": env and dict(env), "user": user, "timeout": timeout, "split": split}
        rest = {"wait": 0, "lossless": lossless is not False, "stdin": stdin}
        return await self._start(command, fields | size | rest, may_run_on=lossless is None)

    async def _start(
        self, command: str | Sequence[str] | None, fields: Mapping[str, Any], may_run_on: bool = False
    ) -> AsyncCommand:
        body: dict[str, Any] = {"lossless": True, **fields, "env": fields["env"] or None}
        if command is None:
            body["interactive"] = True
        else:
            body |= {"command": command} if isinstance(command, str) else {"argv": list(command)}
        boot_id = self._boot_id or (await self._transport.call("GET", "v1/sessions"))["boot_id"]
        key = new_idempotency_key()
        try:
            page = await self._transport.call(
                "POST",
                "v1/exec",
                # Only a retry names the boot: a restart since the last command does a first attempt no harm.
                on_doubt=lambda: body.update(boot_id=boot_id),
                headers=key | (WHILE_UNREAD if may_run_on else {}),
                json=body,
            )
        except BaseException as error:
            if not isinstance(error, ExecbayError):
                # The caller was cancelled or interrupted. If the command has begun, only its key names it.
                await self._transport.in_parting("DELETE", "v1/exec", headers=key)
            raise
        # A retry may have been answered from an earlier boot's record.
        self._boot_id = None if page["state"] == "lost" or "boot_id" in body else page["boot_id"]
        return AsyncCommand(self._transport, page, may_run_on=may_run_on)


def _key_for(url: str, key: str | None) -> str:
    key = _given(key, "EXECBAY_KEY")
    if credentials.is_account_key(key) and not credentials.workspace_in(url):
        raise ConfigurationError(
            "This is an account's key, and the URL names no workspace. "
            "Make one with Account().create(), or open one with Account().get(name)."
        )
    return key


def _given(value: str | None, variable: str) -> str:
    if value := (value or credentials.variable(variable)).strip():
        return value
    raise ConfigurationError(
        f"Set {variable}, or pass it to Client. It is in the Secret of the workspace's key."
    )
