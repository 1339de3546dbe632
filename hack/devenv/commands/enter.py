"""usage: hack/in COMMAND [ARGUMENT...]

Runs a command in the cluster's network, with kubectl, helm and .venv on its PATH, and with KUBECONFIG,
EXECBAY_URL, EXECBAY_KEY, EXECBAY_ACCOUNT_KEY and the variables of E2B's SDKs set. Where there is a test
network, so are OUTSIDE_URL, OUTSIDE_SSH, OUTSIDE_SSH_INNER and OUTSIDE_SSH_KEY."""

import os
import signal
import sys

from devenv import clusters, demo
from devenv.steps import StepError, reporting_errors


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    with reporting_errors():
        cluster = clusters.existing()
        if not cluster or not cluster.is_running():
            raise StepError("The cluster isn't running: hack/up starts it.")
        # A URL and a key that were inherited may be those of a real installation.
        left_out = {*demo.VARIABLES, demo.ACCOUNT_VARIABLE}
        # uv installs no bytecode, so with this each `execbay` would compile all that it imports.
        left_out.add("PYTHONDONTWRITEBYTECODE")
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in left_out and not name.startswith(demo.E2B_PREFIX)
        }
        environment = inherited | cluster.environment() | demo.variables(cluster)
        command = [*map(str, cluster.entry_command()), *sys.argv[1:]]
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)
