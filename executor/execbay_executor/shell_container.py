"""Puts together the parts of the `shell` container, or of a files-only pod."""

import contextlib
import os

from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.files import anywhere
from execbay_executor.files import handlers as files
from execbay_executor.network.probe import Probe
from execbay_executor.server.activity import Activity
from execbay_executor.server.streams import Handler
from execbay_executor.shell.configuration import Configuration
from execbay_executor.shell.essentials import Essentials
from execbay_executor.shell.keeper import Keeper
from execbay_executor.shell.notes import Notes
from execbay_executor.shell.sessions import Sessions
from execbay_executor.system.memory import Memory
from execbay_executor.system.tasks import in_background

_FIRST_MODES = {"/workspace": 0o755, "/root": 0o700}


def handlers(
    runner: Runner, watchdog: Watchdog, memory: Memory, activity: Activity, keeper: Keeper, files_only: bool
) -> dict[str, Handler]:
    _set_first_modes()
    configuration = Configuration(runner, watchdog, activity)
    essentials = Essentials()
    sessions = Sessions(runner, configuration, watchdog, memory, activity, keeper, essentials)
    work: dict[str, Handler] = {
        "note.swap": Notes().swap,
        "session.recall": sessions.recall,
        **files.HANDLERS,
    }
    # These come whether or not anyone uses the workspace, so they don't keep it from idling out.
    upkeep: dict[str, Handler] = {
        "session.list": sessions.list,
        "file.peek_list": files.HANDLERS["file.list"],
        "file.peek_describe": files.HANDLERS["file.describe"],
        "hold": activity.hold,
        "retire": activity.retire,
    }
    if not files_only:
        in_background(essentials.watch())
        in_background(keeper.load())
        upkeep |= {"configure": configuration.configure, "network.probe": Probe().run}
        work |= {
            "session.start": sessions.start,
            "session.read": sessions.read,
            "session.input": sessions.input,
            "fs.read": anywhere.read,
            "fs.write": anywhere.write,
            "session.cancel": sessions.cancel,
        }
    return upkeep | {kind: activity.counting(handler) for kind, handler in work.items()}


def _set_first_modes() -> None:
    """A new volume's folders have whatever mode its provisioner likes, often 0777."""
    for folder, mode in _FIRST_MODES.items():
        # Some network volumes have no modes.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            if next(entries, None) is None:
                os.chmod(folder, mode)
