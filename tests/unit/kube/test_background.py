import subprocess
import sys

import pytest

SERVER = """
import asyncio
from execbay_kube.background import vital_tasks

async def watch():
    {watch}

async def serve():
    async with vital_tasks() as launch:
        launch(watch())
        await {serve}

asyncio.run(serve())
"""


def run(**parts):
    command = [sys.executable, "-c", SERVER.format(**parts)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("ending", ["raise KeyError", "return", "raise asyncio.CancelledError"])
def test_a_loop_that_ends_takes_the_process_along(ending):
    result = run(watch=ending, serve="asyncio.Event().wait()")

    assert result.returncode == 1
    assert "watch has ended" in result.stderr


def test_leaving_the_block_is_no_failure():
    result = run(watch="await asyncio.Event().wait()", serve="asyncio.sleep(0)")

    assert (result.returncode, result.stderr) == (0, "")
