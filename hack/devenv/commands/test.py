"""usage: hack/test [--fast | --full] [PYTEST ARGUMENT...]

Deploys this checkout to the local cluster, then runs the linters, the type checker and the tests.
With --fast it needs no cluster, and leaves out the tests that do.
With --full it also tests the upgrade from each release. That and the disruptive tests run on a second
cluster, beside the rest."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from devenv import applications, clients, conda, debian, second_cluster, virtualenv
from devenv.bringup import bring_up
from devenv.paths import CACHE, ROOT, VENV
from devenv.steps import reporting_errors, say, succeeds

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
        virtualenv.check_prerequisites()
        virtualenv.sync()
        match words:
            case ["--fast", *rest]:
                failed, status = _run_fast(rest)
            case ["--full", *rest]:
                failed, status = _run_full(rest)
            case _:
                failed, status = _run_on_one_cluster(words)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else status)


def _run_fast(words: list[str]) -> tuple[list[str], int]:
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(_run_checks)
        without_cluster = "--override-ini=testpaths=tests/unit tests/contract"
        status = subprocess.call([VENV / "bin" / "pytest", "-q", without_cluster, ORDER, *words], cwd=ROOT)
    return _report(checks.result()), status


def _run_on_one_cluster(words: list[str]) -> tuple[list[str], int]:
    return _deploy_and_check(), _run_pytest(f"--numprocesses={WORKERS}", ORDER, *words)


def _run_full(words: list[str]) -> tuple[list[str], int]:
    with ThreadPoolExecutor() as pool:
        upgrades = pool.submit(second_cluster.test_upgrades, words)
        failed = _deploy_and_check()
        _compile_tests(words)
        failed += upgrades.result()
    workers = [f"--tx={WORKERS}*popen", f"--tx=popen//python={second_cluster.PYTHON}"]
    return failed, _run_pytest("-p", "tests.two_clusters", *workers, ORDER, *words)


def _deploy_and_check() -> list[str]:
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(_run_checks)
        bring_up(meanwhile=_install_test_packages)
    return _report(checks.result())


def _compile_tests(words: list[str]) -> None:
    """Otherwise every worker would compile all that the tests import. An error shows in the run itself."""
    succeeds("nice", ROOT / "hack" / "in", "pytest", "--collect-only", *words)


def _run_pytest(*words: str) -> int:
    say("\n$ pytest")
    return subprocess.call([ROOT / "hack" / "in", "pytest", *words], cwd=ROOT)


def _install_test_packages() -> None:
    with ThreadPoolExecutor() as pool:
        tasks = [pool.submit(each) for each in (applications.fetch, clients.install, _install_programs)]
    for task in tasks:
        task.result()


def _install_programs() -> None:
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
            ["nice", *check],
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
