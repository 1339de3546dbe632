"""usage: hack/test-upgrade COMMIT

Replaces the local cluster with one that runs that commit, then upgrades it to this checkout under traffic."""

import os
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
        for image in (images.SERVERS, images.WORKSPACE, images.INTERPRETER):
            image.build(builder)
        # The SDK and the command are the earlier ones, as in a program that nobody has touched.
        packages = os.pathsep.join(str(earlier / name) for name in ("client", "crds", "executor", "kube"))
        test = ["env", f"PYTHONPATH={packages}", "pytest", "tests/replacing/test_upgrade.py"]
        sys.exit(subprocess.call([ROOT / "hack" / "in", *test, "--timeout=1200"], cwd=ROOT))
