"""The checkout's second cluster. What changes the release runs there, beside the tests in the first."""

import itertools
import subprocess

from devenv import demo
from devenv.paths import ROOT, SECOND_CLUSTER
from devenv.steps import run, say, step

RELEASES = ROOT / "tests" / "contract" / "released"
# How pytest starts the worker that runs there.
PYTHON = f"env {SECOND_CLUSTER}=1 hack/in python"


def command(*words: str) -> list[str]:
    return ["env", f"{SECOND_CLUSTER}=1", *words]


def test_upgrades(pytest_words: list[str]) -> list[str]:
    """Returns those that failed. Either way, the cluster is left running this checkout."""
    plugins = [word for pair in itertools.pairwise(pytest_words) if pair[0] == "-p" for word in pair]
    releases = sorted(path.stem for path in RELEASES.glob("*.json"))
    failed = [f"hack/test-upgrade {each}" for each in releases if not _upgrades(each, plugins)]
    if failed:
        with step("Replace the second cluster"):
            run(*command("hack/down"))
            run(*command("hack/up"))
    else:
        # It still has the release's supervisor.
        pod = ["--namespace", demo.NAMESPACE, f"--selector=execbay.dev/workspace={demo.NAME}"]
        run(*command("hack/in", "kubectl", "delete", "pods", *pod))
    return failed


def _upgrades(release: str, pytest_words: list[str]) -> bool:
    say(f"The upgrade from {release} is tested on a second cluster. Its output follows when it ends.")
    result = subprocess.run(
        command("hack/test-upgrade", release, *pytest_words),
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    say(f"\n$ hack/test-upgrade {release}\n{result.stdout}")
    return result.returncode == 0
