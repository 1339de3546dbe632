"""Each workspace's signing key, which vouches for its links and cookies."""

import hmac
import json
import secrets

SIGNING_ENTRY = "signing-key"


def secret_name(workspace: str) -> str:
    return f"{workspace}.signing"


def new_key() -> str:
    return secrets.token_hex(32)


def sign(key: str, purpose: str, *facts: str) -> str:
    return hmac.new(key.encode(), json.dumps([purpose, *facts]).encode(), "sha256").hexdigest()[:40]


def same(expected: str, given: str) -> bool:
    return hmac.compare_digest(expected.encode(), given.encode(errors="replace"))
