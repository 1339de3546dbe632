"""Half of that second is the command's own, to clean up in, so other tests must not hold the processor."""

import time

import pytest

from tests.cluster.agent import ok
from tests.cluster.test_processes import STUBBORN_FAMILY

pytestmark = pytest.mark.quiet_machine


@pytest.mark.parametrize("tty", [False, True])
def test_a_timeout_is_reported_within_a_second(agent, tty):
    agent.sh("true")
    began = time.monotonic()

    result = ok(agent.exec(STUBBORN_FAMILY.format(1002), timeout=1, tty=tty))

    assert 1 <= time.monotonic() - began < 2
    assert result["timed_out"]
