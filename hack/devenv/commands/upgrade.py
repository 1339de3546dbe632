"""usage: hack/test-upgrade COMMIT

Replaces the local cluster with one that runs that commit, then upgrades it to this checkout under traffic."""

import subprocess
import sys

from devenv import clusters
from devenv.bringup import bring_up
from devenv.paths import ROOT
from devenv.steps import pipe, reporting_errors, scratch_folder


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with reporting_errors(), scratch_folder() as earlier:
        pipe(["git", "-C", ROOT, "archive", sys.argv[1]], ["tar", "-x", "-C", earlier])
        if cluster := clusters.existing():
            cluster.remove()
        bring_up(tree=earlier)
    test = ["pytest", "tests/cluster/test_drills.py", "-k", "upgrade", "--timeout=1200"]
    sys.exit(subprocess.call([ROOT / "hack" / "in", "env", "UPGRADE_BY=hack/up", *test], cwd=ROOT))
