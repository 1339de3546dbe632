import itertools
import json
import os
import subprocess
import sys

from devenv import second_cluster
from tests.pages import ROOT

SAMPLE = """
import json, os, time
import pytest
{mark}

@pytest.mark.parametrize("number", range(4))
def test_it(request, number):
    began = time.monotonic()
    time.sleep(0.02)
    run = [request.node.nodeid, "SECOND_CLUSTER" in os.environ, began, time.monotonic()]
    with open("ran", "a") as ran:
        ran.write(json.dumps(run) + "\\n")
    with open(os.environ["PYTEST_XDIST_WORKER"], "a") as starts:
        print(began, file=starts)
    assert (request.path.name, number) != ("test_failing.py", 0)
"""
SHARING = [f"cluster/test_{number}" for number in range(40)] + ["unit/test_failing"]
DISRUPTIVE = [f"disruptive/test_{number}" for number in range(8)]
QUIET = ["disruptive/test_0", "disruptive/test_1"]


def run_on_two_clusters(folder):
    for name in SHARING + DISRUPTIVE:
        (path := folder / "tests" / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SAMPLE.format(mark="pytestmark = pytest.mark.quiet_machine" * (name in QUIET)))
    (folder / "hack").mkdir()
    (folder / "hack/in").write_text(f'#!/bin/sh\nshift\nexec "{sys.executable}" "$@"\n')
    (folder / "hack/in").chmod(0o755)
    options = ["--disable-plugin-autoload", "-p", "xdist", "-p", "tests.turns", "--import-mode=importlib"]
    options += ["-p", "tests.two_clusters"]
    options += ["--dist=loadfile", "--tx=3*popen", f"--tx=popen//python={second_cluster.PYTHON}"]
    variables = {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'hack'}", "XDG_CACHE_HOME": str(folder)}
    return subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def test_two_clusters_run_each_test_once_and_keep_apart_those_that_conflict(tmp_path):
    result = run_on_two_clusters(tmp_path)

    count = 4 * len(SHARING + DISRUPTIVE)
    assert f" 1 failed, {count - 1} passed in " in result.stdout.splitlines()[-1], result.stdout
    runs = [json.loads(line) for line in (tmp_path / "ran").read_text().splitlines()]
    assert len({name for name, *_ in runs}) == len(runs) == count
    assert {name.split("/")[1] for name, in_second, *_ in runs if in_second} == {"disruptive"}
    for (name, cluster, began, ended), (other, its_cluster, since, until) in itertools.permutations(runs, 2):
        if began < until and since < ended:
            assert not any(f"{each}.py" in name for each in QUIET)
            assert not ("disruptive" in name and "unit" not in other and cluster == its_cluster)
    in_reserve, in_second = (
        list(map(float, (tmp_path / each).read_text().split())) for each in ("gw2", "gw3")
    )
    # A worker is given its next file while it still has up to two tests to run.
    assert in_reserve[0] > in_second[4 * (len(DISRUPTIVE) - len(QUIET) - 2)]
