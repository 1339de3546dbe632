"""A sandbox in the words of E2B's protocol, and the filters of its list."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, unquote

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.addresses import Addresses
from execbay_api.e2b.control import network
from execbay_api.e2b.control.models import SandboxQuery
from execbay_api.e2b.sandbox import DAEMON_VERSION, Sandbox
from execbay_api.e2b.tokens import ACCESS, TRAFFIC, Tokens
from execbay_api.features.metrics import Sample
from execbay_api.features.workspaces.models import Resources
from execbay_crds.workspace import Sizes
from execbay_executor.protocol.limits import MIB

Reply = dict[str, Any]


@dataclass(frozen=True)
class Replies:
    addresses: Addresses
    tokens: Tokens

    async def connected(self, caller: AccountCaller, sandbox: Sandbox) -> Reply:
        identity = caller.principal.identity
        return listed(sandbox) | {
            "domain": self.addresses.domain,
            "envdAccessToken": await self.tokens.issue(ACCESS, sandbox.workspace, identity),
            "trafficAccessToken": await self.tokens.issue(TRAFFIC, sandbox.workspace, identity),
        }

    def detailed(self, caller: AccountCaller, sandbox: Sandbox) -> Reply:
        record, allow = sandbox.record, sandbox.workspace.spec.egress.allow
        ingress: Reply = {"allowPublicTraffic": sandbox.is_public(caller.account)}
        ingress |= {"maskRequestHost": record.host_mask} if record.host_mask else {}
        return listed(sandbox) | {
            "domain": self.addresses.domain,
            "allowInternetAccess": allow is None,
            "network": network.rules_of(allow) | ingress,
            "lifecycle": {
                "onTimeout": "pause" if record.auto_pause else "kill",
                "autoResume": record.auto_resume,
            },
        }


def listed(sandbox: Sandbox) -> Reply:
    workspace, record = sandbox
    state, end = state_of(sandbox), workspace.spec.expires_at
    limits = _limits(sandbox)
    return {
        "sandboxID": sandbox.id,
        "templateID": record.template,
        "alias": workspace.spec.template,
        # The SDKs want the field, and read nothing from it. Here it names the Workspace.
        "clientID": workspace.metadata.name,
        "envdVersion": DAEMON_VERSION,
        "state": state,
        "metadata": record.metadata,
        "startedAt": record.started_at.isoformat(),
        "endAt": record.ends_at.isoformat(),
        "pausedRetentionSeconds": record.retention,
        "expiresAt": end.isoformat() if end and state == "paused" else None,
        "cpuCount": math.ceil(limits.cpu),
        "memoryMB": limits.memory_bytes // MIB,
        "diskSizeMB": limits.storage_bytes // MIB,
    }


def measured(sandbox: Sandbox, sample: Sample) -> Reply:
    limits = _limits(sandbox)
    return {
        "timestamp": datetime.fromtimestamp(sample.unix_time, UTC).isoformat(),
        "timestampUnix": sample.unix_time,
        "cpuCount": math.ceil(limits.cpu),
        "cpuUsedPct": round(100 * sample.cores / math.ceil(limits.cpu), 2),
        "memUsed": sample.memory_bytes,
        "memCache": sample.cache_bytes,
        "memTotal": limits.memory_bytes,
        "diskUsed": sample.disk_bytes,
        "diskTotal": sample.disk_size,
    }


def _limits(sandbox: Sandbox) -> Resources:
    return Resources.of(sandbox.workspace.status.limits or Sizes.of(sandbox.workspace.spec))


def state_of(sandbox: Sandbox) -> str:
    return "paused" if sandbox.record.paused(datetime.now(UTC)) else "running"


def matching(sandboxes: list[Sandbox], query: SandboxQuery) -> list[Sandbox]:
    states = {state for each in query.state for state in each.split(",")}
    if not states <= {"running", "paused"}:
        raise ApiError(Code.INVALID_REQUEST, "state: must be running or paused.")
    # The SDKs encode each pair twice.
    pairs = [
        (unquote(key), unquote(value)) for key, value in parse_qsl(query.metadata, keep_blank_values=True)
    ]
    return [
        each
        for each in sandboxes
        if (not states or state_of(each) in states)
        and all(each.record.metadata.get(key) == value for key, value in pairs)
        and query.template in (None, each.record.template, each.workspace.spec.template)
        and (query.started_after is None or each.record.started_at >= query.started_after)
    ]
