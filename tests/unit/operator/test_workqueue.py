import asyncio

from execbay_kube.cluster import KubeError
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
