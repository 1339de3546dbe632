"""Programs from conda-forge. Run as a module, in .venv where py-rattler is, it installs them."""

import hashlib
import platform
import shutil
import sys
from pathlib import Path

from devenv import virtualenv
from devenv.paths import CACHE, ROOT
from devenv.steps import StepError, exclusively, run, step


def has_kubernetes() -> bool:
    """conda-forge builds Kubernetes neither for Linux on Arm nor for Macs with Intel's processors."""
    return (platform.system(), platform.machine()) in (("Linux", "x86_64"), ("Darwin", "arm64"))


def check_prerequisites() -> None:
    if not has_kubernetes() and not shutil.which("kubectl"):
        raise StepError("conda-forge has no kubectl for this machine: put kubectl 1.34 on the PATH.")


CLIENTS = (*(["kubernetes-client=1.34"] if has_kubernetes() else []), "kubernetes-helm=4.2")


class Tools:
    def __init__(self, *specs: str) -> None:
        self.specs = specs
        self.prefix = CACHE / f"tools-{hashlib.sha256(repr(specs).encode()).hexdigest()[:8]}"
        self.bin = self.prefix / "bin"

    def install(self) -> None:
        complete = self.prefix / "complete"
        with exclusively("conda"):
            if not complete.exists():
                names = ", ".join(spec.partition("=")[0] for spec in self.specs)
                with step(f"Download {names} from conda-forge"):
                    run(virtualenv.PYTHON, "-m", __name__, self.prefix, *self.specs, cwd=ROOT / "hack")
                    complete.touch()


async def _solve_and_install(prefix: Path, specs: list[str]) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=CACHE / "conda" / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=CACHE / "conda" / "packages", show_progress=False)


if __name__ == "__main__":
    import asyncio

    asyncio.run(_solve_and_install(Path(sys.argv[1]), sys.argv[2:]))
