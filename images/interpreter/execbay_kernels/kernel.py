"""One Jupyter kernel, which runs one cell at a time."""

import asyncio
import contextlib
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.manager import AsyncKernelManager

from execbay_kernels.refusal import RefusalError

Listener = Callable[[str, dict[str, Any]], None]

_START_SECONDS = 50
_CHECK_SECONDS = 0.25
# A kernel ignores an interrupt that comes just before the cell begins.
_INTERRUPT_SECONDS = 2


class KernelEndedError(Exception):
    pass


class Kernel:
    def __init__(self, name: str, files: Path) -> None:
        # Sockets in a private folder, since any port could be reached through a preview.
        self._manager = AsyncKernelManager(
            kernel_name=name, transport="ipc", ip=str(files), connection_file=f"{files}.json"
        )
        self._cells: dict[str, tuple[Listener, asyncio.Event]] = {}
        self._is_stopped = False

    async def start(self, cwd: str) -> None:
        try:
            # The kernel would copy all that its child processes print to our log.
            await self._manager.start_kernel(cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            self._client = self._manager.client()
            # Past its limit a queue drops messages, the end of a cell included.
            self._client.context.setsockopt(zmq.RCVHWM, 0)
            self._client.start_channels(stdin=False, hb=False, control=False)
            await self._client.wait_for_ready(_START_SECONDS)
        except (OSError, RuntimeError) as error:
            await self._shut_down()
            raise RefusalError("failed", f"The kernel did not start: {error}") from None
        self._readers = [asyncio.create_task(each) for each in (self._read_output(), self._drop_replies())]

    async def stop(self) -> None:
        if not self._is_stopped:
            self._is_stopped = True
            for each in self._readers:
                each.cancel()
            self._client.stop_channels()
            await self._shut_down()

    async def is_alive(self) -> bool:
        return not self._is_stopped and await self._manager.is_alive()

    async def run(self, code: str, listener: Listener, unwanted: asyncio.Event) -> None:
        """Returns when the cell has ended. While it is `unwanted`, it is interrupted."""
        await self._execute(code, listener, unwanted, silent=False)

    async def run_silently(self, code: str) -> None:
        await self._execute(code, lambda *_: None, asyncio.Event(), silent=True)

    async def _execute(self, code: str, listener: Listener, unwanted: asyncio.Event, silent: bool) -> None:
        if self._is_stopped:
            raise KernelEndedError
        cell = self._client.execute(
            code, silent=silent, store_history=not silent, allow_stdin=False, stop_on_error=False
        )
        ended = asyncio.Event()
        self._cells[cell] = (listener, ended)
        interrupting = asyncio.create_task(self._interrupt(unwanted))
        try:
            while not ended.is_set():
                if not await self.is_alive():
                    raise KernelEndedError
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), _CHECK_SECONDS)
        finally:
            interrupting.cancel()
            del self._cells[cell]

    async def _interrupt(self, unwanted: asyncio.Event) -> None:
        await unwanted.wait()
        while await self.is_alive():
            await self._manager.interrupt_kernel()
            await asyncio.sleep(_INTERRUPT_SECONDS)

    async def _read_output(self) -> None:
        """Also between cells, when a thread may print and nobody listens."""
        while True:
            message = await self._client.get_iopub_msg()
            if cell := self._cells.get(message["parent_header"].get("msg_id")):
                listener, ended = cell
                if message["msg_type"] != "status":
                    listener(message["msg_type"], message["content"])
                elif message["content"]["execution_state"] == "idle":
                    ended.set()
            # A message that is there already is returned without a turn for the other tasks.
            await asyncio.sleep(0)

    async def _drop_replies(self) -> None:
        while True:
            await self._client.get_shell_msg()

    async def _shut_down(self) -> None:
        if self._manager.has_kernel:
            await self._manager.shutdown_kernel(now=True)
