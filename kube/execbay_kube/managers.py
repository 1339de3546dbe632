"""Who wrote a field. Kubernetes records that by a name, and we give it the principal for whom we write."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from execbay_crds.meta import Manifest, rfc3339

# For what we write on nobody's behalf.
OURSELVES = "execbay"
OPERATOR = "operator"

_PREFIX = f"{OURSELVES}:"
_LONGEST = 128


def of(principal: str | None) -> str:
    plain = "".join(each for each in principal or "kubernetes" if each.isascii() and each.isprintable())
    return f"{_PREFIX}{plain}"[:_LONGEST]


def written_for_someone(manifest: Mapping[str, Any], since: datetime) -> bool:
    """Whether we have lately written it for a principal, who then waits for what comes of it."""
    return any(
        each.get("manager", "").startswith(_PREFIX) and each.get("time", "") >= rfc3339(since)
        for each in manifest["metadata"].get("managedFields", [])
    )


def writer(manifest: Manifest, field: str = "") -> str:
    """Who last wrote the spec, or that field of it. Of a client such as kubectl, only its name is known."""
    entries = [
        each
        for each in manifest["metadata"].get("managedFields", [])
        if (spec := each.get("fieldsV1", {}).get("f:spec")) is not None
        and (not field or f"f:{field}" in spec)
    ]
    if not entries:
        return "kubernetes"
    name: str = max(entries, key=lambda each: each.get("time", "")).get("manager", "")
    if name.startswith(_PREFIX):
        return name.removeprefix(_PREFIX)
    return OPERATOR if name == OURSELVES else f"kubernetes:{name}"
