"""A session's id. It names its boot and its owner, so it can still say `lost` when the record has gone."""

import hashlib
import os
import re

from execbay_api.executors import boot_id
from execbay_api.executors.boot_id import BootId

_HANDLE = re.compile(f"({boot_id.PATTERN})-([0-9a-f]{{24}})-([0-9a-f]{{8}})")


def token_for(identity: str, idempotency_key: str | None) -> str:
    """Retries with one Idempotency-Key name the same session, on whichever replica they land."""
    return _hash(identity, idempotency_key)[:24] if idempotency_key else os.urandom(12).hex()


def build(boot: BootId, token: str, identity: str) -> str:
    return f"{boot}-{token}-{_hash(identity, str(boot), token)[:8]}"


def boot_of(handle: str, identity: str) -> BootId | None:
    """None for what is no handle, or someone else's."""
    match = _HANDLE.fullmatch(handle)
    boot = BootId.parse(match[1]) if match else None
    return boot if match and boot and handle == build(boot, match[2], identity) else None


def boot_named_by(handle: str) -> BootId | None:
    return BootId.parse(handle.partition("-")[0])


def _hash(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
