import asyncio
import contextlib
import secrets
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cachetools import LRUCache

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.auth.issuers import Issuers
from execbay_api.cluster.caches import WATCH_SECONDS
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.in_flight import counted
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.ports.hosts import PreviewHosts
from execbay_api.features.ports.models import Listener, Port, PortList, PortRequest
from execbay_api.features.ports.tunnels import Tunnels
from execbay_crds import signing
from execbay_crds.keys import Issuer
from execbay_crds.meta import is_object_name
from execbay_crds.port import WorkspacePort, WorkspacePortSpec
from execbay_crds.workspace import Workspace
from execbay_kube.cache import Cache

PORTS = 32
_DEFAULT_SECONDS = {"private": 86400, "link": 3600}
# A supervisor that does not answer must not keep anyone from finding a port and ending it.
_LISTENERS_SECONDS = 10


class OpenPort(NamedTuple):
    """A port that works now."""

    record: WorkspacePort
    # Who opened it. Connections are made in this name.
    issuer: Caller
    signing_key: str

    @property
    def id(self) -> str:
        return self.record.metadata.name

    @property
    def is_private(self) -> bool:
        return self.record.spec.access == "Private"


class Ports:
    def __init__(
        self,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        ports: Cache[WorkspacePort],
        issuers: Issuers,
        tunnels: Tunnels,
        hosts: PreviewHosts,
    ) -> None:
        self._view = view
        self._reads = reads
        self._writes = writes
        self._ports = ports
        self._issuers = issuers
        self._tunnels = tunnels
        self._hosts = hosts
        self._being_made: Counter[WorkspaceRef] = Counter()
        # A URL names no namespace. Whoever can write in one could copy an id, so each has a set.
        self._namespaces: dict[str, set[str]] = {}
        self._ended: LRUCache[str, bool] = LRUCache(10_000)
        self._arrival = asyncio.Event()
        ports.on_transition(self._index)

    async def create(self, caller: Caller, request: PortRequest) -> Port:
        caller.require("ports")
        if not self._hosts.domain:
            message = "The chart has no previews.domain, so a port gets no URL. `execbay forward` needs none."
            raise ApiError(Code.PREVIEWS_OFF, message)
        listeners = await self._listeners(caller)
        key, workspace_ref = await self._view.signing_key(caller.workspace), caller.workspace_ref
        if len(self.alive(caller.workspace)) + self._being_made[workspace_ref] >= PORTS:
            message = f"A workspace may have {PORTS} ports open. End one, or let it expire."
            raise ApiError(Code.TOO_MANY_PORTS, message)
        # Rounded up, since Kubernetes keeps whole seconds.
        lifetime = timedelta(
            seconds=request.expires_in or _DEFAULT_SECONDS[request.access], microseconds=999999
        )
        spec = WorkspacePortSpec(
            workspace=workspace_ref.name,
            port=request.port,
            access="Private" if request.access == "private" else "Link",
            keep_host=request.keep_host,
            issuer=Issuer(name=caller.name, identity=caller.identity),
            expires_at=(datetime.now(UTC) + lifetime).replace(microsecond=0),
        )
        name = f"{request.port}-{secrets.token_hex(6)}"
        with counted(self._being_made, workspace_ref):
            metadata = caller.workspace.child_metadata(name)
            created = await self._writes.create(workspace_ref, self._ports, metadata, spec)
        audit.record(caller, "port.create", id=name, port=request.port, access=request.access)
        return self._describe(OpenPort(WorkspacePort.model_validate(created), caller, key), listeners)

    async def list_all(self, caller: Caller) -> PortList:
        """Whoever may open any port loses nothing by seeing those of other keys."""
        caller.require("ports")
        listeners = await self._listeners(caller)
        await self._reads.catch_up(caller.workspace_ref, self._ports)
        ports = [self._describe(each, listeners) for each in self.alive(caller.workspace)]
        return PortList(ports=ports, listening=listeners or [])

    async def revoke(self, caller: Caller, port_id: str) -> Port:
        caller.require("ports")
        port = await self.of(caller.workspace_ref, port_id)
        await self.delete(port)
        audit.record(caller, "port.revoke", id=port_id, port=port.record.spec.port)
        return self._describe(port, None)

    async def delete(self, port: OpenPort) -> None:
        await self._writes.delete(port.issuer.workspace_ref, self._ports, port.record.metadata)

    def alive(self, workspace: Workspace) -> list[OpenPort]:
        found = map(self._if_open, self._ports.grouped(*WorkspaceRef.of(workspace)))
        return [each for each in found if each]

    def origin(self, port: OpenPort) -> str:
        return self._hosts.origin(port.id, port.record.token(port.signing_key))

    async def of(self, workspace_ref: WorkspaceRef, port_id: str) -> OpenPort:
        if self._ports.get(workspace_ref.namespace, port_id) is None and is_object_name(port_id):
            await self._reads.confirm_miss(workspace_ref, self._ports)
        port = self._if_open(self._ports.get(workspace_ref.namespace, port_id))
        if port is None or port.issuer.workspace_ref != workspace_ref:
            raise ended()
        return port

    async def redeem(self, port_id: str, token: str) -> OpenPort:
        if port_id not in self._namespaces:
            # Another replica may have only just made it.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    while port_id not in self._namespaces and port_id not in self._ended:
                        await self._arrival.wait()
        for namespace in self._namespaces.get(port_id, ()):
            port = self._if_open(self._ports.get(namespace, port_id))
            if port and signing.same(port.record.token(port.signing_key), token):
                return port
        raise ended()

    def current(self, port: OpenPort) -> OpenPort:
        """It raises once the port has ended, or was edited."""
        now = self._if_open(self._ports.get(port.record.metadata.namespace, port.id))
        if now is None or self.origin(now) != self.origin(port):
            raise ended()
        return now

    def _if_open(self, record: WorkspacePort | None) -> OpenPort | None:
        if (
            record is None
            or record.metadata.deletion_timestamp
            or record.spec.expires_at <= datetime.now(UTC)
        ):
            return None
        workspace = self._view.workspace(WorkspaceRef(record.metadata.namespace, record.spec.workspace))
        if workspace is None or record.metadata.controller_uid != workspace.metadata.uid:
            return None
        issuer = self._issuers.find(workspace, record.spec.issuer)
        key = self._view.credentials(workspace).signing_key
        return OpenPort(record, issuer, key) if issuer and key and "ports" in issuer.permissions else None

    async def _listeners(self, caller: Caller) -> list[Listener] | None:
        try:
            async with asyncio.timeout(_LISTENERS_SECONDS):
                return await self._tunnels.listeners(caller)
        except (ApiError, TimeoutError) as error:
            if getattr(error, "code", None) == Code.RESTART_REQUIRED:
                raise
            return None

    def _describe(self, port: OpenPort, listeners: list[Listener] | None) -> Port:
        spec = port.record.spec
        listening = None if listeners is None else any(each.port == spec.port for each in listeners)
        facts = {name: getattr(spec, name) for name in ("port", "access", "keep_host", "expires_at")}
        return Port(id=port.id, url=f"{self.origin(port)}/", listening=listening, **facts)

    def _index(self, before: WorkspacePort | None, after: WorkspacePort | None) -> None:
        if after:
            self._namespaces.setdefault(after.metadata.name, set()).add(after.metadata.namespace)
            self._arrival.set()
            self._arrival.clear()
        elif before:
            self._ended[name := before.metadata.name] = True
            self._namespaces[name].discard(before.metadata.namespace)
            if not self._namespaces[name]:
                del self._namespaces[name]


def ended() -> ApiError:
    return ApiError(Code.PORT_NOT_FOUND, "This preview has expired, was revoked, or its address is mistyped.")
