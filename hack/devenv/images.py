"""The project's images, tagged by what goes into them."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from devenv.builders import Builder
from devenv.paths import ROOT
from devenv.steps import exclusively, scratch_folder, step


@dataclass(frozen=True)
class Image:
    name: str
    folder: str
    sources: tuple[str, ...] = ()
    # What it is built on, in place of Debian.
    parent: "Image | None" = None

    def reference(self, tag: str, registry: str = "localhost") -> str:
        return f"{registry}/{self.name}:{tag}"

    def build(self, builder: Builder, tree: Path = ROOT, architecture: str | None = None) -> str:
        """Builds it unless it exists, and returns its tag."""
        base = self.parent and self.parent.reference(self.parent.build(builder, tree, architecture))
        # Building from a copy keeps the tag true when a file is edited meanwhile.
        with exclusively(f"image-{self.name}"), scratch_folder() as context:
            self._copy_inputs(tree, context)
            digest = _digest(context, base or "")
            tag = f"{digest}-{architecture}" if architecture else digest
            if not builder.has(image := self.reference(tag)):
                if not base:
                    base = builder.base_for(architecture) if architecture else builder.base_image("debian")
                with step(f"Build {image}"):
                    builder.build(image, base, context / self.folder / "Dockerfile", context, architecture)
        return tag

    def _copy_inputs(self, tree: Path, context: Path) -> None:
        for name in (self.folder, *self.sources):
            source, copy = tree / name, context / name
            if source.is_dir():
                shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
            elif source.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)
        # The servers aren't root, and must read their code whatever the checkout's umask was.
        for path in context.rglob("*"):
            path.chmod(0o755 if path.is_dir() else 0o644)


def _digest(folder: Path, base: str) -> str:
    digest = hashlib.sha256(base.encode())
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest.update(bytes(path.relative_to(folder)) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


SERVERS = Image(
    "execbay",
    "images/execbay",
    (
        *("pyproject.toml", "requirements/server.txt"),
        *("api", "crds", "executor", "gateway", "kube", "operator", "snapshots"),
    ),
)
WORKSPACE = Image("execbay-workspace", "images/workspace")
INTERPRETER = Image("execbay-interpreter", "images/interpreter", ("requirements/interpreter.txt",), WORKSPACE)


def build_all(builder: Builder, tree: Path = ROOT) -> dict[Image, str]:
    """The tags of those that the tree has, each after the image that it is built on."""
    builder.install()
    present = [each for each in (SERVERS, WORKSPACE, INTERPRETER) if (tree / each.folder).exists()]
    with ThreadPoolExecutor() as pool:
        return dict(zip(present, pool.map(lambda each: each.build(builder, tree), present), strict=True))
