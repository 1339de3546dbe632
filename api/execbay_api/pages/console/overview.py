"""What the console shows."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Any

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.errors import ApiError
from execbay_api.features.access.service import Access
from execbay_api.features.commands.replies import Record
from execbay_api.features.commands.service import Commands
from execbay_api.features.links.service import Links
from execbay_api.features.ports.service import Ports
from execbay_api.features.sandbox import ExecutorReply
from execbay_api.features.ssh.access import SSHAccesses
from execbay_crds import public_keys
from execbay_crds.workspace import State

_COLOURS: dict[State, str] = {"Running": "green", "Starting": "orange", "Stopping": "orange"}
# A supervisor that does not answer must not keep the owner from the Stop button.
_COMMANDS_SECONDS = 2


@dataclass(frozen=True)
class Overview:
    view: WorkspaceView
    access: Access
    commands: Commands
    links: Links
    ssh: SSHAccesses
    ports: Ports

    async def of(self, owner: Caller) -> dict[str, Any]:
        standing = self.view.executor_state(owner.workspace)
        credentials, now = self.view.credentials(owner.workspace), standing.now
        holders = credentials.holders(now)
        requests = self.access.all_of(owner.workspace_ref)
        current = [each for each in requests if each.spec.requester.identity in holders]
        return {
            "now": now,
            "standing": standing,
            "executor": ExecutorReply.of(standing),
            "colour": _COLOURS.get(standing.state, "red"),
            "inbox": [each for each in current if each.state(now) == "Pending"],
            "grants": [each for each in current if each.grants(now)],
            "keys": owner.workspace.spec.keys,
            "has_password": credentials.password_hash("agent") is not None,
            "links": self.links.alive(owner.workspace),
            "ports": [each.record for each in self.ports.alive(owner.workspace)],
            "ssh_sessions": [
                (each, public_keys.fingerprint(each.spec.public_key))
                for each in self.ssh.alive(owner.workspace)
            ],
            "commands": await self._running_commands(owner),
            "holders": holders,
        }

    async def _running_commands(self, owner: Caller) -> list[Record] | None:
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_COMMANDS_SECONDS):
                return await self.commands.list_running(owner)
        return None
