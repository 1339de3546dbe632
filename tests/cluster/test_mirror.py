"""A watch that lags never hides the operator's own write from it, and never earns a second claim or pod."""

import asyncio
import contextlib
import secrets

import pytest

from execbay_crds.meta import WORKSPACE_LABEL, Metadata
from execbay_kube import kinds
from execbay_kube.cluster import KubeError
from execbay_operator.adapters.workspace_parts import WorkspaceParts
from execbay_operator.model.actions import Create
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE, kubectl
from tests.waiting import eventually

SPECS = {
    kinds.POD: {"schedulingGates": [{"name": "test"}], "containers": [{"name": "a", "image": "a"}]},
    kinds.CLAIM: {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}},
}


@pytest.fixture
def name():
    yield (name := f"test-{secrets.token_hex(4)}")
    kubectl("delete", "configmaps,pods,pvc", f"--selector={WORKSPACE_LABEL}={name}", "--wait=false")


async def make(cluster, kind, name, **content):
    metadata = {"namespace": NAMESPACE, "generateName": "test-", "labels": {WORKSPACE_LABEL: name}}
    return Metadata.model_validate(
        (await cluster.create(kind, {"metadata": metadata, **content}))["metadata"]
    )


async def found(mirror, name):
    return [each.metadata for each in await mirror.find(NAMESPACE, name)]


@contextlib.asynccontextmanager
async def watching(mirror):
    """Afterwards it is as if the watch hung."""
    task = asyncio.create_task(mirror.cache.run())
    try:
        await asyncio.wait_for(mirror.cache.loaded(), 30)
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_own_writes_show_before_the_watch_brings_them_and_are_then_forgotten(name):
    async with connected() as cluster:
        mirror = WorkspaceParts(cluster, [NAMESPACE], lambda _: None).config_maps
        old = await make(cluster, kinds.CONFIG_MAP, name)
        async with watching(mirror):
            pass

        await cluster.delete(kinds.CONFIG_MAP, old)
        assert await found(mirror, name) == []
        new = await make(cluster, kinds.CONFIG_MAP, name)
        assert await found(mirror, name) == [new]
        await cluster.patch(kinds.CONFIG_MAP, new, {"metadata": {"annotations": {"a": "b"}}})
        (patched,) = await found(mirror, name)
        assert patched.annotations == {"a": "b"}

        async with watching(mirror):
            version = int(patched.resource_version)
            await asyncio.to_thread(eventually, lambda: mirror.cache.has_passed(NAMESPACE, version))
        assert await found(mirror, name) == [patched]
        assert not mirror._ahead
        assert not mirror._gone


async def test_without_a_watch_kubernetes_is_asked(name):
    async with connected() as cluster, connected() as other:
        made = await make(other, kinds.CONFIG_MAP, name)

        assert await found(WorkspaceParts(cluster, [NAMESPACE], print).config_maps, name) == [made]


@pytest.mark.parametrize(
    ("kind", "part"), [(kinds.POD, "pods"), (kinds.CLAIM, "claims")], ids=["pod", "claim"]
)
async def test_one_that_the_watch_has_not_brought_stops_the_making_of_another(name, kind, part):
    workspace, actions = Metadata(namespace=NAMESPACE, name=name), [Create(kind, {})]
    async with connected() as cluster, connected() as predecessor:
        parts = WorkspaceParts(cluster, [NAMESPACE], lambda _: None)
        async with watching(mirror := getattr(parts, part)):
            pass
        made = await make(predecessor, kind, name, spec=SPECS[kind])
        assert await found(mirror, name) == []

        with pytest.raises(KubeError, match="had not seen"):
            await parts.require_known(workspace, [], before=actions)

        assert [each.uid for each in await found(mirror, name)] == [made.uid]
        await parts.require_known(workspace, [made.uid], before=actions)
