"""Puts together the parts of the `shell` container, or of a files-only pod."""

import contextlib
import os

from execbay_executor.activity import Activity
from execbay_executor.commands.runner import Runner
from execbay_executor.configuration import Configuration
from execbay_executor.files import anywhere
from execbay_executor.files import handlers as files
from execbay_executor.memory import Memory
from execbay_executor.network.probe import Probe
from execbay_executor.notes import Notes
from execbay_executor.sessions import Sessions
from execbay_executor.streams import Handler
from execbay_executor.watchdog import Watchdog

_FIRST_MODES = {"/workspace": 0o755, "/root": 0o700}


def handlers(
    runner: Runner, watchdog: Watchdog, memory: Memory, activity: Activity, files_only: bool
) -> dict[str, Handler]:
    _set_first_modes()
    configuration = Configuration(runner, watchdog)
    sessions = Sessions(runner, configuration, watchdog, memory, activity)
    work: dict[str, Handler] = {"note.swap": Notes().swap, **files.HANDLERS}
    if not files_only:
        work |= {
            "configure": configuration.configure,
            "network.probe": Probe().run,
            "session.start": sessions.start,
            "session.read": sessions.read,
            "session.input": sessions.input,
            "fs.read": anywhere.read,
            "fs.write": anywhere.write,
            "session.cancel": sessions.cancel,
        }
    counted = {kind: activity.counting(handler) for kind, handler in work.items()}
    return counted | {"session.list": sessions.list, "hold": activity.hold, "retire": activity.retire}


def _set_first_modes() -> None:
    """A new volume's folders have whatever mode its provisioner likes, often 0777."""
    for folder, mode in _FIRST_MODES.items():
        # Some network volumes have no modes.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            if next(entries, None) is None:
                os.chmod(folder, mode)
