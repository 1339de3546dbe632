"""Opens streams to warm pods while they wait, so that a workspace's first command finds one open."""

import asyncio
import contextlib
from collections.abc import Sequence

from execbay_crds.pool import POOL_LABEL
from execbay_executor.protocol.errors import StreamError
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod
from execbay_kube.streams import Streams

_RETRY_SECONDS = 0.5
_LOOK_SECONDS = 60


async def keep_streams(cluster: Cluster, streams: Streams, namespaces: Sequence[str]) -> None:
    changed = asyncio.Event()
    pods = Cache(cluster, kinds.POD, namespaces, Pod.read, lambda _: changed.set(), POOL_LABEL)
    async with asyncio.TaskGroup() as group:
        group.create_task(pods.run())
        while True:
            changed.clear()
            streams.keep(POOL_LABEL, waiting := [pod for pod in pods.values() if pod.serving])
            opened = await asyncio.gather(*map(streams.to, waiting), return_exceptions=True)
            has_failed = any(isinstance(each, StreamError) for each in opened)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _RETRY_SECONDS if has_failed else _LOOK_SECONDS)
