"""Listens on the shared port, and on the port of every executor that has one."""

import asyncio
import contextlib
import functools
import logging
import time
from collections import Counter

import asyncssh

from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.sshd.ciphers import CIPHERS, MACS, Connection
from execbay_api.sshd.login import Login
from execbay_api.sshd.parts import Parts
from execbay_api.sshd.pending_logins import PendingLogins
from execbay_crds.executor import Executor
from execbay_crds.ssh_values import SSHValues
from execbay_executor.protocol.limits import MIB
from execbay_kube.cluster import KubeError

LOGIN_SECONDS = 15

_RETRY_SECONDS = 1
# Connections that overflow it arrive late, and would push a newer one out.
_BACKLOG = 1024

log = logging.getLogger(__name__)


class Server:
    def __init__(self, parts: Parts, values: SSHValues) -> None:
        self._parts = parts
        self._values = values
        self._pending_logins = PendingLogins()
        self._logged_in: Counter[WorkspaceRef] = Counter()
        # The watches of two namespaces may for a moment both show a port that has moved. The last has it.
        self._owners: dict[int, list[WorkspaceRef]] = {}
        self._listeners: dict[int, asyncio.Server] = {}
        # The ports whose owner has changed.
        self._changed = asyncio.Queue[int]()
        self._changed.put_nowait(values.shared_port)
        parts.view.executors.on_transition(self._follow)

    async def run(self) -> None:
        options = await self._options()
        try:
            while True:
                port = await self._changed.get()
                is_wanted = port in self._owners or port == self._values.shared_port
                if is_wanted and port not in self._listeners:
                    self._listeners[port] = await self._listen(port, options)
                elif not is_wanted and port in self._listeners:
                    self._listeners.pop(port).close()
        finally:
            for listener in self._listeners.values():
                listener.close()

    async def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._logged_in and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    def _follow(self, before: Executor | None, after: Executor | None) -> None:
        old, new = (each.status.ssh_port if each else None for each in (before, after))
        if old == new:
            return
        if before and old and old in self._values.drawn_ports:
            self._owners[old].remove(WorkspaceRef.of(before))
            if not self._owners[old]:
                del self._owners[old]
            self._changed.put_nowait(old)
        if after and new and new in self._values.drawn_ports:
            self._owners.setdefault(new, []).append(WorkspaceRef.of(after))
            self._changed.put_nowait(new)

    def _owner_of(self, port: int) -> WorkspaceRef | None:
        return self._owners[port][-1] if port in self._owners else None

    async def _listen(self, port: int, options: asyncssh.SSHServerConnectionOptions) -> asyncio.Server:
        owner = None if port == self._values.shared_port else functools.partial(self._owner_of, port)
        login = functools.partial(Login, self._parts, self._pending_logins, self._logged_in, owner)
        loop, inner_port = asyncio.get_running_loop(), self._values.inner_port(port)
        own = await asyncssh.SSHServerConnectionOptions.construct(options, server_factory=login)
        return await loop.create_server(lambda: Connection(loop, own), "", inner_port, backlog=_BACKLOG)

    async def _options(self) -> asyncssh.SSHServerConnectionOptions:
        while True:
            with contextlib.suppress(ApiError, KubeError):
                host_key = await self._parts.accesses.host_key.get()
                break
            log.warning("Waiting for the host key in the Secret %s", self._values.name)
            await asyncio.sleep(_RETRY_SECONDS)
        return asyncssh.SSHServerConnectionOptions(
            config=None,
            server_host_keys=[host_key],
            server_version="execbay",
            password_auth=False,
            kbdint_auth=False,
            host_based_auth=False,
            gss_host=None,
            x509_trusted_certs=None,
            agent_forwarding=False,
            x11_forwarding=False,
            line_editor=False,
            encoding=None,
            encryption_algs=CIPHERS,
            mac_algs=MACS,
            compression_algs=["none"],
            max_pktsize=MIB // 8,
            login_timeout=LOGIN_SECONDS,
            # PendingLogins is the limit. asyncssh's own refuses newcomers at random once ten are waiting.
            max_startups=None,
            keepalive_interval=30,
        )
