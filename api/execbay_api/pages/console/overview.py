"""The console's first page."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Any

from execbay_api.auth.caller import Caller
from execbay_api.features.activity.service import Activities
from execbay_api.features.links.service import Links
from execbay_api.features.oauth.service import ConnectedClients
from execbay_api.features.owner import OwnerActions
from execbay_api.features.ports.service import Ports
from execbay_api.features.remedies import what_a_stop_does
from execbay_api.features.sandbox import ExecutorReply
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.targets.service import Targets
from execbay_api.pages.console.frame import Frame
from execbay_crds import public_keys

_RECENT = 5
# A supervisor that does not answer must not keep the owner from the Stop button.
_HOSTS_SECONDS = 2


@dataclass(frozen=True)
class Overview:
    frame: Frame
    owner: OwnerActions
    activities: Activities
    targets: Targets
    links: Links
    ssh: SSHAccesses
    ports: Ports
    clients: ConnectedClients

    async def of(self, caller: Caller) -> dict[str, Any]:
        listing, hosts_wait = await asyncio.gather(self.activities.list_all(caller), self._hosts_wait(caller))
        workspace, view = caller.workspace, self.frame.view
        standing = view.executor_state(workspace)
        return {
            "executor": ExecutorReply.of(standing),
            "stop_note": what_a_stop_does(workspace),
            "futility": lambda request: self.owner.futility(workspace, request),
            "hosts_wait": hosts_wait,
            "listing": listing,
            "running": [each for each in listing.entries if not each.is_over],
            "recent": [each for each in listing.entries if each.is_over][:_RECENT],
            "grants": [each for each in self.frame.requests(caller) if each.grants(standing.now)],
            "has_password": view.credentials(workspace).password_hash("agent") is not None,
            "clients": self.clients.of_workspace(workspace),
            "links": self.links.alive(workspace),
            "ports": [each.record for each in self.ports.alive(workspace)],
            "ssh_sessions": [
                (each, public_keys.fingerprint(each.spec.public_key)) for each in self.ssh.alive(workspace)
            ],
        }

    async def _hosts_wait(self, caller: Caller) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HOSTS_SECONDS):
                return bool(await self.targets.is_pending(caller))
        return False
