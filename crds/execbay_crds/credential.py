"""A Workspace's `credentials`: HTTPS servers that commands call with a token which they never hold."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field

from execbay_crds import vault
from execbay_crds.meta import Label, Model, rules

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]

# These describe one connection or frame a message, so the gateway alone sets them.
CONNECTION_HEADERS = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
)
_RESERVED = CONNECTION_HEADERS | {"content-length", "accept-encoding"}
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_REFERENCE = re.compile(r"\$\{(vault://[^}]*)\}")
_URL = r"^https://([a-zA-Z0-9_.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[a-zA-Z0-9._~%@:+=,/-]*)?$"
_ONE_STAR = rules(("!self.contains('**')", "has **, and a last /* already takes all that is below"))
_NOT_THE_SHELLS = rules(
    (
        "!(self in ['PATH', 'HOME', 'SHELL', 'no_proxy', 'NO_PROXY'])",
        "is a variable that commands need as it is",
    )
)
DISTINCT_VARIABLES = rules(
    ("self.all(one, self.exists_one(other, other.env == one.env))", "two credentials have the same env")
)

HeaderText = Annotated[str, Field(max_length=2048, pattern=r"^[ -~]*$")]


class Rule(Model):
    methods: Annotated[list[Method], Field(min_length=1, max_length=7)] | None = None
    """By default, all of them. GET includes HEAD."""
    path: Annotated[str, Field(max_length=512, pattern=r"^/[!->@-~]*$", json_schema_extra=_ONE_STAR)] = "/*"
    """Below `url`, with no query. `*` stays within one segment, but a last `/*` takes all that is below."""


class BasicLogin(Model):
    username: HeaderText
    """It may hold `${vault://…}`."""
    password: HeaderText
    """Usually `${vault://…}`."""


class Credential(Model):
    name: Label
    """The credential's name, unique in the workspace."""
    url: Annotated[str, Field(max_length=512, pattern=_URL)]
    """The real server: `https://`, a host, and a port and a path if need be. No call leaves that path."""
    headers: Annotated[dict[str, HeaderText], Field(max_length=16)] = {}
    """Set on every request. `${vault://…}` in a value is one of the `secrets`, of the kind Header."""
    basic: BasicLogin | None = None
    """Sets `Authorization` for HTTP Basic, which git servers and package indexes take."""
    allow: Annotated[list[Rule], Field(max_length=32)] | None = None
    """A request must fit one of these; by default, all may pass."""
    rewrite_links: bool = False
    """Turns links to `url` in HTML and JSON replies into the stand-in URL, as package indexes need."""
    env: Annotated[
        str, Field(max_length=256, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", json_schema_extra=_NOT_THE_SHELLS)
    ]
    """The variable in which commands find the stand-in URL."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def refs(self) -> list[str]:
        return sorted({ref for text in self._texts for ref in _REFERENCE.findall(text)})

    @property
    def _texts(self) -> list[str]:
        return [*self.headers.values(), *((self.basic.username, self.basic.password) if self.basic else ())]

    def flaw(self, bindings: Iterable[vault.Binding]) -> str | None:
        """What keeps it from working, of the things that the CRD can't check."""
        names = [name.lower() for name in (*self.headers, *["authorization"] * bool(self.basic))]
        bound = {each.ref for each in bindings if each.kind == "Header"}
        if odd := [name for name in names if name in _RESERVED or not _HEADER_NAME.fullmatch(name)]:
            flaw = f"can't set the header {odd[0][:128]!r}"
        elif len(set(names)) < len(names):
            flaw = "sets one header twice"
        elif any(vault.SCHEME in _REFERENCE.sub("", text) for text in self._texts):
            flaw = "has a reference that is not written ${vault://service/key}"
        elif unbound := [ref for ref in self.refs if ref not in bound]:
            flaw = f"needs {unbound[0]} among the Workspace's secrets, with the kind Header"
        elif not self._has_usable_url():
            flaw = "has a url whose host or port is not one"
        else:
            return None
        return f"The credential {self.name} {flaw}."

    def _has_usable_url(self) -> bool:
        try:
            return urlsplit(self.url).port != 0 and bool(self.host.encode("idna"))
        except ValueError:
            return False


def filled(text: str, values: Mapping[str, str]) -> str:
    return _REFERENCE.sub(lambda found: values[found[1]], text)
