"""From E2B's network rules to a Workspace's allow-list, and back. Pure."""

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.control.models import Egress
from execbay_crds.egress import covers

_EVERYTHING = "0.0.0.0/0"


def allow_list(rules: Egress, has_internet: bool | None, templates: list[str] | None) -> list[str] | None:
    """None stands for all that the template allows."""
    allowed, denied = rules.allow_out or [], rules.deny_out or []
    if _EVERYTHING in allowed:
        return None
    if has_internet is False or _EVERYTHING in denied:
        return allowed
    if denied:
        message = f"denyOut: execbay has allow-lists only. Deny {_EVERYTHING}, and list the rest in allowOut."
        raise ApiError(Code.INVALID_REQUEST, message)
    for each in allowed:
        if templates is not None and not any(covers(entry, each) for entry in templates):
            raise ApiError(
                Code.OVER_TEMPLATE, f"allowOut has {each}, which the template's list does not open."
            )
    return None


def rules_of(allow: list[str] | None) -> dict[str, list[str]]:
    return {} if allow is None else {"allowOut": allow, "denyOut": [_EVERYTHING]}
