"""The API's parts in this process, on the real cluster."""

import asyncio
import contextlib
import math
import time
from datetime import UTC, datetime, timedelta

import pytest

from execbay_api.auth.admitted import Admitted
from execbay_api.auth.principal import Principal
from execbay_api.core.errors import ApiError
from execbay_api.core.settings import Settings
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.services import BaseServices, Services
from execbay_crds import keys
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE

SETTINGS = Settings(public_url="http://localhost", release_namespace="execbay", namespaces=[NAMESPACE])


@contextlib.asynccontextmanager
async def running():
    async with connected() as cluster:
        services = BaseServices(cluster, SETTINGS)
        watching = asyncio.create_task(services.caches.run())
        try:
            await asyncio.gather(*(each.loaded() for each in services.caches.in_use))
            yield services
        finally:
            watching.cancel()
            await asyncio.wait([watching])


@pytest.fixture(scope="module")
def workspaces(module_workspace):
    return [module_workspace(plan="free") for _ in range(3)]


def ref(workspace):
    return WorkspaceRef(workspace.namespace, workspace.name)


async def test_one_principal_can_reach_several_workspaces_each_with_its_own_permissions(workspaces):
    first, second, third = workspaces
    reach = {first.name: ["exec"], second.name: ["files"]}
    team = Principal("team", "one identity", None, lambda each: reach.get(each.metadata.name), lambda: team)

    async with running() as services:
        callers = [services.authorizer.authorize(team, ref(each)) for each in (first, second)]

        assert [(each.workspace_ref, each.permissions) for each in callers] == [
            (ref(first), ["exec"]),
            (ref(second), ["files"]),
        ]
        del reach[first.name]
        for refused in (
            callers[0].current,
            lambda: services.authorizer.authorize(team, ref(third)),
            lambda: services.authorizer.authorize(team, None),
        ):
            with pytest.raises(ApiError, match="opens no workspace"):
                refused()


async def test_a_keys_principal_reaches_its_own_workspace_alone(workspaces):
    first, second, _ = workspaces
    _, key = first.credentials()

    async with running() as services:
        principal = await services.keys.authenticate(key)

        assert services.authorizer.authorize(principal, None).workspace_ref == ref(first)
        with pytest.raises(ApiError, match="opens no workspace"):
            services.authorizer.authorize(principal, ref(second))


@contextlib.asynccontextmanager
async def remembered(workspace, key):
    async with running() as services:
        caller = services.authorizer.authorize(await services.keys.authenticate(key), None)
        admitted = Admitted(services.caches)
        yield services, admitted.remember(("digest", None), caller.current)


def own_key(workspace, **fields):
    key = keys.mint(workspace.namespace, workspace.name)
    workspace.patch(keys=[{"name": "own", "sha256": keys.digest(key), **fields}])
    return key


async def test_a_remembered_caller_ends_with_its_key(new_workspace):
    key = own_key(workspace := new_workspace(plan="free"))

    async with remembered(workspace, key) as (services, caller):
        assert caller.current() is caller
        own_key(workspace)
        await services.reads.confirm_miss(ref(workspace), services.view.workspaces)

        with pytest.raises(ApiError, match="opens no workspace"):
            caller.current()


async def test_a_remembered_caller_expires_and_goes_stale_though_nothing_changes(new_workspace, monkeypatch):
    expiry = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    key = own_key(workspace := new_workspace(plan="free"), expiresAt=expiry.isoformat())

    async with remembered(workspace, key) as (_, caller):
        with monkeypatch.context() as later:
            later.setattr(time, "monotonic", lambda: math.inf)
            with pytest.raises(ApiError, match="Kubernetes has not answered"):
                caller.current()
        with monkeypatch.context() as later:
            assert caller.current() is caller
            later.setattr(time, "time", expiry.timestamp)
            assert caller.current() is not caller


def test_the_ssh_process_watches_only_what_it_reads():
    ssh, api = (kind(None, SETTINGS).caches.in_use for kind in (BaseServices, Services))

    assert (len(ssh), len(api)) == (11, 18)
    assert {each.kind.plural for each in api} - {each.kind.plural for each in ssh} == {
        "sharelinks",
        "sshtargets",
        "executorjobs",
        "configmaps",
        "workspacetemplates",
        "workspacesnapshots",
        "workspaceports",
    }
