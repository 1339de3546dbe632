"""Adds the supervisor's package to the relocated Python, and fails unless all of it imports there."""

import py_compile
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

START = ["/execbay/ld.so", "--library-path", "/execbay/lib", "/execbay/bin/execbay", "-I", "-S"]

CHECK = """
import importlib, sys
assert sys.getfilesystemencoding() == "utf-8"
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def zip_package(package: Path, target: Path) -> None:
    """Sources go in beside the bytecode, so that tracebacks show their lines."""
    with zipfile.ZipFile(target, "w") as archive, tempfile.NamedTemporaryFile() as compiled:
        for source in sorted(package.rglob("*.py")):
            module = source.relative_to(package.parent)
            py_compile.compile(
                str(source),
                compiled.name,
                dfile=str(module),
                doraise=True,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )
            archive.write(source, module)
            archive.write(compiled.name, module.with_suffix(".pyc"))


def module_names(package: Path) -> list[str]:
    modules = (source.relative_to(package.parent).with_suffix("") for source in package.rglob("*.py"))
    return sorted(".".join(module.parts).removesuffix(".__init__") for module in modules)


def check_imports(runtime: Path, modules: list[str]) -> None:
    """Runs in an otherwise empty root, where nothing of this image can stand in for a missing file."""
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(runtime, Path(root, "execbay"))
        command = ["/usr/sbin/chroot", root, *START, "-c", CHECK, *modules]
        if subprocess.run(command, env={}, stdin=subprocess.DEVNULL, timeout=60).returncode:
            sys.exit("The supervisor doesn't import in its runtime; relocate_python.py says what that holds.")


if __name__ == "__main__":
    package, runtime = map(Path, sys.argv[1:])
    zip_package(package, runtime / "lib" / "supervisor.zip")
    check_imports(runtime, module_names(package))
