"""Removes this checkout's cluster with all its volumes. Downloads and built images stay in the cache."""

import argparse
import shutil

from devenv import clusters
from devenv.bringup import BUSY
from devenv.paths import CHECKOUT_NAME, STATE
from devenv.steps import exclusively, reporting_errors, step


def main() -> None:
    argparse.ArgumentParser(prog="hack/down", description=__doc__).parse_args()
    with reporting_errors(), exclusively(CHECKOUT_NAME, BUSY):
        if cluster := clusters.existing():
            with step("Remove the cluster"):
                cluster.remove()
        if STATE.exists():
            shutil.rmtree(STATE)
