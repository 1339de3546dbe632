"""Builds the two images, and publishes them when a registry is given."""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor

from devenv import images
from devenv.builders import Buildah, Docker, docker_runs
from devenv.paths import ROOT
from devenv.steps import StepError, reporting_errors, say, step


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/images", description=__doc__)
    parser.add_argument("--push", metavar="REGISTRY", help="what the chart's image.registry will be")
    parser.add_argument("--tag", help="default: the chart's appVersion")
    arguments = parser.parse_args()
    with reporting_errors(), ThreadPoolExecutor() as pool:
        tag = arguments.tag or _app_version()
        registry = (arguments.push or "localhost").rstrip("/")
        builder = Docker() if docker_runs() else Buildah()
        builder.install()
        builds = {image: pool.submit(image.build, builder) for image in (images.SERVERS, images.WORKSPACE)}
        # Nothing is published unless both were built.
        built = {image.reference(tag, registry): image.reference(b.result()) for image, b in builds.items()}
        for public, local in built.items():
            builder.tag(local, public)
            if arguments.push:
                with step(f"Push {public}"):
                    builder.push(public)
        say("\n".join(built))


def _app_version() -> str:
    chart = ROOT / "charts" / "execbay" / "Chart.yaml"
    if match := re.search(r"""^appVersion: *["']?([\w.-]+)""", chart.read_text(), re.MULTILINE):
        return match[1]
    raise StepError(f"{chart} has no appVersion: give --tag.")
