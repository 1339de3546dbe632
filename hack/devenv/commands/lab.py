"""usage: hack/lab PART [--as-is] [PYTEST ARGUMENT...]

Tests what the local cluster alone can't show. A part installs what it needs, and removes what it started.
With --as-is it uses the running cluster without deploying this checkout. The parts are:
"""

import importlib
import signal
import sys
from contextlib import ExitStack

from devenv.lab.frame import Lab
from devenv.steps import reporting_errors, say

# Each is a module of devenv.lab with a function `run(lab)` that returns the exit status.
PARTS = {
    "node": "a second node with a kernel of its own, in QEMU",
    "kind": "hack/up with Docker and kind, in QEMU",
    "gvisor": "workspaces under gVisor",
}


def main() -> None:
    part, *words = sys.argv[1:] or [""]
    if part not in PARTS or words in (["-h"], ["--help"]):
        sys.exit("\n".join([__doc__, *(f"  {name:8}{purpose}" for name, purpose in PARTS.items())]))
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with reporting_errors(), ExitStack() as cleanup:
        lab = Lab(part, [word for word in words if word != "--as-is"], "--as-is" in words, cleanup)
        try:
            status = importlib.import_module(f"devenv.lab.{part}").run(lab)
        finally:
            _ignore_interruptions()
            if lab.facts:
                say("\n".join(["\nRan on:", *(f"  {name}: {value}" for name, value in lab.facts.items())]))
    sys.exit(status)


def _ignore_interruptions() -> None:
    """A second Ctrl-C would leave half of the lab behind."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
