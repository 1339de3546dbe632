"""Answers requests on the socket that it is started with."""

import asyncio
import contextlib
import hmac
import json
import socket
import sys
from pathlib import Path
from typing import Any

from execbay_kernels import events, variables
from execbay_kernels.contexts import Context, Contexts
from execbay_kernels.kernel import KernelEndedError
from execbay_kernels.refusal import RefusalError

OUTPUT_BYTES = 64 * 2**20

_REQUEST_BYTES = 32 * 2**20
# Under a cell that prints nothing, this keeps the workspace awake, and lets the API notice who has left.
_BEAT_SECONDS = 0.5
_ENDED = (
    "The kernel ended, and its variables with it: it exited, ran out of memory, or was restarted or removed."
)


class Server:
    def __init__(self, folder: Path) -> None:
        self._token = (folder / "token").read_bytes()
        self._contexts = Contexts(folder)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        beating = asyncio.create_task(_beat(writer))
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            try:
                if not hmac.compare_digest((await reader.readline()).strip(), self._token):
                    raise RefusalError("token", "The token is wrong.")
                writer.write(events.line("welcome"))
                await self._answer(json.loads(await reader.readline()), reader, writer)
            except RefusalError as refusal:
                writer.write(events.line("refusal", kind=refusal.kind, message=str(refusal)[:1000]))
            finally:
                beating.cancel()

    async def _answer(
        self, request: dict[str, Any], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        contexts, described = self._contexts, []
        match request["call"]:
            case "run":
                chosen = request["context"]
                context = contexts.find(chosen) if chosen else contexts.default(request["language"])
                variables.check(context.language, request["env"])
                writer.write(events.line("contexts", contexts=[context.describe()]))
                await _run(context, request["code"], request["env"], reader, writer)
                return
            case "create":
                described = [(await contexts.create(request["language"], request["cwd"])).describe()]
            case "list":
                described = contexts.describe()
            case "restart":
                await contexts.find(request["context"]).restart()
            case "remove":
                await contexts.remove(request["context"])
            case unknown:
                raise RefusalError("invalid", f"This image is too old for the call {unknown!r}.")
        writer.write(events.line("contexts", contexts=described))


async def _run(
    context: Context,
    code: str,
    env: dict[str, str],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    """A kernel can't be made to wait for its reader, so the limit on output is what bounds our memory."""
    unwanted, room = asyncio.Event(), OUTPUT_BYTES

    def pass_on(kind: str, content: dict[str, Any]) -> None:
        nonlocal room
        for line in () if unwanted.is_set() else events.of_message(kind, content):
            if (room := room - len(line)) < 0:
                cause = f"The code was interrupted after {OUTPUT_BYTES >> 20} MiB of output. Write to a file."
                writer.write(events.error("OutputTooLarge", cause))
                unwanted.set()
                return
            writer.write(line)

    async def notice_hang_up() -> None:
        with contextlib.suppress(OSError):
            await reader.read(1)
        unwanted.set()

    noticing = asyncio.create_task(notice_hang_up())
    try:
        await context.run(code, env, pass_on, unwanted)
    except KernelEndedError:
        writer.write(events.error("KernelEnded", _ENDED))
    except RefusalError as refusal:
        writer.write(events.error("KernelUnavailable", str(refusal)))
    finally:
        noticing.cancel()
    writer.write(events.line("end"))


async def _beat(writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(_BEAT_SECONDS)
    while not writer.is_closing():
        writer.write(b"\n")
        await asyncio.sleep(_BEAT_SECONDS)


async def _main(descriptor: int, folder: Path) -> None:
    listener = socket.socket(fileno=descriptor)
    server = await asyncio.start_server(Server(folder).serve, sock=listener, limit=_REQUEST_BYTES)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(int(sys.argv[1]), Path(sys.argv[2])))
