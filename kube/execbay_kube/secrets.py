"""The entries of a Secret, as text."""

import base64

from execbay_crds.meta import Manifest


def entry(secret: Manifest, name: str) -> str:
    """Without the white space that `echo` and editors leave around a value; empty where there is none."""
    return base64.b64decode(secret.get("data", {}).get(name, "")).decode(errors="replace").strip()
