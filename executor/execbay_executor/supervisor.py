"""Process 1 of an executor's container: puts the parts together, and stops them in order."""

import asyncio
import gc
import signal
import time

from execbay_executor.commands import family
from execbay_executor.commands.command import Failure
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.frames import VERSION
from execbay_executor.server import streams
from execbay_executor.server.activity import Activity
from execbay_executor.system import signals
from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_executor.system.memory import Memory
from execbay_executor.system.tasks import in_background

# Time for the last replies to pass through the container runtime, which drops them when we exit.
_LAST_REPLIES_SECONDS = 0.1
# After an idle stop, an API replica that has not yet heard of it must get a refusal, not a broken stream.
_LATE_CALLS_SECONDS = 1
# For transfers, within the pod's grace period.
_DRAIN_SECONDS = 8


async def supervise(files_only: bool, sandbox: bool) -> None:
    hello = {"version": VERSION, "started_ms": time.time_ns() // 1_000_000, "capabilities": list(Capability)}
    # Each detached process may keep a pipe of ours open.
    raise_open_file_limit()
    memory, activity = Memory(), Activity()
    runner = Runner(memory, activity)
    watchdog = Watchdog(runner, memory)
    keeper = system = None
    # Each container loads only its own part, which keeps it small and quick to start.
    if sandbox:
        from execbay_executor import sandbox_container

        routes = sandbox_container.routes(runner, watchdog, memory, activity)
    else:
        from execbay_executor import shell_container
        from execbay_executor.archives.lasting import LastingSystem
        from execbay_executor.shell.keeper import Keeper

        keeper, system = Keeper(), LastingSystem(activity, files_only)
        routes = shell_container.routes(runner, watchdog, memory, activity, keeper, system, files_only)

    gc.freeze()
    gc.enable()

    stop = asyncio.Event()
    signals.handle(signal.SIGCHLD, runner.reap)
    signals.handle(signal.SIGTERM, stop.set)
    # Process 1 is spared every signal that it has no handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    async with asyncio.TaskGroup() as group:
        parts = [group.create_task(streams.serve(routes, hello)), group.create_task(watchdog.watch())]
        await stop.wait()
        activity.stopping = True
        for command in list(runner.running.values()):
            command.abort(
                Failure("executor_stopped", "The executor was told to stop while this command ran.")
            )
        # An eviction leaves a second or two, so what has ended is saved before anything is waited for.
        if keeper:
            in_background(keeper.flush())
        await family.terminate(lambda table: [process for process in table.values() if process.parent != 0])
        if system:
            in_background(system.save())
        await activity.drain(_DRAIN_SECONDS)
        if keeper:
            await keeper.flush()
        if system:
            await system.save()
        await asyncio.sleep(_LATE_CALLS_SECONDS if activity.retired else _LAST_REPLIES_SECONDS)
        for part in parts:
            part.cancel()
