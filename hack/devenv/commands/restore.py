"""usage: hack/test-restore

Backs up a namespace, replaces the local cluster with a new one, and restores the namespace into that."""

import subprocess
import sys

from devenv.bringup import bring_up
from devenv.paths import ROOT
from devenv.steps import reporting_errors, scratch_folder


def main() -> None:
    if sys.argv[1:]:
        sys.exit(__doc__)
    with reporting_errors(), scratch_folder() as folder:

        def run(test: str) -> None:
            pytest = ["pytest", f"tests/replacing/test_restore.py::{test}"]
            if status := subprocess.call(["hack/in", "env", f"BACKUP_FOLDER={folder}", *pytest], cwd=ROOT):
                sys.exit(status)

        cluster = bring_up()
        run("test_a_namespace_is_saved")
        cluster.remove()
        bring_up()
        run("test_everything_is_restored")
