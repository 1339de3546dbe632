"""Requests to the Kubernetes API server, with objects as plain dictionaries.

The official client finds the server and the credentials. Its generated calls are not used: they build a
model of every object, and its exec support loses data.
"""

import contextlib
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from execbay_crds.meta import Manifest, Metadata
from execbay_kube import managers, proxy
from execbay_kube.kinds import POD, Kind
from execbay_kube.versions import Versions

_REQUEST = aiohttp.ClientTimeout(total=15)
_WATCH_SECONDS = 20
_WATCH = aiohttp.ClientTimeout(total=_WATCH_SECONDS + 10)
_PAGE = 200
_MEMORY_LAGS = 504
_LARGEST_OBJECT = 4 * 1024 * 1024
_EXEC_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class KubeError(Exception):
    """The API server refused a request; status 0 means that it did not answer."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        # The seconds for which it asked to be left alone.
        self.retry_after = retry_after


class Cluster:
    def __init__(
        self,
        configuration: Any,
        session: aiohttp.ClientSession,
        namespace: str | None,
        guard: Callable[[], None] = lambda: None,
    ) -> None:
        # The one that the kubeconfig's context names, or in a pod, the pod's own.
        self.namespace = namespace
        self._configuration = configuration
        self._session = session
        self._guard = guard
        self.versions = Versions(self.pages)
        self._on_written: dict[Kind, Callable[[Manifest], None]] = {}
        self._on_gone: dict[Kind, Callable[[Metadata], None]] = {}

    def guarded_by(self, guard: Callable[[], None]) -> "Cluster":
        """One that asks `guard` just before each write and each exec, which it stops by raising."""
        return Cluster(self._configuration, self._session, self.namespace, guard)

    def follow_writes(
        self, kind: Kind, on_written: Callable[[Manifest], None], on_gone: Callable[[Metadata], None]
    ) -> None:
        """They hear what `create`, `patch` and `delete` have done, before their caller does."""
        self._on_written[kind], self._on_gone[kind] = on_written, on_gone

    async def get(self, kind: Kind, namespace: str, name: str) -> Manifest | None:
        try:
            return await self._call("GET", kind.path(namespace, name))
        except KubeError as error:
            if error.status != 404:
                raise
            return None

    async def serves(self, kind: Kind) -> bool:
        """Asking needs no rights."""
        group = await self._call("GET", kind.path(None).rpartition("/")[0])
        return any(each["name"] == kind.plural for each in group["resources"])

    async def find(self, kind: Kind, namespace: str | None, **selectors: str) -> list[Manifest]:
        """Takes `labelSelector` and `fieldSelector`."""
        return [item async for page in self.pages(kind, namespace, **selectors) for item in page["items"]]

    async def find_recent(self, kind: Kind, namespace: str, label_selector: str) -> list[Manifest]:
        """From the API server's memory, yet no older than our own writes and what we have watched.

        Whatever its selector, `find` makes some clusters read the whole namespace from etcd.
        """
        query = {
            "labelSelector": label_selector,
            "resourceVersion": str(await self.versions.latest(kind, namespace)),
            "resourceVersionMatch": "NotOlderThan",
        }
        try:
            return list((await self._call("GET", kind.path(namespace), query))["items"])
        except KubeError as error:
            if error.status != _MEMORY_LAGS:
                raise
            return await self.find(kind, namespace, labelSelector=label_selector)

    async def pages(self, kind: Kind, namespace: str | None, **selectors: str) -> AsyncIterator[Manifest]:
        query = {**selectors, "limit": str(_PAGE)}
        while True:
            yield (page := await self._call("GET", kind.path(namespace), query))
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    async def create(
        self, kind: Kind, manifest: Manifest, strict: bool = False, manager: str = managers.OURSELVES
    ) -> Manifest:
        """With `strict`, an unknown field is refused instead of dropped."""
        query = {"fieldManager": manager, **({"fieldValidation": "Strict"} if strict else {})}
        body = {"apiVersion": kind.api_version, "kind": kind.name, **manifest}
        return await self._write(kind, "POST", kind.path(manifest["metadata"].get("namespace")), query, body)

    async def patch(
        self,
        kind: Kind,
        seen: Metadata,
        changes: Manifest,
        if_unchanged: bool = True,
        manager: str = managers.OURSELVES,
    ) -> Manifest:
        """A merge patch. It fails with 409 if the object has changed, and never reaches a later namesake."""
        condition = {"resourceVersion": seen.resource_version} if if_unchanged else {"uid": seen.uid}
        metadata = {**changes.get("metadata", {}), **condition}
        return await self._write(
            kind,
            "PATCH",
            kind.path(seen.namespace, seen.name),
            {"fieldManager": manager},
            body={**changes, "metadata": metadata},
            content_type="application/merge-patch+json",
        )

    async def write_status(
        self, kind: Kind, seen: Metadata, status: Manifest, if_unchanged: bool = False
    ) -> None:
        """Replaces the status, unless another object has taken the name."""
        version = {"op": "replace", "path": "/metadata/resourceVersion", "value": seen.resource_version}
        await self._call(
            "PATCH",
            kind.path(seen.namespace, seen.name, "status"),
            body=[
                {"op": "test", "path": "/metadata/uid", "value": seen.uid},
                *([version] if if_unchanged else []),
                {"op": "add", "path": "/status", "value": status},
            ],
            content_type="application/json-patch+json",
        )

    async def delete(
        self, kind: Kind, seen: Metadata, only_if_unchanged: bool = False, grace_seconds: int | None = None
    ) -> None:
        """Deletes that very object, never a later one of the same name."""
        version = {"resourceVersion": seen.resource_version} if only_if_unchanged else {}
        options = {"preconditions": {"uid": seen.uid, **version}, "gracePeriodSeconds": grace_seconds}
        try:
            reply = await self._write(kind, "DELETE", kind.path(seen.namespace, seen.name), body=options)
            if "deletionTimestamp" in reply["metadata"]:
                return
        except KubeError as error:
            if error.status != 404:
                raise
        if on_gone := self._on_gone.get(kind):
            on_gone(seen)

    async def watch(
        self, kind: Kind, namespace: str | None, version: str, **selectors: str
    ) -> AsyncGenerator[Manifest, None]:
        """Events after `version`. The server ends each watch soon, which shows that it is still there."""
        query = {
            **selectors,
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        async with self._request(
            "GET", kind.path(namespace), params=query, timeout=_WATCH, read_bufsize=_LARGEST_OBJECT
        ) as response:
            try:
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        status = event["object"]
                        pause = status.get("details", {}).get("retryAfterSeconds", 0)
                        raise KubeError(status["code"], status["message"], pause)
                    if event["type"] != "BOOKMARK":
                        self.versions.note(kind, event["object"]["metadata"]["resourceVersion"])
                    yield event
            finally:
                # For a watch that is left early. TLS's own farewell could outlast the caller's event loop.
                if response.connection and response.connection.transport:
                    response.connection.transport.abort()

    async def exec(
        self,
        namespace: str,
        pod: str,
        container: str,
        argv: Sequence[str],
        protocols: Sequence[str] = _EXEC_PROTOCOLS,
    ) -> aiohttp.ClientWebSocketResponse[Any]:
        query = [("container", container), *[(name, "true") for name in ("stdin", "stdout", "stderr")]]
        self._guard()
        with _as_kube_error():
            return await self._session.ws_connect(
                self._configuration.host + POD.path(namespace, pod, "exec"),
                params=[*query, *[("command", argument) for argument in argv]],
                protocols=protocols,
                headers=await self._authorization(),
                server_hostname=self._configuration.tls_server_name,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )

    async def _write(self, kind: Kind, *arguments: Any, **options: Any) -> Manifest:
        try:
            reply = await self._call(*arguments, **options)
        except KubeError as error:
            if not 400 <= error.status < 500:
                self.versions.doubt(kind)
            raise
        self.versions.note(kind, reply["metadata"].get("resourceVersion"))
        if on_written := self._on_written.get(kind):
            on_written(reply)
        return reply

    async def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> Manifest:
        if method != "GET":
            self._guard()
        async with self._request(
            method, path, {"Content-Type": content_type}, params=query, json=body, timeout=_REQUEST
        ) as response:
            reply: Manifest = await response.json()
            return reply

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        with _as_kube_error():
            async with self._session.request(
                method,
                self._configuration.host + path,
                headers={**await self._authorization(), **(headers or {})},
                server_hostname=self._configuration.tls_server_name,
                **options,
            ) as response:
                if not response.ok:
                    message = _message_in(await response.text(errors="replace"))
                    raise KubeError(response.status, message, _retry_after(response))
                yield response

    async def _authorization(self) -> dict[str, str]:
        # Asked each time, because service account tokens rotate.
        bearer = (await self._configuration.auth_settings()).get("BearerToken")
        return {"Authorization": bearer["value"]} if bearer and bearer["value"] else {}


@contextlib.contextmanager
def unless_overtaken() -> Iterator[None]:
    """For a write to an object that may have changed or gone, which wakes another pass."""
    try:
        yield
    except KubeError as error:
        if error.status not in (404, 409):
            raise


def _message_in(body: str) -> str:
    """A proxy's error need not be a Status."""
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body


def _retry_after(response: aiohttp.ClientResponse) -> float:
    """The API server gives seconds, never a date."""
    text = response.headers.get("Retry-After", "")
    return float(text) if text.isdecimal() else 0


@contextlib.contextmanager
def _as_kube_error() -> Iterator[None]:
    # The library's own errors are not chained: they carry the request's headers, and with them the token.
    try:
        yield
    except proxy.FAILURES as error:
        raise KubeError(0, proxy.describe(error)) from None
    except aiohttp.ClientResponseError as error:
        raise KubeError(error.status, f"Kubernetes answered {error.status} ({error.message})") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise KubeError(0, f"Kubernetes did not answer: {str(error) or type(error).__name__}") from None
    except json.JSONDecodeError:
        raise KubeError(0, "Kubernetes' answer was cut short, or is not JSON.") from None


def _own_namespace() -> str | None:
    return _POD_NAMESPACE.read_text().strip() if _POD_NAMESPACE.exists() else None


@contextlib.asynccontextmanager
async def connect() -> AsyncIterator[Cluster]:
    """With the pod's service account inside a cluster, and with the user's kubeconfig outside."""
    configuration, namespace = Configuration(), None
    if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
        config.load_incluster_config(client_configuration=configuration)
        namespace = _own_namespace()
    else:
        await config.load_kube_config(client_configuration=configuration, persist_config=False)
        namespace = config.list_kube_config_contexts()[1]["context"].get("namespace")
    official = RESTClientObject(configuration)
    await official.close()
    async with proxy.session_through(configuration.proxy, official.ssl_context) as session:
        yield Cluster(configuration, session, namespace)
