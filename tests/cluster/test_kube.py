"""What the operator relies on in a large or busy cluster."""

import asyncio
import re
import secrets
from unittest.mock import Mock

import pytest

from execbay_crds.meta import Metadata
from execbay_executor.protocol.calls.sandbox import DescribeSandbox
from execbay_executor.protocol.errors import StreamError
from execbay_kube.kinds import Kind
from execbay_kube.pods import SANDBOX, Pod
from execbay_kube.streams import Streams
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE, kubectl
from tests.waiting import eventually

# Nothing else in the cluster lists these.
TEMPLATE = Kind("v1", "PodTemplate", "podtemplates")


@pytest.fixture
def label():
    yield (label := f"test-{secrets.token_hex(4)}")
    kubectl("delete", "podtemplates", "--selector", label)


def _template(label):
    metadata = {"namespace": NAMESPACE, "generateName": "test-", "labels": {label: ""}}
    return {"metadata": metadata, "template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}}


def _lists_from_etcd():
    series = r'^etcd_request_duration_seconds_count.*operation="list".*"podtemplates"} (\d+)'
    return int(re.search(series, kubectl("get", "--raw", "/metrics"), re.MULTILINE)[1])


async def test_a_recent_list_has_each_own_write_and_costs_etcd_nothing(label):
    async with connected() as cluster:
        assert await cluster.find_recent(TEMPLATE, NAMESPACE, label) == []
        before = _lists_from_etcd()
        for _ in range(50):
            made = await cluster.create(TEMPLATE, _template(label))
            (found,) = await cluster.find_recent(TEMPLATE, NAMESPACE, label)
            assert found["metadata"] == made["metadata"]
            unlabelled = {"metadata": {"labels": {label: None, "spent": label}}}
            spent = await cluster.patch(TEMPLATE, Metadata.model_validate(made["metadata"]), unlabelled)
            assert await cluster.find_recent(TEMPLATE, NAMESPACE, label) == []
            await cluster.delete(TEMPLATE, Metadata.model_validate(spent["metadata"]))
        assert _lists_from_etcd() == before


async def test_a_write_whose_reply_was_lost_is_found_and_so_is_a_predecessors(label):
    async with connected() as cluster, connected() as other:
        for _ in range(2):
            version = (await other.create(TEMPLATE, _template(label)))["metadata"]["resourceVersion"]
            assert await cluster.versions.latest(TEMPLATE, NAMESPACE) == int(version)
            cluster.versions.doubt(TEMPLATE)


async def test_a_server_whose_memory_lags_is_asked_for_a_live_list(label):
    async with connected() as cluster:
        await cluster.create(TEMPLATE, _template(label))
        cluster.versions.note(TEMPLATE, str(2**60))
        assert len(await cluster.find_recent(TEMPLATE, NAMESPACE, label)) == 1


async def test_a_stream_that_opened_too_late_waits_for_the_next_try(workspace):
    pod = Pod.read(workspace.pod())
    async with connected() as cluster, asyncio.TaskGroup() as group:
        streams = Streams(cluster, idle_seconds=0.2)
        unused, used = await streams.to(pod), await streams.to(pod, SANDBOX)
        await used.call(DescribeSandbox())
        closing = group.create_task(streams.run())
        await asyncio.to_thread(eventually, lambda: used.broken)
        assert not unused.broken
        closing.cancel()


async def test_a_slow_opening_outlasts_its_callers_and_is_not_begun_again(workspace, monkeypatch):
    monkeypatch.setattr("execbay_kube.streams._WAIT_SECONDS", 0.001)
    pod, given_up = Pod.read(workspace.pod()), 0
    async with connected() as cluster, asyncio.timeout(60), asyncio.TaskGroup() as group:
        monkeypatch.setattr(cluster, "exec", counted := Mock(wraps=cluster.exec))
        closing = group.create_task((streams := Streams(cluster, idle_seconds=60)).run())
        while True:
            try:
                stream = await streams.to(pod)
                break
            except StreamError:
                given_up += 1
        assert (given_up > 0, counted.call_count, stream.broken) == (True, 1, False)
        closing.cancel()
