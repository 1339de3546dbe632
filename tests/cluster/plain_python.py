"""A Python that has what `pip install execbay` brings, and no extra."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.pages import ROOT


def _needs(name):
    for each in map(Requirement, metadata.requires(name) or ()):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from _needs(each.name)


class PlainPython:
    def __init__(self, folder, url, key):
        """The cluster's network reaches no index, so the packages are linked from .venv."""
        for needed in map(metadata.distribution, set(_needs("execbay"))):
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                (folder / top).symlink_to(needed.locate_file(top))
        for ours in ROOT.glob("*/execbay*/__init__.py"):
            (folder / ours.parent.name).symlink_to(ours.parent)
        self.env = {"PYTHONPATH": str(folder), "EXECBAY_URL": url, "EXECBAY_KEY": key}
        assert "No module named 'kubernetes'" in self.run("-c", "import kubernetes").stderr

    def start(self, *arguments):
        return subprocess.Popen(self._argv(arguments), env=self.env, stderr=subprocess.DEVNULL)

    def run(self, *arguments):
        options = {"input": "", "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(self._argv(arguments), env=self.env, **options)

    def execbay(self, *words):
        return self.run(Path(sys.executable).with_name("execbay"), *words)

    def _argv(self, arguments):
        return [sys.executable, "-S", "-W", "error", *arguments]
