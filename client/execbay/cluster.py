"""Makes and deletes Workspaces with a kubeconfig. It needs the extra `kube`."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, NamedTuple

from kubernetes.aio.config import ConfigException

from execbay import retained
from execbay.errors import (
    ClusterError,
    ConfigurationError,
    ExecbayError,
    UsageError,
    WorkspaceExistsError,
    WorkspaceNotReadyError,
)
from execbay.pauses import async_shield
from execbay_crds import keys
from execbay_crds.meta import GROUP, Manifest, is_label
from execbay_crds.workspace import Workspace
from execbay_kube import cluster as kube
from execbay_kube import kinds, managers
from execbay_kube.owner import OwnerError
from execbay_kube.records import RecordsError

DEFAULT_NAMESPACE = "workspaces"

_KEY_NAME = "sdk"
# Tells our Workspace from a namesake, also where the answer to its creation never came.
_CREATION_ANNOTATION = f"{GROUP}/creation"
_OPERATOR_SECONDS = 10


class Made(NamedTuple):
    name: str
    namespace: str
    url: str
    key: str
    uid: str | None = None


@contextlib.asynccontextmanager
async def connected() -> AsyncIterator[kube.Cluster]:
    try:
        async with kube.connect() as cluster:
            yield cluster
    except kube.KubeError as error:
        raise ClusterError(error.message, error.status) from None
    except (OwnerError, RecordsError) as error:
        raise ClusterError(str(error)) from None
    except ConfigException as error:
        raise ConfigurationError(f"There is no usable kubeconfig: {error}") from None


def namespace_in(cluster: kube.Cluster, given: str | None) -> str:
    return given or cluster.namespace or DEFAULT_NAMESPACE


async def create_for_client(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, timeout: float
) -> Made:
    """The key is made here, so no Secret has to be read. It gets the grants of a key `sdk` in `spec`.

    Its files go with it by default, unless an earlier Workspace of its name left them.
    """
    creation = _Creation(name or f"sdk-{secrets.token_hex(5)}")
    async with creation.undone_on_failure(), connected() as cluster:
        namespace = namespace_in(cluster, namespace)
        key, listed = (
            keys.mint(namespace, creation.name),
            {each["name"]: each for each in spec.get("keys", [])},
        )
        listed[_KEY_NAME] = {**listed.get(_KEY_NAME, {}), "name": _KEY_NAME, "sha256": keys.digest(key)}
        inherits = name is not None and await _has_retained(cluster, namespace, name)
        storage = {"whenDeleted": "Retain" if inherits else "Delete", **(spec.get("storage") or {})}
        whole = {**spec, "storage": storage, "keys": [*listed.values()]}
        workspace = await creation.make(cluster, namespace, whole, inherits, timeout)
    return Made(creation.name, namespace, workspace.status.url or "", key, workspace.metadata.uid)


async def create_lasting(
    spec: Mapping[str, Any], name: str, namespace: str | None, timeout: float | None
) -> Workspace:
    """Without a timeout, it does not wait until the Workspace is ready."""
    creation = _Creation(name)
    async with creation.undone_on_failure(), connected() as cluster:
        namespace = namespace_in(cluster, namespace)
        inherits = await _has_retained(cluster, namespace, name)
        return await creation.make(cluster, namespace, spec, inherits, timeout)


class _Creation:
    """One that fails or is interrupted leaves the cluster as it found it."""

    def __init__(self, name: str) -> None:
        if not is_label(name):
            raise UsageError(f"{name!r} is no name: use up to 63 lower-case letters, digits and dashes.")
        self.name = name
        self._token = secrets.token_hex(8)
        self._sent_to: str | None = None
        self._inherits = True

    async def make(
        self,
        cluster: kube.Cluster,
        namespace: str,
        spec: Mapping[str, Any],
        inherits: bool,
        timeout: float | None,
    ) -> Workspace:
        spec = await _with_pool_template(cluster, namespace, spec)
        # Even where the caller gives earlier files up, a failure must not take them.
        deletes_later = inherits and spec.get("storage", {}).get("whenDeleted") == "Delete"
        if deletes_later:
            spec = _overlaid(spec, {"storage": {"whenDeleted": "Retain"}})
        self._sent_to, self._inherits = namespace, inherits
        try:
            workspace = await create(cluster, namespace, self.name, spec, {_CREATION_ANNOTATION: self._token})
        except kube.KubeError as error:
            if 400 <= error.status < 500:
                self._sent_to = None
            raise WorkspaceExistsError(error.message, 409) if error.status == 409 else error from None
        if timeout is not None:
            workspace = await ready(cluster, workspace, timeout)
        return (
            await _tie_files(cluster, workspace, timeout or _OPERATOR_SECONDS) if deletes_later else workspace
        )

    @contextlib.asynccontextmanager
    async def undone_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except BaseException as failure:
            if namespace := self._sent_to:
                try:
                    with async_shield():
                        await self._undo(namespace)
                except ExecbayError as error:
                    failure.add_note(f"It may be left: execbay delete {self.name} -n {namespace} ({error})")
            raise

    async def _undo(self, namespace: str) -> None:
        async with connected() as cluster:
            workspace = await _get(cluster, namespace, self.name)
            if workspace is None or workspace.metadata.annotations.get(_CREATION_ANNOTATION) != self._token:
                return
            is_all_new = not self._inherits and workspace.spec.storage.when_deleted == "Retain"
            if is_all_new:
                # Or the operator, in the midst of a pass, could make a volume after we have looked.
                with contextlib.suppress(kube.KubeError, WorkspaceNotReadyError):
                    await _tie_files(cluster, workspace, _OPERATOR_SECONDS)
        await delete(self.name, namespace, with_files=is_all_new, uid=workspace.metadata.uid)


async def _has_retained(cluster: kube.Cluster, namespace: str, name: str) -> bool:
    try:
        return not all(each.is_doomed for each in await retained.find(cluster, namespace, name))
    except kube.KubeError as error:
        if error.status != 403:
            raise
        # Whoever may not look can't know that there is nothing to lose.
        return True


async def _tie_files(cluster: kube.Cluster, workspace: Workspace, timeout: float) -> Workspace:
    """Has the operator make its files go with it."""
    change = {"spec": {"storage": {"whenDeleted": "Delete"}}}
    changed = await cluster.patch(kinds.WORKSPACE, workspace.metadata, change, if_unchanged=False)
    return await follow(
        cluster,
        Workspace.model_validate(changed),
        timeout,
        lambda each: each.status.observed_generation >= each.metadata.generation,
    )


async def _with_pool_template(
    cluster: kube.Cluster, namespace: str, spec: Mapping[str, Any]
) -> Mapping[str, Any]:
    """A pool gives a pod only to a Workspace that asks for the same."""
    if not (isinstance(name := spec.get("pool"), str) and is_label(name)):
        return spec
    try:
        pool = await cluster.get(kinds.POOL, namespace, name)
    except kube.KubeError as error:
        if error.status != 403:
            raise
        return spec
    return _overlaid(pool["spec"]["template"], spec) if pool else spec


def _overlaid(below: Mapping[str, Any], above: Mapping[str, Any]) -> Manifest:
    nested = {
        name: _overlaid(below[name], each)
        for name, each in above.items()
        if isinstance(each, Mapping) and isinstance(below.get(name), Mapping)
    }
    return {**below, **above, **nested}


async def create(
    cluster: kube.Cluster,
    namespace: str,
    name: str,
    spec: Mapping[str, Any],
    annotations: Mapping[str, str] | None = None,
) -> Workspace:
    metadata = {"namespace": namespace, "name": name, "annotations": dict(annotations or {})}
    manifest = {"metadata": metadata, "spec": dict(spec)}
    # By this name the operator knows that someone waits for it.
    manager = managers.of(f"kubernetes:{managers.OURSELVES}")
    made = await cluster.create(kinds.WORKSPACE, manifest, strict=True, manager=manager)
    return Workspace.model_validate(made)


async def ready(cluster: kube.Cluster, workspace: Workspace, timeout: float) -> Workspace:
    """Running, or rightly off."""
    workspace = await follow(
        cluster, workspace, timeout, lambda each: any(map(each.status.holds, ("Ready", "Stalled")))
    )
    if not workspace.status.holds("Ready"):
        metadata, condition = workspace.metadata, workspace.status.condition("Ready")
        cause = condition.message if condition else f"No operator serves the namespace {metadata.namespace}."
        raise WorkspaceNotReadyError(f"{metadata.name} is not ready. {cause}")
    return workspace


async def follow(
    cluster: kube.Cluster, workspace: Workspace, timeout: float, is_reached: Callable[[Workspace], bool]
) -> Workspace:
    """Returns it as it last was, also when the time is up."""
    namespace, selector = workspace.metadata.namespace, f"metadata.name={workspace.metadata.name}"
    version = workspace.metadata.resource_version
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while not is_reached(workspace):
                events = cluster.watch(kinds.WORKSPACE, namespace, version, fieldSelector=selector)
                async with contextlib.aclosing(events):
                    async for event in events:
                        version = event["object"]["metadata"]["resourceVersion"]
                        if event["type"] == "DELETED":
                            raise WorkspaceNotReadyError(f"{workspace.metadata.name} was deleted.")
                        if event["type"] != "BOOKMARK" and is_reached(
                            workspace := Workspace.model_validate(event["object"])
                        ):
                            break
    return workspace


async def delete(
    name: str, namespace: str | None = None, *, with_files: bool = False, uid: str | None = None
) -> bool:
    """Whether there was anything to delete. `with_files` takes all that is retained, but the ledger.

    With `uid`, another Workspace of that name is left alone.
    """
    async with connected() as cluster:
        namespace = namespace_in(cluster, namespace)
        workspace = await _get(cluster, namespace, name)
        if workspace and uid not in (None, workspace.metadata.uid):
            return False
        found = [(kinds.WORKSPACE, workspace.metadata)] if workspace else []
        if with_files:
            in_use = workspace.status.volume_claim_name if workspace else None
            found += [each for each in await retained.find(cluster, namespace, name) if each.is_ours(in_use)]
        for kind, metadata in found:
            await cluster.delete(kind, metadata)
        return bool(found)


async def _get(cluster: kube.Cluster, namespace: str, name: str) -> Workspace | None:
    found = await cluster.get(kinds.WORKSPACE, namespace, name)
    return Workspace.model_validate(found) if found else None
