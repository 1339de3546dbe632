"""Copies this Python into a folder from which it runs on any Linux image, with or without glibc.

Every workspace pod copies that folder when it starts, so it is small and has few files.
"""

import importlib.util
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))

# Debian builds the other extensions that the supervisor needs, such as zlib and the hashes, into the binary.
EXTENSIONS = ["_asyncio", "_contextvars", "_json", "_queue", "_typing", "mmap", "resource", "termios"]

LEFT_OUT = re.compile(
    r"""
    __phello__ | _pydecimal | _pyio | _?aix.* | _osx_support | aifc | antigravity | asynchat | asyncore | bdb
    | cgi | cgitb | config-.* | cProfile | ctypes | curses | dbm | decimal | distutils | doctest | ensurepip
    | fractions | ftplib | idlelib | imaplib | lib2to3 | mailbox | multiprocessing | nntplib | optparse | pdb
    | pickletools | plistlib | poplib | profile | pstats | pydoc.* | sitecustomize | smtpd | smtplib | sqlite3
    | ssl | statistics | telnetlib | test | tkinter | turtle.* | unittest | venv | wsgiref | xml.* | zoneinfo
    """,
    re.VERBOSE,
)


def standard_modules() -> Iterator[Path]:
    for source in sorted(STANDARD_LIBRARY.rglob("*.py")):
        module = source.relative_to(STANDARD_LIBRARY)
        if not LEFT_OUT.fullmatch(module.parts[0].removesuffix(".py")):
            yield module


def zip_standard_library(target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive, tempfile.NamedTemporaryFile() as compiled:
        for module in standard_modules():
            source = str(STANDARD_LIBRARY / module)
            py_compile.compile(source, compiled.name, dfile=str(module), doraise=True, optimize=2)
            archive.write(compiled.name, str(module.with_suffix(".pyc")))


def copy_zstd(libraries: Path) -> list[Path]:
    """The standard library has it only from Python 3.14. Returns its extension."""
    spec = importlib.util.find_spec("backports.zstd")
    if spec is None or spec.origin is None:
        sys.exit("backports.zstd is not installed.")
    target = libraries / "backports" / "zstd"
    target.mkdir(parents=True)
    for name in ("__init__", "_streams", "_zstdfile"):
        source = str(Path(spec.origin).with_name(f"{name}.py"))
        py_compile.compile(source, str(target / f"{name}.pyc"), dfile=f"{name}.py", doraise=True, optimize=2)
    return [Path(shutil.copy(path, target)) for path in Path(spec.origin).parent.glob("_zstd.*.so")]


def linked_files(binaries: list[Path]) -> set[Path]:
    """The shared libraries that the binaries load, and the dynamic loader."""
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def relocate(runtime: Path) -> None:
    binaries, libraries = runtime / "bin", runtime / "lib"
    binaries.mkdir(parents=True)
    libraries.mkdir()

    # Under this name, `pkill python` in a workspace misses the supervisor.
    python = Path(sys.executable).resolve()
    shutil.copy(python, binaries / "execbay")
    # This file fixes sys.path, whatever the image's environment says.
    (binaries / "execbay._pth").write_text("../lib/stdlib.zip\n../lib/supervisor.zip\n../lib\n")
    zip_standard_library(libraries / "stdlib.zip")

    extensions = [path for name in EXTENSIONS for path in STANDARD_LIBRARY.glob(f"lib-dynload/{name}.*.so")]
    for path in [*extensions, *linked_files([python, *extensions, *copy_zstd(libraries)])]:
        shutil.copy(path, runtime / "ld.so" if path.name.startswith("ld-") else libraries)
        if path.name == "libc.so.6":
            # ldd doesn't list it, but glibc loads it to end a thread.
            shutil.copy(path.with_name("libgcc_s.so.1"), libraries)


if __name__ == "__main__":
    relocate(Path(sys.argv[1]))
