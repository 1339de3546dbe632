"""E2B's other SDKs and an agent framework, unmodified. Each has an environment and a suite of its own."""

import json
import re
import shutil
import sys

import pytest

from devenv import applications, clients
from tests.cluster import e2b_clients
from tests.pages import ROOT
from tests.waiting import eventually

pytestmark = pytest.mark.timeout(600)

PYTHON_SUITE = ROOT / "tests/e2b_python"


@pytest.fixture
def account():
    with e2b_clients.new_account() as account:
        yield account


def run_suite(account, python, path, cwd):
    apart = ["--config-file=/dev/null", f"--rootdir={cwd}", f"--confcutdir={PYTHON_SUITE}"]
    command = [python, "-m", "pytest", "-q", "--tb=short", *apart, path]

    output = e2b_clients.run(
        account, *command, cwd=cwd, PYTHONPATH=str(ROOT), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )

    assert re.search(r"^\d+ passed(, \d+ warnings?)? in", output, re.MULTILINE), output


def test_the_python_sdk_of_release_2_20(account, tmp_path):
    run_suite(account, e2b_clients.folder_of(clients.OLDER_E2B) / "bin/python", PYTHON_SUITE, tmp_path)


def test_git_with_the_current_python_sdk(account, tmp_path):
    run_suite(account, sys.executable, PYTHON_SUITE / "test_git.py", tmp_path)


def test_the_typescript_sdks(account, tmp_path):
    shutil.copytree(ROOT / "tests/e2b_typescript", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/e2b_python/locked_server.py", tmp_path)
    (tmp_path / "node_modules").symlink_to(e2b_clients.folder_of(clients.TYPESCRIPT_E2B) / "node_modules")
    node = [applications.NODE.bin / "node", "--test", "--test-force-exit", "--test-isolation=none"]

    output = e2b_clients.run(account, *node, "sdk.test.ts", cwd=tmp_path)

    assert int(re.search(r" pass (\d+)", output)[1]) > 20, output


def test_an_agent_of_the_openai_agents_sdk_fixes_a_program_and_answers_a_prompt(account, tmp_path):
    python = e2b_clients.folder_of(clients.OPENAI_AGENTS) / "bin/python"
    agent = ROOT / "tests/e2b_agent/scripted_agent.py"

    output = e2b_clients.run(account, python, agent, cwd=tmp_path, OPENAI_AGENTS_DISABLE_TRACING="1")

    report = json.loads(output)
    patched, ran, _, answered = report["told"]
    assert ("sum.py" in patched, report["answer"]) == (True, "done")
    assert re.search(r"exited with code 0\n.*\b42\n", ran, re.DOTALL)
    assert "hello world" in answered
    eventually(lambda: not account.workspaces())
