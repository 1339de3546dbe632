import base64
from collections.abc import AsyncIterator
from typing import Any, Literal

from execbay.aio.transport import AsyncTransport
from execbay.errors import BusyError, CommandLostError, ConflictError
from execbay.results import Chunk, Result

INPUT_BYTES = 1024 * 1024
OUTPUT_BYTES = 64 * 1024 * 1024

_WAIT_SECONDS = 20
# Short, since a command that is not reading its input may be waiting for us to read its output.
_ROOM_SECONDS = 0.2


class AsyncCommand:
    """A command that has been started. One thread or task may read it while others send to it."""

    def __init__(self, transport: AsyncTransport, first_page: dict[str, Any]) -> None:
        self.id: str = first_page["id"]
        self._transport = transport
        self._route = f"v1/sessions/{self.id}"
        self._page = first_page
        self._is_page_new = True
        self._result: Result | None = None

    @property
    def exit_code(self) -> int | None:
        """None until its output has been read to the end."""
        return None if self._has_more else int(self._page["exit_code"])

    async def stream(self) -> AsyncIterator[Chunk]:
        """Its output as it comes, from where the last reading stopped."""
        while self._is_page_new or self._has_more:
            if (chunk := await self._read(_WAIT_SECONDS)).data:
                yield chunk

    async def send(self, data: str | bytes = b"", *, eof: bool = False) -> None:
        """Blocks while the command has 4 MiB of input unread."""
        whole = data.encode() if isinstance(data, str) else data
        for start in range(0, len(whole) or 1, INPUT_BYTES):
            is_last = start + INPUT_BYTES >= len(whole)
            while not await self._offer(whole[start : start + INPUT_BYTES], eof and is_last, _WAIT_SECONDS):
                pass

    async def signal(self, name: Literal["INT", "TERM", "KILL", "HUP"]) -> None:
        await self._transport.call("POST", f"{self._route}/input", once=True, json={"signal": name})

    async def resize(self, cols: int, rows: int) -> None:
        await self._transport.call("POST", f"{self._route}/input", json={"cols": cols, "rows": rows})

    async def cancel(self) -> None:
        """Ends it, and everything that it started. `wait` then returns its result."""
        await self._transport.call("DELETE", self._route)

    async def wait(self, stdin: bytes | None = None, *, max_output: int = OUTPUT_BYTES) -> Result:
        """Sends `stdin` and then the end of input, if it is given, and collects the output that is unread."""
        self._result = self._result or await self._collect(stdin, max_output)
        return self._result

    async def _collect(self, stdin: bytes | None, max_output: int) -> Result:
        kept, truncated = [bytearray(), bytearray(), bytearray()], False
        position = None if stdin is None else 0
        try:
            while self._is_page_new or self._has_more:
                if stdin is not None and position is not None:
                    position = await self._feed(stdin, position)
                chunk = await self._read(_WAIT_SECONDS if position is None else 0)
                for data, piece in zip(kept, (chunk.data, chunk.stdout, chunk.stderr), strict=True):
                    data += piece
                    truncated = truncated or chunk.follows_gap or len(data) > max_output
                    del data[: max(0, len(data) - max_output)]
        except CommandLostError as lost:
            lost.output_bytes = bytes(kept[0])
            raise
        facts = {
            name: self._page[name] for name in ("exit_code", "timed_out", "cancelled", "error", "message")
        }
        output, stdout, stderr = map(bytes, kept)
        return Result(
            self.id,
            output_bytes=output,
            stdout_bytes=stdout,
            stderr_bytes=stderr,
            truncated=truncated,
            is_split=self._page["stdout_base64"] is not None,
            **facts,
        )

    @property
    def _has_more(self) -> bool:
        page = self._page
        return bool(page["state"] != "exited" or page["next_offset"] < page["available_offset"])

    async def _feed(self, stdin: bytes, position: int) -> int | None:
        """Returns the next position, or None once there is nothing more to send."""
        if self._page["available_offset"] - self._page["next_offset"] > 0:
            return position
        end = position + INPUT_BYTES
        try:
            is_taken = await self._offer(stdin[position:end], end >= len(stdin), _ROOM_SECONDS)
        except ConflictError as refusal:
            if refusal.code not in ("not_running", "input_closed"):
                raise
            return None
        return position if not is_taken else end if end < len(stdin) else None

    async def _offer(self, data: bytes, eof: bool, seconds: float) -> bool:
        body = {"data_base64": base64.b64encode(data).decode(), "eof": eof, "wait": seconds}
        try:
            await self._transport.call(
                "POST", f"{self._route}/input", once=True, final="input_full", json=body
            )
        except BusyError as refusal:
            if refusal.code != "input_full":
                raise
            return False
        return True

    async def _read(self, seconds: float) -> Chunk:
        page = self._page
        if not self._is_page_new:
            if page["state"] == "lost" and page["next_offset"] >= page["available_offset"]:
                raise CommandLostError(page["error"], page["message"])
            query = {"offset": page["next_offset"], "wait": seconds}
            page = self._page = await self._transport.call("GET", self._route, params=query)
        self._is_page_new = False
        data, stdout, stderr = (
            base64.b64decode(page[f"{name}_base64"] or "") for name in ("output", "stdout", "stderr")
        )
        return Chunk(data, stdout, stderr, follows_gap=page["truncated"])
