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
