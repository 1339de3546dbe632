"""One command on a server. SSH ends here, and only its encrypted bytes pass through the workspace's pod."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

import asyncssh

from execbay_api.core.errors import ApiError
from execbay_api.core.job_error import JobError
from execbay_api.features.targets import keys
from execbay_api.features.targets.dialling import CONNECT_SECONDS, dialled
from execbay_api.features.targets.pins import Pins
from execbay_api.features.vault.service import Secret
from execbay_crds.target import Hop
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.system.tasks import first_of
from execbay_kube.stream import Stream

_RSA = ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]
_HOST_KEY_TYPES = ["ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)), *_RSA]
# The first two cost asyncssh the least for each packet.
_CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"


class _Client(asyncssh.SSHClient):
    """Offers our key only to a server whose own is pinned."""

    def __init__(self, hop: Hop, key: asyncssh.SSHKey, pins: Pins) -> None:
        self.host_key = ""
        self.failure: Exception | None = None
        self._hop = hop
        self._key: asyncssh.SSHKey | None = key
        self._pins = pins

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        # A later key exchange must not bring another key either.
        offered = keys.one_line(key)
        if (self._pins.expected(self._hop) or self.host_key or offered) != offered:
            self.failure = self._pins.mismatch(self._hop, offered)
            return False
        self.host_key = offered
        return True

    async def public_key_auth_requested(self) -> asyncssh.SSHKey | None:
        key, self._key = self._key, None
        try:
            await self._pins.remember(self._hop, self.host_key)
        except Exception as error:
            self.failure = error
            return None
        return key


@contextlib.asynccontextmanager
async def logged_in(
    stream: Stream, hops: list[Hop], secret: Secret, pins: Pins
) -> AsyncIterator[asyncssh.SSHClientConnection]:
    key = keys.private_key(secret)
    async with contextlib.AsyncExitStack() as cleanup:
        way: dict[str, Any] = {"sock": await cleanup.enter_async_context(dialled(stream, hops[0]))}
        for hop in hops:
            connection = await _log_in(hop, key, secret.binding.ref, pins, way)
            cleanup.push_async_callback(connection.wait_closed)
            cleanup.callback(connection.close)
            way = {"tunnel": connection}
        yield connection


async def run(
    connection: asyncssh.SSHClientConnection,
    command: str,
    stdin: AbstractAsyncContextManager[AsyncIterator[bytes]] | None,
    on_output: Callable[[bytes], Awaitable[None]],
    timeout: float,
) -> int:
    process: asyncssh.SSHClientProcess[bytes]

    async def feed(chunks: AsyncIterator[bytes] | None) -> None:
        # The command may end without reading it all.
        with contextlib.suppress(OSError):
            if chunks:
                async for chunk in chunks:
                    process.stdin.write(chunk)
                    await process.stdin.drain()
            process.stdin.write_eof()
        await asyncio.Future()

    async def collect() -> None:
        while data := await process.stdout.read(FRAME_BYTES):
            await on_output(data)
        await process.wait_closed()

    try:
        async with stdin or contextlib.nullcontext() as chunks, asyncio.timeout(timeout):
            process = await connection.create_process(command, encoding=None, stderr=asyncssh.STDOUT)
            with _killed_on_failure(process):
                await first_of(collect(), feed(chunks))
    except TimeoutError:
        message = f"The command ran for {timeout:g} seconds, and was sent KILL, which a server may ignore."
        raise JobError("timed_out", message) from None
    except ApiError as error:
        raise JobError("stdin_failed", f"stdin_path could not be sent whole. {error.message}") from None
    except asyncssh.ChannelOpenError as error:
        raise JobError(
            "command_refused", f"The server runs no command for this account: {error.reason[:200]}"
        ) from None
    except (asyncssh.Error, OSError):
        raise _lost() from None
    if (code := process.returncode) is None:
        raise _lost()
    return 128 - code if code < 0 else code


@contextlib.contextmanager
def _killed_on_failure(process: asyncssh.SSHClientProcess[bytes]) -> Iterator[None]:
    """Without a terminal, a command outlives its connection, and would take the end for that of its input."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            process.kill()
        raise


async def _log_in(
    hop: Hop, key: asyncssh.SSHKey, ref: str, pins: Pins, way: dict[str, Any]
) -> asyncssh.SSHClientConnection:
    client, expected = _Client(hop, key, pins), (pins.expected(hop) or "").partition(" ")[0]
    preferred = _RSA if expected == "ssh-rsa" else [expected]
    try:
        connection = await asyncssh.connect(
            hop.host,
            hop.port,
            username=hop.user,
            client_factory=lambda: client,
            # Three empty lists leave every key to the client above. Nothing comes from a home folder.
            known_hosts=([], [], []),
            config=None,
            agent_path=None,
            client_keys=None,
            x509_trusted_certs=None,
            gss_host=None,
            preferred_auth="publickey",
            server_host_key_algs=sorted(_HOST_KEY_TYPES, key=lambda each: each not in preferred),
            encryption_algs=_CIPHERS,
            compression_algs=["none"],
            connect_timeout=CONNECT_SECONDS,
            keepalive_interval=20,
            **way,
        )
    except (asyncssh.Error, OSError) as error:
        raise client.failure or _refusal(error, hop, ref) from None
    try:
        # For a server that lets anyone in, and so has asked for no key.
        await pins.remember(hop, client.host_key)
    except BaseException:
        connection.abort()
        raise
    return connection


def _refusal(error: Exception, hop: Hop, ref: str) -> JobError:
    match error:
        case asyncssh.PermissionDenied():
            return JobError(
                "login_refused", f"{hop.endpoint} refused the login of {hop.user} with the key {ref}."
            )
        case asyncssh.ChannelOpenError():
            return JobError(
                "host_unreachable", f"The bastion can't reach {hop.endpoint}: {error.reason[:200]}"
            )
        case TimeoutError():
            return JobError(
                "host_unreachable", f"{hop.endpoint} did not answer SSH in {CONNECT_SECONDS} seconds."
            )
        case _:
            return JobError(
                "handshake_failed", f"{hop.endpoint} did not complete an SSH handshake: {str(error)[:200]}"
            )


def _lost() -> JobError:
    return JobError("connection_lost", "The connection broke while the command ran. Check its effects.")
