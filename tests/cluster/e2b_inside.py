"""One sandbox through both of E2B's Python SDKs, and through plain HTTP for what no SDK would send."""

import asyncio
import contextlib
import inspect
import json
import struct
import threading

import httpx
from e2b import AsyncCommandHandle, AsyncSandbox, AsyncWatchHandle, Sandbox
from e2b.sandbox.filesystem.filesystem import AsyncFileStreamReader
from e2b.sandbox_async.commands.command import Commands
from e2b.sandbox_async.commands.pty import Pty
from e2b.sandbox_async.filesystem.filesystem import Filesystem

_ASYNC = (
    AsyncSandbox,
    AsyncCommandHandle,
    AsyncWatchHandle,
    AsyncFileStreamReader,
    Commands,
    Pty,
    Filesystem,
)


class Awaiting:
    """Calls the async SDK on a loop of its own and waits, so that one test serves both SDKs."""

    def __init__(self, inner, loop):
        self.inner, self._loop = inner, loop

    def __getattr__(self, name):
        found = getattr(self.inner, name)
        if not inspect.isroutine(found):
            return self._wrapped(found)

        async def call(*arguments, **options):
            result = found(*arguments, **options)
            return await result if inspect.isawaitable(result) else result

        return lambda *arguments, **options: self.result_of(call(*arguments, **options))

    def result_of(self, coroutine):
        return self._wrapped(asyncio.run_coroutine_threadsafe(coroutine, self._loop).result())

    def _wrapped(self, value):
        return Awaiting(value, self._loop) if isinstance(value, _ASYNC) else value


def create(options, **creation):
    return Sandbox.create(timeout=1800, **{"request_timeout": 300, **options}, **creation)


def is_async(sandbox):
    return isinstance(sandbox, Awaiting)


def chunks_for(sandbox, chunks):
    async def each():
        for chunk in chunks:
            yield chunk

    return each() if is_async(sandbox) else iter(chunks)


def stream_input(sandbox, group, pid, chunks):
    """The sync SDK takes an iterable, and the async one gives a handle."""
    if not is_async(sandbox):
        return group.stream_input(pid, iter(chunks), timeout=120)

    async def send():
        handle = group.inner.stream_input(pid, timeout=120)
        for chunk in chunks:
            await handle.send(chunk)
        await handle.close()

    return group.result_of(send())


@contextlib.contextmanager
def both_sdks(options, **creation):
    """The account's end takes the sandbox with it."""
    sync = create(options, **creation)
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield {
                "sync": sync,
                "async": Awaiting(None, loop).result_of(AsyncSandbox.connect(sync.sandbox_id, **options)),
            }
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


def daemon_of(sandbox, url=None):
    headers = sandbox.connection_config.sandbox_headers
    return httpx.Client(base_url=url or sandbox.envd_api_url, headers=headers, trust_env=False, timeout=60)


def envelope(message, flags=0):
    data = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(data)) + data


def streamed(daemon, method, body, **headers):
    """The messages of the reply as they come. The last is the stream's end."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/connect+json"
    with daemon.stream("POST", method, content=body, headers=headers) as response:
        assert response.status_code == 200
        unread = b""
        for chunk in response.iter_bytes():
            unread += chunk
            while len(unread) >= 5 and len(unread) >= (end := 5 + int.from_bytes(unread[1:5])):
                yield json.loads(unread[5:end])
                unread = unread[end:]
