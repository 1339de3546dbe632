"""Which part of the door a request is for: by its host name, or at one URL by its headers. Pure."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from execbay_api.features.ports.hosts import PreviewHosts
from execbay_crds.keys import E2B_PATH

DAEMON_PORT = 49983
INTERPRETER_PORT = 49999
ACCESS_HEADER = "x-access-token"
TRAFFIC_HEADER = "e2b-traffic-access-token"

_ID_HEADER, _PORT_HEADER = b"e2b-sandbox-id", b"e2b-sandbox-port"
_INSIDE_HEADERS = {_ID_HEADER, _PORT_HEADER, ACCESS_HEADER.encode()}
_PREFIX = f"{E2B_PATH}/".encode()
_LABEL = re.compile(r"([1-9][0-9]{0,4})-([0-9a-f]{32})")
_CONTROL = re.compile(rb"(/v[2-9])?/(sandboxes|snapshots|templates|volumes|secrets)(/|$)")
_SIGNED = re.compile(rb"(^|&)signature=v1_")


class Target(NamedTuple):
    # None for the control routes, and 0 for what is no port's number.
    port: int | None = None
    # Empty where only a token or a signature tells.
    sandbox_id: str = ""
    # What stands before the routes' own paths.
    prefix: str = ""
    has_own_origin: bool = False


@dataclass(frozen=True)
class Addresses:
    """The sandboxes' hosts lie under the previews' domain, so one wildcard and one certificate serve both."""

    hosts: PreviewHosts

    def target(self, path: bytes, query: bytes, fields: Mapping[bytes, bytes]) -> Target | None:
        """None for a request that is not this door's."""
        if (label := self.hosts.label(fields.get(b"host", b"").decode("latin-1"))) is not None:
            if match := _LABEL.fullmatch(label):
                return Target(_port(match[1]), match[2], has_own_origin=True)
            return Target() if label == "api" else None
        if path.startswith(_PREFIX):
            # Release 2.20 names the sandbox in its headers also when it connects.
            if _INSIDE_HEADERS.isdisjoint(fields) or path.startswith(_PREFIX + b"sandboxes/"):
                return Target(prefix=E2B_PATH)
            port = _port(fields.get(_PORT_HEADER, b"%d" % DAEMON_PORT).decode("latin-1"))
            return Target(port, fields.get(_ID_HEADER, b"").decode("latin-1"), E2B_PATH)
        # The SDKs put a signed URL at the root of E2B_SANDBOX_URL, and name no sandbox in it.
        return Target(DAEMON_PORT) if path == b"/files" and _SIGNED.search(query) else None

    def lacks_prefix(self, path: bytes, fields: Mapping[bytes, bytes]) -> bool:
        """Of a request without a target: whether an SDK sent it, whose URL is the bare `publicURL`."""
        is_control = b"x-api-key" in fields and b"authorization" not in fields and _CONTROL.match(path)
        is_from_an_sdk = bool(is_control) or (_ID_HEADER in fields and _PORT_HEADER in fields)
        return is_from_an_sdk and self.hosts.label(fields.get(b"host", b"").decode("latin-1")) is None

    @property
    def domain(self) -> str:
        """Without one an SDK would make host names under E2B's own, and send our tokens there."""
        return self.hosts.authority if self.hosts.domain else "previews-are-off.invalid"

    def origin(self, port: int, sandbox_id: str) -> str:
        return self.hosts.origin(str(port), sandbox_id)


def _port(text: str) -> int:
    return int(text) if re.fullmatch("[0-9]{1,5}", text) and int(text) <= 65535 else 0
