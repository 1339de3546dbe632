"""Which headers pass in each direction, and where the links in a reply lead. Pure."""

import base64
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from multidict import CIMultiDict, MultiMapping
from yarl import URL

from execbay_crds.credential import CONNECTION_HEADERS, Credential, filled
from execbay_gateway.credentials.replacing import Rewriting, masked

# By these, a server behind a proxy can be led to take the request for another host's.
_ROUTING = ("forwarded", "x-forwarded-", "x-host", "x-original-host", "x-http-host-override", "x-real-ip")
# A session that the token has opened is as good as the token. The others describe the real origin.
_KEPT_FROM_REPLIES = CONNECTION_HEADERS | {"set-cookie", "set-cookie2", "alt-svc", "content-encoding"}


def secret_headers(credential: Credential, values: Mapping[str, str]) -> dict[str, str]:
    headers = {name: filled(text, values) for name, text in credential.headers.items()}
    if basic := credential.basic:
        login = f"{filled(basic.username, values)}:{filled(basic.password, values)}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    return headers


def for_server(given: MultiMapping[str], secret: Mapping[str, str]) -> CIMultiDict[str]:
    # Compression would hide an echo of the token.
    ours = {**secret, "Accept-Encoding": "identity"}
    dropped = CONNECTION_HEADERS | set(map(_plain, ours)) | _named_by_connection(given)
    headers = CIMultiDict(
        (name, value)
        for name, value in given.items()
        if (plain := _plain(name)) not in dropped and not plain.startswith(_ROUTING)
    )
    headers.extend(ours)
    return headers


@dataclass(frozen=True)
class Links:
    """Neither ends in a slash."""

    real: str
    stand_in: str

    def led_back(self, link: str, asked: URL) -> str:
        """A link to anywhere else is made absolute, so the client goes there by itself, with no token."""
        with contextlib.suppress(ValueError):
            link = str(asked.join(URL(link, encoded=True)))
        rest = link.removeprefix(self.real)
        return self.stand_in + rest if rest != link and rest[:1] in "/?#" else link

    def in_bodies(self) -> Rewriting:
        pairs = {f"{self.real}/": f"{self.stand_in}/"}
        pairs |= {old.replace("/", r"\/"): new for old, new in pairs.items()}
        path = URL(self.real, encoded=True).raw_path.rstrip("/")
        pairs[f'href="{path}/'] = f'href="{self.stand_in}/'
        return Rewriting({old.encode(): new.encode() for old, new in pairs.items()})


def for_workspace(
    given: MultiMapping[str], forms: tuple[bytes, ...], links: Links, asked: URL
) -> CIMultiDict[str]:
    def hidden(text: str) -> str:
        return masked(text.encode(errors="replace"), forms).decode()

    dropped = _KEPT_FROM_REPLIES | _named_by_connection(given)
    pairs = [(name, value) for name, value in given.items() if name.lower() not in dropped]
    # One search of them all, since nearly no reply has an echo.
    if hidden(whole := "\n".join(map("\n".join, pairs))) != whole:
        pairs = [(hidden(name), hidden(value)) for name, value in pairs]
    headers: CIMultiDict[str] = CIMultiDict()
    for name, value in pairs:
        if name.lower() in ("location", "content-location"):
            value = links.led_back(value, asked)
        elif name.lower() == "link":
            value = re.sub(r"<([^<>]*)>", lambda found: f"<{links.led_back(found[1], asked)}>", value)
        headers.add(name, value)
    return headers


def _plain(name: str) -> str:
    """CGI and its heirs read `X_Key` as `X-Key`."""
    return name.lower().replace("_", "-")


def _named_by_connection(headers: MultiMapping[str]) -> set[str]:
    return {_plain(name.strip()) for each in headers.getall("Connection", ()) for name in each.split(",")}
