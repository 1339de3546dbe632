"""Puts together the parts of the `shell` container, or of a files-only pod."""

import contextlib
import os

from execbay_executor.archives.lasting import LastingSystem
from execbay_executor.archives.snapshots import Snapshots
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.files import anywhere
from execbay_executor.files import handlers as files
from execbay_executor.files.tree.handlers import Tree
from execbay_executor.files.tree.watchers import Watchers
from execbay_executor.network.ports import Ports
from execbay_executor.network.probe import Probe
from execbay_executor.protocol.calls.activity import Hold, Retire
from execbay_executor.protocol.calls.files import ReadAnywhere, WriteAnywhere
from execbay_executor.protocol.calls.metrics import ReadMetrics
from execbay_executor.protocol.calls.ports import AttendPorts, DialPort, ListListeners
from execbay_executor.protocol.calls.processes import FollowProcess, ListProcesses, StartProcess, SteerProcess
from execbay_executor.protocol.calls.sessions import (
    CancelSession,
    ListSessions,
    PeekSession,
    ReadSession,
    RecallSession,
    SendInput,
    StartSession,
)
from execbay_executor.protocol.calls.shell import ConfigureShell, ProbeNetwork, SwapNote
from execbay_executor.protocol.calls.snapshots import DescribeSystem, RestoreSnapshot, TakeSnapshot
from execbay_executor.protocol.calls.tree import ReadWatcher, StartWatcher, StopWatcher
from execbay_executor.server.activity import Activity
from execbay_executor.server.routes import Route, route
from execbay_executor.shell.configuration import Configuration
from execbay_executor.shell.essentials import Essentials
from execbay_executor.shell.keeper import Keeper
from execbay_executor.shell.live_processes import LiveProcesses
from execbay_executor.shell.metrics import Metrics
from execbay_executor.shell.notes import Notes
from execbay_executor.shell.sessions import Sessions
from execbay_executor.shell.starter import Starter
from execbay_executor.system.memory import Memory
from execbay_executor.system.tasks import in_background

_FIRST_MODES = {"/workspace": 0o755, "/root": 0o700}


def routes(
    runner: Runner,
    watchdog: Watchdog,
    memory: Memory,
    activity: Activity,
    keeper: Keeper,
    system: LastingSystem,
    files_only: bool,
) -> list[Route]:
    _set_first_modes()
    configuration = Configuration(runner, watchdog, activity, system)
    essentials = Essentials()
    starter = Starter(runner, configuration, watchdog, activity, essentials)
    sessions = Sessions(starter, memory, keeper)
    snapshots = Snapshots(system, runner, activity, configuration.resume)
    work = [route(SwapNote, Notes().swap), route(RecallSession, sessions.recall)]
    # These wait while a snapshot is taken or restored.
    on_files = list(files.ROUTES)
    # These come whether or not anyone uses the workspace, so they don't keep it from idling out.
    upkeep = [
        route(ListSessions, sessions.list),
        route(PeekSession, sessions.peek),
        route(Hold, activity.hold),
        route(Retire, activity.retire),
        route(DescribeSystem, system.describe),
        route(TakeSnapshot, snapshots.take),
        route(RestoreSnapshot, snapshots.restore),
        *files.PEEKING_ROUTES,
    ]
    if not files_only:
        in_background(essentials.watch())
        in_background(keeper.load())
        upkeep += [route(ConfigureShell, configuration.configure), route(ProbeNetwork, Probe().run)]
        upkeep.append(route(ReadMetrics, Metrics(memory).read))
        # They note their own activity: a connection that is merely open is none.
        ports = Ports(activity)
        upkeep += [
            route(ListListeners, ports.describe),
            route(DialPort, ports.dial),
            route(AttendPorts, ports.attend),
        ]
        # So do these: a follower that only waits is none.
        processes = LiveProcesses(starter, activity)
        upkeep += [
            route(StartProcess, system.pause.respecting(processes.start)),
            route(FollowProcess, processes.follow),
            route(SteerProcess, processes.steer),
            route(ListProcesses, processes.list),
        ]
        watchers = Watchers()
        upkeep += [route(ReadWatcher, watchers.read), route(StopWatcher, watchers.stop)]
        whole_tree = [*Tree(watchers).routes, route(StartWatcher, watchers.start)]
        on_files += [Route(call, starter.once_ready(handler)) for call, handler in whole_tree]
        work += [
            route(ReadSession, sessions.read),
            route(SendInput, sessions.input),
            route(CancelSession, sessions.cancel),
        ]
        on_files += [
            route(StartSession, sessions.start),
            route(ReadAnywhere, anywhere.read),
            route(WriteAnywhere, anywhere.write),
        ]
    work += [Route(call, system.pause.respecting(handler)) for call, handler in on_files]
    return upkeep + [Route(call, activity.counting(handler)) for call, handler in work]


def _set_first_modes() -> None:
    """A new volume's folders have whatever mode its provisioner likes, often 0777."""
    for folder, mode in _FIRST_MODES.items():
        # Some network volumes have no modes.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            if next(entries, None) is None:
                os.chmod(folder, mode)
