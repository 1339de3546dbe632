"""The chart as it is published: its defaults name the images that were published with it."""

import json
import re
import shutil
from pathlib import Path

from devenv.paths import ROOT
from devenv.registries import is_on_loopback
from devenv.steps import StepError, run

SOURCE = ROOT / "charts" / "execbay"
_LOCAL_REGISTRY = "\n  registry: localhost\n"


def app_version() -> str:
    chart = SOURCE / "Chart.yaml"
    if match := re.search(r"""^appVersion: *["']?([\w.-]+)""", chart.read_text(), re.MULTILINE):
        return match[1]
    raise StepError(f"{chart} has no appVersion: give --tag.")


def package(registry: str, tag: str, folder: Path) -> Path:
    """The tag is also the chart's version, so that no two builds share one."""
    if not re.fullmatch(r"\d+\.\d+\.\d+(-[-.0-9A-Za-z]+)?", tag):
        raise StepError(f"A chart needs a tag that is a version, such as 0.2.0 or 0.2.0-rc.1, not {tag}.")
    if not shutil.which("helm"):
        raise StepError("Publishing the chart needs helm on the PATH.")
    values = shutil.copytree(SOURCE, folder / SOURCE.name) / "values.yaml"
    text = values.read_text()
    if text.count(_LOCAL_REGISTRY) != 1:
        raise StepError(f"image.registry is no longer localhost in {SOURCE / 'values.yaml'}.")
    # As text, since `helm show values` shows the comments too.
    values.write_text(text.replace(_LOCAL_REGISTRY, f"\n  registry: {json.dumps(registry)}\n"))
    run("helm", "package", values.parent, "--version", tag, "--app-version", tag, "--destination", folder)
    return folder / f"{SOURCE.name}-{tag}.tgz"


def push(archive: Path, registry: str) -> str:
    """Returns what `helm install` takes. Beside the images, it would replace the one of its name."""
    place = f"oci://{registry}/charts"
    run("helm", "push", archive, place, *(["--plain-http"] if is_on_loopback(registry) else []))
    return f"{place}/{SOURCE.name}"
