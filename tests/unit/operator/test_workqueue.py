import asyncio
import contextlib

import pytest

from execbay_kube.cluster import KubeError
from execbay_operator.core import intake, workqueue
from execbay_operator.core.intake import Intake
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


class Newcomers:
    """Workspaces named by a number are new, and after their first pass they wait for a node."""

    def __init__(self, **options):
        self.begun, self.without_node = asyncio.Queue(), set()
        places = Intake(8, lambda key: key[1].isdecimal(), self.without_node.__contains__)
        self.queue = WorkQueue(self._reconcile, intake=places, **options)

    async def _reconcile(self, *key):
        self.without_node.add(key)
        self.begun.put_nowait(key[1])

    async def next(self, count):
        return [await self.begun.get() for _ in range(count)]

    async def passes_an_old_one_next(self):
        self.queue.wake(("team", "old"))
        return await self.next(1) == ["old"]


async def test_a_new_workspace_is_let_in_when_an_earlier_one_has_its_node_or_someone_waits_for_it():
    async with running((team := Newcomers()).queue, backlog=100):
        assert await team.next(8) == [str(number) for number in range(8)]
        assert await team.passes_an_old_one_next()

        team.without_node.remove(("team", "3"))
        assert await team.next(1) == ["8"]
        team.queue.wake(("team", "5"))
        assert await team.next(1) == ["5"]
        team.queue.hurry(("team", "70"))
        assert await team.next(1) == ["70"]
        assert await team.passes_an_old_one_next()


async def test_none_of_a_backlog_is_let_in_while_someone_waits_for_a_start():
    team = Newcomers(is_starting=lambda _: True)
    team.queue.hurry(("team", "awaited"))
    async with running(team.queue, backlog=100):
        assert await team.passes_an_old_one_next()
        assert await team.passes_an_old_one_next()


@pytest.mark.parametrize(("allowance", "backlog"), [(0.01, 100), (600, 3)])
async def test_callers_keep_no_backlog_out_for_long_and_a_few_new_workspaces_not_at_all(
    allowance, backlog, monkeypatch
):
    monkeypatch.setattr(intake, "_ALLOWANCE_SECONDS", allowance)
    team = Newcomers(is_starting=lambda _: True)
    team.queue.hurry(("team", "awaited"))
    async with running(team.queue, backlog):
        assert await team.next(1) == ["0"]


async def test_workspaces_that_never_get_a_node_hold_up_the_others_only_for_a_while(monkeypatch):
    monkeypatch.setattr(intake, "_LONGEST_SECONDS", 0.01)
    async with running((team := Newcomers()).queue, backlog=20):
        assert await team.next(20) == [str(number) for number in range(20)]


@contextlib.asynccontextmanager
async def running(queue, backlog):
    for number in range(backlog):
        queue.wake(("team", str(number)))
    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        passes = group.create_task(queue.run())
        yield
        passes.cancel()
