"""Removes this checkout's clusters with all their volumes. Downloads and built images stay in the cache."""

import argparse
import shutil
import subprocess
import sys

from devenv import clusters, second_cluster
from devenv.bringup import BUSY
from devenv.paths import CHECKOUT_NAME, IS_SECOND_CLUSTER, ROOT, STATE
from devenv.steps import exclusively, reporting_errors, step


def main() -> None:
    argparse.ArgumentParser(prog="hack/down", description=__doc__).parse_args()
    if IS_SECOND_CLUSTER:
        _remove()
        return
    with subprocess.Popen(second_cluster.command(sys.executable, "hack/down"), cwd=ROOT) as second:
        _remove()
    sys.exit(second.returncode)


def _remove() -> None:
    with reporting_errors(), exclusively(CHECKOUT_NAME, BUSY):
        if cluster := clusters.existing():
            with step("Remove the second cluster" if IS_SECOND_CLUSTER else "Remove the cluster"):
                cluster.remove()
        if STATE.exists():
            shutil.rmtree(STATE)
