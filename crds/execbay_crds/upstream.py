"""The chart's `upstreamProxy` values: the company's proxies, through which the gateway and the webhook go."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from execbay_crds.egress import Egress, admits
from execbay_crds.meta import Model

# The name of the proxy for whoever names none.
DEFAULT = "default"

# No proxy outside the cluster knows these.
_IN_CLUSTER = ("svc", "cluster.local")
# Squid 5 encodes a login into a buffer of this size, and does not check.
_LOGIN_BYTES = 128


class LoginError(Exception):
    """Its message quotes nothing of the login."""


class Login(NamedTuple):
    username: str
    password: str


class UpstreamProxy(Model):
    url: str
    no_proxy: list[str] = []
    resolves_names: bool = False
    # Where its Secret is mounted, if it has one.
    login_folder: Path | None = None

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 80

    def carries(self, host: str) -> bool:
        """As with `no_proxy`, a name stands for those below it too, and a range for addresses only."""
        entries = [each.removeprefix("*").removeprefix(".") for each in (*self.no_proxy, *_IN_CLUSTER)]
        return not any(admits(each, host) or admits(f"*.{each}", host) for each in entries)

    def read_login(self) -> Login | None:
        if self.login_folder is None:
            return None
        # A Secret made from a file has that file's last line break.
        entries = [(self.login_folder / name).read_bytes().rstrip(b"\r\n") for name in Login._fields]
        login = Login(*(each.decode(errors="replace") for each in entries))
        if not login.username or ":" in login.username or login.username.startswith("*"):
            flaw = "a username that is empty, starts with * or has a colon"
        elif not all(each.isprintable() and "\ufffd" not in each for each in login):
            flaw = "a username or password that is not one line of UTF-8"
        elif len(b":".join(entries)) > _LOGIN_BYTES:
            flaw = f"a username and password of more than {_LOGIN_BYTES - 1} bytes together"
        else:
            return login
        raise LoginError(f"The Secret for the upstream proxy {self.url} has {flaw}.")


def name_for(egress: Egress, proxies: dict[str, UpstreamProxy]) -> str | None:
    """It may be one that does not exist. Behind a proxy, the world would not see a fixed address."""
    return None if egress.fixed_ip else egress.upstream_proxy or (DEFAULT if DEFAULT in proxies else None)


def refusal(egress: Egress, proxies: dict[str, UpstreamProxy]) -> str | None:
    if egress.fixed_ip and egress.upstream_proxy:
        return "egress has both fixedIP and upstreamProxy, and the world would see the proxy's address."
    if (name := name_for(egress, proxies)) is None or name in proxies:
        return None
    return f"egress.upstreamProxy is {name}, which is not in the chart's upstreamProxy.named."
