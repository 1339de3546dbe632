import asyncio
import contextlib

import pytest

from execbay_kube.cluster import KubeError
from execbay_operator.core import workqueue
from execbay_operator.core.workqueue import WorkQueue


def test_wakes_during_a_pass_become_one_more_pass_and_a_failure_is_retried():
    log = []

    async def scenario():
        done = asyncio.Event()

        async def reconcile(*key):
            log.append("begin")
            if len(log) == 1:
                for _ in range(5):
                    queue.wake(key)
            await asyncio.sleep(0)
            log.append("end")
            if len(log) == 4:
                raise KubeError(500, "try again")
            if len(log) == 6:
                done.set()

        queue = WorkQueue(reconcile)
        workers = asyncio.create_task(queue.run())
        queue.wake(("team", "demo"))
        await asyncio.wait_for(done.wait(), 10)
        workers.cancel()

    asyncio.run(scenario())
    assert log == ["begin", "end"] * 3


def test_one_for_whom_someone_waits_goes_before_a_backlog_in_each_of_its_passes():
    passed, awaited = [], ("team", "awaited")

    async def scenario():
        async def reconcile(*key):
            passed.append(key)
            if key == awaited and passed.count(key) < 3:
                queue.wake(key)
            await asyncio.sleep(0)
            if len(passed) == 1003:
                done.set()

        queue, done = WorkQueue(reconcile), asyncio.Event()
        for key in [*(("team", str(number)) for number in range(1000)), awaited]:
            queue.wake(key)
        queue.hurry(awaited)
        workers = asyncio.create_task(queue.run())
        await asyncio.wait_for(done.wait(), 10)
        workers.cancel()

    asyncio.run(scenario())
    assert passed[0] == awaited
    assert passed[:50].count(awaited) == 3
    assert [key[1] for key in passed if key != awaited] == [str(number) for number in range(1000)]


@pytest.mark.parametrize(("is_starting", "most"), [(True, 1), (False, 16)])
async def test_a_backlog_moves_one_pass_at_a_time_while_someone_waits_for_a_start(
    is_starting, most, monkeypatch
):
    monkeypatch.setattr(workqueue, "_BRIEF_SECONDS", 600)
    busy, counts, enough = set(), [], asyncio.Event()

    async def reconcile(*key):
        busy.add(key)
        counts.append(len(busy))
        await asyncio.sleep(0)
        busy.remove(key)
        if len(counts) >= 100:
            enough.set()

    queue = WorkQueue(reconcile, is_starting=lambda _: is_starting)
    queue.hurry(("team", "awaited"))
    async with running(queue, backlog=1000):
        await enough.wait()
    assert max(counts) == most


async def test_passes_that_hang_hold_up_neither_a_backlog_that_gives_way_nor_someone_who_waits(monkeypatch):
    monkeypatch.setattr(workqueue, "_BRIEF_SECONDS", 0.001)
    begun, awaited = asyncio.Queue(), ("team", "awaited")

    async def reconcile(*key):
        begun.put_nowait(key)
        await asyncio.Event().wait()

    queue = WorkQueue(reconcile, is_starting=lambda _: True)
    queue.hurry(awaited)
    async with running(queue, backlog=100):
        assert [(await begun.get())[1] for _ in range(16)] == [str(number) for number in range(16)]
        queue.wake(awaited)
        assert await begun.get() == awaited


@contextlib.asynccontextmanager
async def running(queue, backlog):
    for number in range(backlog):
        queue.wake(("team", str(number)))
    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        passes = group.create_task(queue.run())
        yield
        passes.cancel()
