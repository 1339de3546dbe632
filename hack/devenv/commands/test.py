"""usage: hack/test [--fast] [PYTEST ARGUMENT...]

Deploys this checkout to the local cluster, then runs the linters, the type checker and the tests.
With --fast it needs no cluster, and leaves out the tests that do."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from devenv import applications, clients, conda, debian, virtualenv
from devenv.bringup import bring_up
from devenv.paths import CACHE, ROOT, VENV
from devenv.steps import reporting_errors, say

# The Debian packages that tests need, each with a program that shows it is there.
TEST_PACKAGES = {"openssh-client": "ssh", "tinyproxy-bin": "tinyproxy", "firefox-esr": "firefox-esr"} | {
    name: name
    for name in ("chromium", "curl", "git", "jq", "litmus", "lua5.1", "microsocks", "rclone", "rsync")
}
# For promtool. It is unpacked, since installing it would start a server.
PROMETHEUS = CACHE / "prometheus"
# Unpacked for the same reason.
REGISTRY = CACHE / "docker-registry"
# Over HTTP/2, Debian 12's curl now and then drops a reply that comes while it still sends.
INGRESS_TOOLS = conda.Tools("traefik=3.7", "curl=8")
S3_SERVER = conda.Tools("seaweedfs=4.18")
# Playwright drives only a Firefox of its own making, so Debian's gets Selenium and this.
FIREFOX_DRIVER = conda.Tools("geckodriver=0.37")
ACTIONLINT = conda.Tools("actionlint=1.7")
CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"], ["actionlint"]]
# Cluster tests mostly wait for pods, so there are more workers than the two cores that we count on.
WORKERS = 3
# Shuffled, so that no test comes to need another; seeded, so that a failure comes again.
ORDER = "--order-seed=1"


def main() -> None:
    words = sys.argv[1:]
    if words in (["-h"], ["--help"]):
        sys.exit(__doc__)
    with reporting_errors():
        failed, status = _run_fast(words[1:]) if words[:1] == ["--fast"] else _run_all(words)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else status)


def _run_fast(words: list[str]) -> tuple[list[str], int]:
    virtualenv.check_prerequisites()
    virtualenv.sync()
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(_run_checks)
        without_cluster = "--override-ini=testpaths=tests/unit tests/contract"
        status = subprocess.call([VENV / "bin" / "pytest", "-q", without_cluster, ORDER, *words], cwd=ROOT)
    return _report(checks.result()), status


def _run_all(words: list[str]) -> tuple[list[str], int]:
    bring_up(meanwhile=_install_test_packages)
    failed = _report(_run_checks())
    say("\n$ pytest")
    pytest = ["pytest", f"--numprocesses={WORKERS}", ORDER, *words]
    return failed, subprocess.call([ROOT / "hack" / "in", *pytest], cwd=ROOT)


def _install_test_packages() -> None:
    applications.fetch()
    clients.install()
    if debian.can_install():
        debian.install(TEST_PACKAGES)
        debian.unpack(["prometheus"], PROMETHEUS)
        debian.unpack(["docker-registry"], REGISTRY)
        INGRESS_TOOLS.install()
        S3_SERVER.install()
        FIREFOX_DRIVER.install()
    elif missing := debian.missing(TEST_PACKAGES):
        say(f"Some tests need {', '.join(missing)}. Only root on Debian gets them installed.")


def _run_checks() -> dict[str, subprocess.CompletedProcess[str]]:
    ACTIONLINT.install()
    path = os.pathsep.join([str(VENV / "bin"), str(ACTIONLINT.bin), *os.get_exec_path()])
    return {
        " ".join(check): subprocess.run(
            check,
            env=os.environ | {"PATH": path},
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for check in CHECKS
    }


def _report(results: dict[str, subprocess.CompletedProcess[str]]) -> list[str]:
    """Returns the checks that failed."""
    for name, result in results.items():
        say(f"\n$ {name}\n{result.stdout.strip()}" if result.returncode else f"passed: {name}")
    return [name for name, result in results.items() if result.returncode]
