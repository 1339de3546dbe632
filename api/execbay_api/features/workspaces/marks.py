"""What the API notes on a Workspace that it makes, so that any replica knows a retry."""

import hashlib
import secrets
from collections.abc import Iterable

from execbay_crds.account import Account
from execbay_crds.meta import GROUP
from execbay_crds.workspace import Workspace

# Digests, of the Idempotency-Key and of the body.
RETRY_ANNOTATION = f"{GROUP}/idempotency-key"
BODY_ANNOTATION = f"{GROUP}/request"


def retry_id(account: Account, idempotency_key: str) -> str:
    return _digest(account.metadata.namespace, account.metadata.name, idempotency_key)[:32]


def retry_id_of(workspace: Workspace) -> str | None:
    return workspace.metadata.annotations.get(RETRY_ANNOTATION)


def made_by(retry: str, workspaces: Iterable[Workspace]) -> Workspace | None:
    return next((each for each in workspaces if retry_id_of(each) == retry), None)


def generated_name(account: Account, idempotency_key: str | None) -> str:
    """With the Account's UID, so that no other account can foresee the name and take it first."""
    seed = secrets.token_hex(16) if idempotency_key is None else idempotency_key
    return f"{account.metadata.name[:24].rstrip('-')}-{_digest(account.metadata.uid, seed)[:16]}"


def _digest(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()
