"""Steady calls from the SDK, of which none that was acknowledged may be lost, or happen twice."""

import collections
import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import execbay
from tests.waiting import eventually

# The time left is in whole seconds, and so is each pod's stop time.
ROUNDING_SECONDS = 2


class Traffic:
    """Each round runs a command that leaves a line, and writes a file and reads it back."""

    def __init__(self, client):
        self.client, self.folder = client, f"drill-{random.getrandbits(32)}"
        self.ran, self.written, self.failures = [], {}, []
        # When each pod was seen to serve.
        self.served = collections.defaultdict(list)
        self.stop = threading.Event()

    def flow(self):
        for number in range(2000):
            if self.stop.wait(0.05):
                return
            content = random.randbytes(300_000 if number % 5 == 0 else 100)
            try:
                self.client.files.write(f"{self.folder}/{number}", content)
                self.written[number] = content
                assert self.client.files.read(f"{self.folder}/{number}") == content
                result = self.client.run(f"echo {number} >>{self.folder}/log && hostname")
                if result.exit_code == 0:
                    self.served[result.output].append(time.monotonic())
                    self.ran.append(number)
            except execbay.ExecbayError as error:
                self.failures.append(error)

    def seconds_served(self, since):
        spans = ([moment for moment in moments if moment >= since] for moments in self.served.values())
        return sum(span[-1] - span[0] for span in spans if span)

    def await_rounds(self):
        goal = len(self.ran) + 3
        eventually(lambda: len(self.ran) >= goal, 120)


@contextlib.contextmanager
def traffic(workspace):
    with execbay.Client(*workspace.credentials(), retry_seconds=120) as client, ThreadPoolExecutor() as pool:
        flowing = pool.submit((steady := Traffic(client)).flow)
        try:
            steady.await_rounds()
            asked_at, before, since = time.monotonic(), client.sandbox().executor, time.monotonic()
            yield steady
            steady.await_rounds()
            # Long enough that a clock which stood still can't pass for rounding.
            eventually(lambda: steady.seconds_served(since) > 2 * ROUNDING_SECONDS)
        finally:
            steady.stop.set()
        flowing.result()
        log = [int(line) for line in client.files.read_text(f"{steady.folder}/log").split()]
        assert len(log) == len(set(log))
        assert set(steady.ran) <= set(log)
        assert {
            number: client.files.read(f"{steady.folder}/{number}") for number in steady.written
        } == steady.written
        charged = before.remaining_seconds - client.sandbox().executor.remaining_seconds
        served, passed = steady.seconds_served(since), time.monotonic() - asked_at
        assert served - ROUNDING_SECONDS <= charged <= passed + ROUNDING_SECONDS
