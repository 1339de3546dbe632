"""usage: hack/test-upgrade COMMIT

Replaces the local cluster with one that runs that commit, then upgrades it to this checkout under traffic."""

import subprocess
import sys

from devenv import clusters, images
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
        builder = bring_up(tree=earlier).builder
        # Now, since the cluster's network has no way to the packages.
        for image in (images.SERVERS, images.WORKSPACE):
            image.build(builder)
        # The traffic comes from the earlier SDK, as it would from a program that nobody has touched.
        variables = ["UPGRADE_BY=hack/up", f"PYTHONPATH={earlier / 'client'}"]
        test = ["pytest", "tests/disruptive/test_drills.py", "-k", "upgrade", "--timeout=1200"]
        sys.exit(subprocess.call([ROOT / "hack" / "in", "env", *variables, *test], cwd=ROOT))
