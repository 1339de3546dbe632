"""usage: hack/test-upgrade COMMIT [PYTEST ARGUMENT...]

Replaces the local cluster with one that runs that commit, then upgrades it to this checkout under traffic."""

import os
import subprocess
import sys

from devenv import clusters, images
from devenv.bringup import bring_up
from devenv.paths import ROOT
from devenv.steps import pipe, reporting_errors, scratch_folder


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with reporting_errors(), scratch_folder() as earlier:
        pipe(["git", "-C", ROOT, "archive", sys.argv[1]], ["tar", "-x", "-C", earlier])
        cluster = clusters.choose()
        cluster.check_prerequisites()
        cluster.remove()
        # Now, since the cluster's network has no way to the packages.
        cluster.stock([image.reference(tag) for image, tag in images.build_all(cluster.builder).items()])
        bring_up(tree=earlier)
        # The SDK and the command are the earlier ones, as in a program that nobody has touched.
        packages = [str(earlier / name) for name in ("client", "crds", "executor", "kube")]
        path = os.pathsep.join(filter(None, [*packages, os.environ.get("PYTHONPATH")]))
        test = ["env", f"PYTHONPATH={path}", "pytest", "tests/replacing/test_upgrade.py", "--timeout=1200"]
        sys.exit(subprocess.call([ROOT / "hack" / "in", *test, *sys.argv[2:]], cwd=ROOT))
