"""Process 1 of an executor's container: puts the parts together, and stops them in order."""

import asyncio
import contextlib
import os
import resource
import signal
import time

from execbay_executor import streams
from execbay_executor.commands import family
from execbay_executor.commands.command import Mishap
from execbay_executor.commands.runner import Runner
from execbay_executor.configuration import Configuration
from execbay_executor.files import handlers as files
from execbay_executor.memory import Memory
from execbay_executor.notes import Notes
from execbay_executor.protocol.frames import VERSION
from execbay_executor.sessions import Sessions
from execbay_executor.watchdog import Watchdog

_DESCRIPTORS = 65536
_FIRST_MODES = {"/workspace": 0o755, "/root": 0o700}
# Time for the last replies to pass through the container runtime, which drops them when we exit.
_LAST_REPLIES_SECONDS = 0.1


async def supervise() -> None:
    hello = {"version": VERSION, "started_ms": time.time_ns() // 1_000_000}
    _raise_descriptor_limit()
    _set_first_modes()
    memory = Memory()
    runner = Runner(memory)
    watchdog = Watchdog(runner, memory)
    configuration = Configuration(runner, watchdog)
    sessions = Sessions(runner, configuration, watchdog, memory)
    handlers: dict[str, streams.Handler] = {
        "configure": configuration.configure,
        "session.start": sessions.start,
        "session.read": sessions.read,
        "session.input": sessions.input,
        "session.cancel": sessions.cancel,
        "session.list": sessions.list,
        "note.swap": Notes().swap,
        **files.HANDLERS,
    }

    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGCHLD, runner.reap)
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    # Process 1 is spared every signal that it has no handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    async with asyncio.TaskGroup() as group:
        parts = [group.create_task(streams.serve(handlers, hello)), group.create_task(watchdog.watch())]
        await stop.wait()
        sessions.stopping = True
        await _end_everything(runner)
        for part in parts:
            part.cancel()


async def _end_everything(runner: Runner) -> None:
    commands = list(runner.running.values())
    for command in commands:
        command.abort(Mishap("executor_stopped", "The executor was told to stop while this command ran."))
    await family.terminate(lambda table: [process for process in table.values() if process.parent != 0])
    if commands:
        await asyncio.gather(*(command.wait(1) for command in commands))
        await asyncio.sleep(_LAST_REPLIES_SECONDS)


def _raise_descriptor_limit() -> None:
    """Each detached process may keep a pipe of ours open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))


def _set_first_modes() -> None:
    """A new volume's folders have whatever mode its provisioner likes, often 0777."""
    for folder, mode in _FIRST_MODES.items():
        # Some network volumes have no modes.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            if next(entries, None) is None:
                os.chmod(folder, mode)
