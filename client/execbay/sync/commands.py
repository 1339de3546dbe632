# Written by hack/generate from execbay/aio. Do not edit.
import base64
import contextlib
from collections.abc import Iterator
from typing import Any, Literal

from execbay.errors import BusyError, CommandLostError, ConflictError
from execbay.models import Session
from execbay.results import Chunk, Result
from execbay.sync.transport import Transport

INPUT_BYTES = 1024 * 1024
OUTPUT_BYTES = 64 * 1024 * 1024
# How long a command that was started with this header is held back for a reader, before it runs on.
HOLD_HEADER = "X-Hold-Seconds"
WHILE_UNREAD = {HOLD_HEADER: "3"}

# Only a reader that was killed leaves it waiting for so long.
_WHILE_READ = {HOLD_HEADER: "600"}
_WAIT_SECONDS = 20
# Short, since a command that is not reading its input may be waiting for us to read its output.
_ROOM_SECONDS = 0.2


class Command:
    """A command that has been started. One thread or task may read it while others send to it."""

    def __init__(self, transport: Transport, first_page: dict[str, Any], *, may_run_on: bool = False) -> None:
        self.id: str = first_page["id"]
        self._transport = transport
        self._route = f"v1/sessions/{self.id}"
        self._page = first_page
        self._is_page_new = True
        self._result: Result | None = None
        self._may_run_on = may_run_on
        self._readers = 0
        self._newest = first_page

    @property
    def exit_code(self) -> int | None:
        """None until its output has been read to the end."""
        return None if self._has_more else int(self._page["exit_code"])

    @property
    def waiting_for_input(self) -> bool:
        """As of the last reply. `status` asks anew."""
        return bool(self._newest.get("waiting_for_input"))

    @property
    def notice(self) -> str | None:
        """As of the last reply, such as that a background process was ended."""
        return self._newest.get("notice")

    def status(self) -> Session:
        """Takes none of its output."""
        query = {"offset": self._page["next_offset"]}
        page = self._newest = self._transport.call("GET", self._route, params=query)
        return Session(**{name: page[name] for name in Session.model_fields if name in page})

    def stream(self) -> Iterator[Chunk]:
        """Its output as it comes, from where the last reading stopped."""
        with self._reading():
            while self._is_page_new or self._has_more:
                if (chunk := self._read(_WAIT_SECONDS)).data:
                    yield chunk

    def send(self, data: str | bytes = b"", *, eof: bool = False) -> None:
        """Blocks while the command has 4 MiB of input unread."""
        whole = data.encode() if isinstance(data, str) else data
        for start in range(0, len(whole) or 1, INPUT_BYTES):
            is_last = start + INPUT_BYTES >= len(whole)
            while not self._offer(whole[start : start + INPUT_BYTES], eof and is_last, _WAIT_SECONDS):
                pass

    def signal(self, name: Literal["INT", "TERM", "KILL", "HUP"]) -> None:
        self._transport.call("POST", f"{self._route}/input", once=True, json={"signal": name})

    def resize(self, cols: int, rows: int) -> None:
        self._transport.call("POST", f"{self._route}/input", json={"cols": cols, "rows": rows})

    def cancel(self) -> None:
        """Ends it, and everything that it started. `wait` then returns its result."""
        self._transport.call("DELETE", self._route)

    def wait(self, stdin: bytes | None = None, *, max_output: int = OUTPUT_BYTES) -> Result:
        """Sends `stdin` and then the end of input, if it is given, and collects the output that is unread."""
        with self._reading():
            self._result = self._result or self._collect(stdin, max_output)
        return self._result

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        """When the last reader leaves early, the command is told to wait for none."""
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            if not self._readers and (farewell := self._transport.farewells.get(self._route)):
                if self._page["state"] == "running":
                    self._transport.in_parting("GET", self._route, **farewell)
                if not self._readers:
                    self._transport.farewells.pop(self._route, None)

    def _collect(self, stdin: bytes | None, max_output: int) -> Result:
        kept, truncated = [bytearray(), bytearray(), bytearray()], False
        position = None if stdin is None else 0
        try:
            while self._is_page_new or self._has_more:
                if stdin is not None and position is not None:
                    position = self._feed(stdin, position)
                chunk = self._read(_WAIT_SECONDS if position is None else 0)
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
            notice=self._page.get("notice"),
            **facts,
        )

    @property
    def _has_more(self) -> bool:
        page = self._page
        return bool(page["state"] != "exited" or page["next_offset"] < page["available_offset"])

    def _feed(self, stdin: bytes, position: int) -> int | None:
        """Returns the next position, or None once there is nothing more to send."""
        if self._page["available_offset"] - self._page["next_offset"] > 0:
            return position
        end = position + INPUT_BYTES
        try:
            is_taken = self._offer(stdin[position:end], end >= len(stdin), _ROOM_SECONDS)
        except ConflictError as refusal:
            if refusal.code not in ("not_running", "input_closed"):
                raise
            return None
        return position if not is_taken else end if end < len(stdin) else None

    def _offer(self, data: bytes, eof: bool, seconds: float) -> bool:
        body = {"data_base64": base64.b64encode(data).decode(), "eof": eof, "wait": seconds}
        try:
            self._transport.call("POST", f"{self._route}/input", once=True, final="input_full", json=body)
        except BusyError as refusal:
            if refusal.code != "input_full":
                raise
            return False
        return True

    def _next_page(self, seconds: float) -> dict[str, Any]:
        place, headers = {"offset": self._page["next_offset"]}, {}
        if self._may_run_on:
            headers = _WHILE_READ
            self._transport.farewells[self._route] = {"params": place, "headers": WHILE_UNREAD}
        query = {**place, "wait": seconds}
        page: dict[str, Any] = self._transport.call("GET", self._route, params=query, headers=headers)
        self._newest = page
        return page

    def _read(self, seconds: float) -> Chunk:
        page = self._page
        if not self._is_page_new:
            if page["state"] == "lost" and page["next_offset"] >= page["available_offset"]:
                raise CommandLostError(page["error"], page["message"])
            page = self._page = self._next_page(seconds)
        elif self._may_run_on and page["state"] == "running" and page["output_base64"]:
            # The reader may take its time over this first page, and the command does not know of it yet.
            self._next_page(0)
        self._is_page_new = False
        data, stdout, stderr = (
            base64.b64decode(page[f"{name}_base64"] or "") for name in ("output", "stdout", "stderr")
        )
        return Chunk(data, stdout, stderr, follows_gap=page["truncated"])
