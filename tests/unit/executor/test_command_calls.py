"""Counts the supervisor's Python calls for one command. Unlike a time, that is the same on any machine."""

import subprocess
import sys
from pathlib import Path

import pytest

# Raise it only for a reason that is worth the time of every command.
MOST_CALLS = 330


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_command_takes_few_python_calls_and_one_frame_of_data(tmp_path):
    program = [sys.executable, Path(__file__).with_name("hot_path.py"), tmp_path]

    calls = subprocess.check_output(program, text=True, timeout=200).splitlines()

    assert "Sessions._evict" in calls
    assert len(calls) <= MOST_CALLS
