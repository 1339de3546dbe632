"""usage: hack/test [PYTEST ARGUMENT...]

Deploys this checkout to the local cluster, then runs the linters, the type checker and the tests."""

import subprocess
import sys

from devenv import debian
from devenv.bringup import bring_up
from devenv.paths import CACHE, ROOT, VENV
from devenv.steps import reporting_errors, say

# The Debian packages that tests need, each with a program that shows it is there.
TEST_PACKAGES = {"openssh-client": "ssh"} | {
    name: name for name in ("chromium", "curl", "git", "jq", "litmus", "lua5.1", "rclone", "rsync")
}
# For promtool. It is unpacked, since installing it would start a server.
PROMETHEUS = CACHE / "prometheus"

CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]


def main() -> None:
    if sys.argv[1:] in (["-h"], ["--help"]):
        sys.exit(__doc__)
    with reporting_errors():
        bring_up(meanwhile=_install_test_packages)
        failed = [" ".join(check) for check in CHECKS if not _passes(check)]
        say("\n$ pytest")
        status = subprocess.call([ROOT / "hack" / "in", "pytest", *sys.argv[1:]], cwd=ROOT)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else status)


def _install_test_packages() -> None:
    if debian.can_install():
        debian.install(TEST_PACKAGES)
        debian.unpack(["prometheus"], PROMETHEUS)
    elif missing := debian.missing(TEST_PACKAGES):
        say(f"Some tests need {', '.join(missing)}. Only root on Debian gets them installed.")


def _passes(check: list[str]) -> bool:
    say(f"\n$ {' '.join(check)}")
    return subprocess.call([VENV / "bin" / check[0], *check[1:]], cwd=ROOT) == 0
