"""The entries of a Secret."""

import base64

from execbay_crds.meta import Manifest


def entry(secret: Manifest, name: str) -> str:
    """Without the white space that `echo` and editors leave around a value; empty where there is none."""
    return base64.b64decode(secret.get("data", {}).get(name, "")).decode(errors="replace").strip()


def entries(secret: Manifest) -> dict[str, bytes]:
    """Exactly as they are stored."""
    return {name: base64.b64decode(value) for name, value in (secret.get("data") or {}).items()}
