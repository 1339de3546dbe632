"""A Workspace's spec as the fields of `Account.create`, for a program that was written for a kubeconfig."""

import re
from collections.abc import Mapping
from typing import Any

from execbay.errors import UsageError
from execbay_crds import duration


def as_fields(spec: Mapping[str, Any]) -> dict[str, Any]:
    """What only a template may set is refused, since leaving it out would make another workspace."""
    rest, egress, storage = dict(spec), dict(spec.get("egress") or {}), dict(spec.get("storage") or {})
    env, idle = rest.pop("env", None) or [], rest.pop("idleTimeout", None)
    fields = {
        "image": rest.pop("image", None),
        "resources": rest.pop("resources", None),
        "allow": egress.pop("allow", None),
        "env": {each.get("name"): each.get("value", "") for each in env} or None,
        "idle_timeout": None if idle is None else seconds(idle),
    }
    if storage.get("whenDeleted") == "Delete":
        del storage["whenDeleted"]
    closed = [
        *(name for name in rest if name not in ("egress", "storage")),
        *(f"egress.{name}" for name in egress),
        *(f"storage.{name}" for name in storage),
        *(f"env.{name}" for each in env for name in each if name not in ("name", "value")),
    ]
    if closed:
        raise UsageError(
            f"With an account's key, only a WorkspaceTemplate can set {', '.join(closed)}. "
            "A caller sets image, env, idleTimeout, resources and egress.allow."
        )
    return fields


def seconds(text: str) -> int:
    """Of a duration such as `10m`, or of a bare number."""
    text = str(text).strip().lower()
    if text.isdecimal():
        return int(text)
    if not re.fullmatch(duration.PATTERN, text):
        raise UsageError(f"{text!r} is no duration: write it as 90s, 30m, 8h or 1d.")
    return int(duration.length(text).total_seconds())
