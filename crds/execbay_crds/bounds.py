"""Whether a Workspace keeps to a template. It is all that guards the vault from an account's key. Pure.

A field that has no rule here must equal the template's, so one that is added later is closed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from execbay_crds import egress, vault
from execbay_crds.credential import Credential
from execbay_crds.duration import length
from execbay_crds.extended import WithExtended
from execbay_crds.meta import Model
from execbay_crds.quantity import amount
from execbay_crds.vault import Binding
from execbay_crds.workspace import Key, Variable, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplateSpec

# These give a workspace nothing. As for `from`, the operator applies no snapshot of another account's, and
# the API names only the account's own.
FREE = frozenset({"account", "template", "labels", "suspend", "storage.when_deleted", "from_"})

_COMPONENT = r"[A-Za-z0-9]+(?:(?:[._]|__|-+)[A-Za-z0-9]+)*"
_IMAGE = re.compile(
    rf"(?:{_COMPONENT}(?::[0-9]+)?/)?{_COMPONENT}(?:/{_COMPONENT})*(?::\w[\w.-]*)?(?:@sha256:[0-9a-f]{{64}})?",
    re.ASCII,
)


def matches(pattern: str, image: str) -> bool:
    """Only a last `/*` spans slashes, so no pattern for a host or a tag lets in another registry."""
    if not _IMAGE.fullmatch(image):
        return False
    wanted, parts = pattern.split("/"), image.split("/")
    is_open = wanted[-1] == "*"
    if len(parts) < len(wanted) or (len(parts) > len(wanted) and not is_open):
        return False
    return all(map(fnmatchcase, parts, wanted))


@dataclass(frozen=True)
class Bounds:
    template: WorkspaceTemplateSpec
    # The latest moment from which `maxTTL` may count.
    created_at: datetime

    def excesses(self, spec: WorkspaceSpec) -> dict[str, str]:
        """What is wrong, by the name of the spec's field."""
        given = type(spec)(**vars(self.template.workspace))
        found: dict[str, str] = {}
        for path, shown, flaw in self._compare(spec, given, "", ""):
            found.setdefault(path.partition(".")[0], f"{shown} {flaw}.")
        return found

    @property
    def latest_end(self) -> datetime | None:
        return self.created_at + length(self.template.max_ttl) if self.template.max_ttl else None

    def _compare(
        self, ours: Model, given: Model, above: str, shown_above: str
    ) -> Iterator[tuple[str, str, str]]:
        if isinstance(ours, WithExtended) and isinstance(given, WithExtended):
            for name, count in ours.extended.items():
                if count > (most := given.extended.get(name, 0)):
                    yield above + name, shown_above + name, f"may be at most {most}"
        for name, field in type(ours).model_fields.items():
            path, shown = above + name, shown_above + (field.alias or name)
            value, bound = getattr(ours, name), getattr(given, name)
            if path in FREE:
                continue
            if rule := RULES.get(path):
                if flaw := rule(value, bound, self):
                    yield path, shown, flaw
            elif isinstance(value, Model) and isinstance(bound, Model):
                yield from self._compare(value, bound, f"{path}.", f"{shown}.")
            elif value != bound:
                yield path, shown, "must be as in the template"


def _image(image: str | None, given: str | None, bounds: Bounds) -> str | None:
    patterns = bounds.template.images
    if image == given or (image and any(matches(each, image) for each in patterns)):
        return None
    return f"must be the template's{''.join(f', or {each}' for each in patterns)}"


def _amount(quantity: str, most: str, _: Bounds) -> str | None:
    return f"may be at most {most}" if amount(quantity) > amount(most) else None


def _idle_timeout(timeout: str | None, most: str | None, _: Bounds) -> str | None:
    return f"may be at most {most}" if most and (not timeout or length(timeout) > length(most)) else None


def _expiry(end: datetime | None, _: None, bounds: Bounds) -> str | None:
    latest = bounds.latest_end
    is_late = latest and (end is None or end > latest)
    return f"must be within {bounds.template.max_ttl} of the creation" if is_late else None


def _allow(allow: list[str] | None, given: list[str] | None, _: Bounds) -> str | None:
    if given is None:
        return None
    if allow is None:
        return "must be set, within the template's list"
    outside = [each for each in allow if not any(egress.covers(entry, each) for entry in given)]
    return f"has {outside[0]}, which the template's list does not open" if outside else None


def _env(variables: list[Variable] | None, given: list[Variable] | None, _: Bounds) -> str | None:
    own = [each for each in variables or [] if each not in (given or [])]
    return "may hold no vault reference" if any(vault.SCHEME in each.value.lower() for each in own) else None


def _start(start: str | None, given: str | None, _: Bounds) -> str | None:
    return "must be OnApproval" if given == "OnApproval" and start != given else None


def _same_or_none(value: object, given: object, _: Bounds) -> str | None:
    return None if value in (None, given) else "must be as in the template, or absent"


def _same_or_off(value: bool, given: bool, _: Bounds) -> str | None:
    return "must be false, as in the template" if value and not given else None


def _secrets(bindings: list[Binding], given: list[Binding], _: Bounds) -> str | None:
    extra = [each.ref for each in bindings if each not in given]
    return f"has {extra[0]}, which the template does not bind that way" if extra else None


def _credentials(
    credentials: list[Credential] | None, given: list[Credential] | None, _: Bounds
) -> str | None:
    """Any change to one could send its token elsewhere."""
    extra = [each.name for each in credentials or [] if each not in (given or [])]
    return f"has {extra[0]}, which the template does not have that way" if extra else None


def _keys(keys: list[Key], given: list[Key], _: Bounds) -> str | None:
    """By name, since a secret's uses are counted for each."""
    by_name = {each.name: each for each in given}

    def is_within(key: Key, most: Key) -> bool:
        has_less = set(key.permissions) <= set(most.permissions) and all(
            each in most.secrets for each in key.secrets
        )
        return (
            has_less
            and key.model_copy(update={"permissions": most.permissions, "secrets": most.secrets}) == most
        )

    extra = [key.name for key in keys if not (key.name in by_name and is_within(key, by_name[key.name]))]
    return f"has {extra[0]}, which is not one of the template's, or may do more" if extra else None


_AMOUNTS = [
    f"resources.{part}.{name}"
    for part in ("limits", "requests")
    for name in ("cpu", "memory", "ephemeral_storage")
]
# Each takes the workspace's value and the template's, and says what is wrong.
RULES: dict[str, Callable[[Any, Any, Bounds], str | None]] = {
    **dict.fromkeys([*_AMOUNTS, "storage.size"], _amount),
    "image": _image,
    "idle_timeout": _idle_timeout,
    "expires_at": _expiry,
    "egress.allow": _allow,
    "env": _env,
    "start": _start,
    "storage.keep_system": _same_or_off,
    "pool": _same_or_none,
    "setup": _same_or_none,
    "secrets": _secrets,
    "credentials": _credentials,
    "keys": _keys,
}
