"""Serves `true` as a supervisor does, and prints the Python calls of the quickest, one a line.

It reaps every child and takes over signals, so it runs as a program of its own.
"""

import asyncio
import json
import os
import signal
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

from execbay_executor.archives.pausing import Pause
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.calls.sessions import StartSession
from execbay_executor.protocol.frames import Decoder, Frame, FrameType, encode
from execbay_executor.protocol.requests import encode as message_of
from execbay_executor.server import streams
from execbay_executor.server.activity import Activity
from execbay_executor.server.routes import route
from execbay_executor.shell.essentials import Essentials
from execbay_executor.shell.keeper import Keeper
from execbay_executor.shell.kept_records import KeptRecords
from execbay_executor.shell.sessions import Sessions
from execbay_executor.shell.starter import Starter
from execbay_executor.system import signals
from execbay_executor.system.memory import Memory


def call(number, folder):
    launch = Launch(command="true", cwd=str(folder))
    fields = {"fingerprint": "", "timeout": 3600, "close_stdin": False, "until_output": False, "wait": 60}
    message = json.dumps(message_of(StartSession(id=f"{number:x}", owner="o", launch=launch, **fields), []))
    body = len(message).to_bytes(4) + message.encode() + bytes(4)
    parts = {FrameType.OPEN: b"session.start", FrameType.DATA: body, FrameType.CLOSE: len(body).to_bytes(8)}
    return b"".join(encode(Frame(kind, number, payload)) for kind, payload in parts.items())


def run_all(connection, folder, calls):
    connection.recv(4096)
    quickest = None
    # More than the records that are kept, so that the last ones evict.
    for number in range(1, 100):
        request = call(number, folder)
        calls.clear()
        connection.sendall(request)
        reply, end = Decoder().feed(connection.recv(4096))
        assert (b'"exit_code": 0' in reply.payload, end.type) == (True, FrameType.CLOSE)
        if number > 70:
            quickest = min(quickest or list(calls), list(calls), key=len)
    return quickest


async def main(folder):
    (folder / "dev").mkdir()
    (folder / "dev/null").symlink_to(os.devnull)
    memory, activity, keeper = Memory(), Activity(), Keeper()
    keeper._records = KeptRecords(folder / "records")
    runner = Runner(memory, activity)
    watchdog = Watchdog(runner, memory)
    starter = Starter(runner, SimpleNamespace(ready=True), watchdog, activity, Essentials(folder))
    handler = activity.counting(Pause().respecting(Sessions(starter, memory, keeper).start))
    signals.handle(signal.SIGCHLD, runner.reap)
    ours, theirs = socket.socketpair()
    attached, _attach = socket.socketpair()
    stream = streams._Stream({StartSession.kind: route(StartSession, handler)}, ours.fileno(), ours.fileno())
    serving = asyncio.create_task(stream.run({}, attached))
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_qualname))
    quickest = await asyncio.to_thread(run_all, theirs, folder, calls)
    sys.setprofile(None)
    serving.cancel()
    print(*quickest, sep="\n")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
