"""Tells importlib.metadata the project's version, since its packages are copied in and not installed."""

import sys
import tomllib
from pathlib import Path

if __name__ == "__main__":
    packages = Path(sys.argv[1])
    project = tomllib.loads((packages / "pyproject.toml").read_text())["project"]
    name, version = project["name"], project["version"]
    folder = packages / f"{name}-{version}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
