"""Who wrote a field. Kubernetes records that by a name, and we give it the principal for whom we write."""

from execbay_crds.meta import Manifest

# For what we write on nobody's behalf.
OURSELVES = "execbay"
OPERATOR = "operator"

_PREFIX = f"{OURSELVES}:"
_LONGEST = 128


def of(principal: str | None) -> str:
    plain = "".join(each for each in principal or "kubernetes" if each.isascii() and each.isprintable())
    return f"{_PREFIX}{plain}"[:_LONGEST]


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
