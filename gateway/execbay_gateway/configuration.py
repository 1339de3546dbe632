"""Squid's files, made from the chart's values."""

import shutil
import sys
from ipaddress import collapse_addresses, ip_network
from pathlib import Path
from urllib.parse import quote

import jinja2

from execbay_crds.egress import Range
from execbay_crds.network import closed_range, without
from execbay_gateway import handover
from execbay_gateway.settings import Settings
from execbay_gateway.upstreams import Peer

_STOCK_PAGES = "/usr/share/squid/errors/templates"

# Squid fills in %H (the host), %p (the port), %E (the system's error) and %o (the judge's message).
_PAGES = {
    "STRANGER": "The gateway needs the user and password from the variable https_proxy of a workspace.",
    "UNLISTED": "%o",
    "UNAVAILABLE": "%H was refused. %o",
    "CLOSED": closed_range("@Squid{%{namespace_}note}", "%H"),
    "UNRESOLVED": "The name %H does not resolve.",
    "UNRESOLVED_HERE": "The name %H does not resolve in the cluster. If only the upstream proxy can resolve "
    "it, set upstreamProxy.resolvesNames in the values of the chart.",
    "ECHO": "%H was refused: TRACE does not pass the upstream proxy.",
    "UPSTREAM_LOGIN": "The upstream proxy refused the gateway's login. Check upstreamProxy.secretName in "
    "the values of the chart.",
    "UPSTREAM_FAILED": "@Squid{%>rd} can't be reached: the upstream proxy refused it, could not reach it, "
    "or is down.",
    "PROTOCOL": "%H was refused: the gateway carries http:// requests and CONNECT tunnels only.",
    # Here %H is the next hop, which for a fixed address is its exit.
    "ERR_CONNECT_FAIL": "@Squid{%>rd} port %p can't be reached. Connecting to %H failed: %E",
    "ERR_CANNOT_FORWARD": "%H can't be reached: the upstream proxy or "
    "the exit for the fixed address is down.",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write_pages(folder: Path) -> None:
    pages = shutil.copytree(_STOCK_PAGES, folder / "pages")
    for name, text in _PAGES.items():
        (pages / name).write_text(f"execbay: {text}\n")


def render(folder: Path, settings: Settings, exits: dict[str, str], peers: dict[str, Peer]) -> str:
    """`exits` has the address of the Service of each fixed address's exit."""
    network = settings.network
    # From the node's own network these are local, and no firewall would stand in between.
    fixed = [address.source for address in settings.egress.addresses]
    own = [ip_network(each) for each in (settings.node_ip, *fixed)] if settings.binds else []
    return _templates.get_template("squid.conf.j2").render(
        settings=settings,
        folder=folder,
        helper=f"{sys.executable} -I -S {handover.__file__} {folder / 'judge'}",
        exits=exits,
        peers=peers,
        logins={name: _login(peer) for name, peer in peers.items()},
        closed=_disjoint([*network.closed, *own]),
        closed_to={
            namespace: _disjoint([*network.closed_to(namespace), *without(own, network.opened(namespace))])
            for namespace in network.open_ranges
        },
    )


def _login(peer: Peer) -> str:
    """Escaped, so that it is one word to Squid, which would log a line that it can't read."""
    return ":".join(quote(each, safe="") for each in peer.login or ())


def _disjoint(ranges: list[Range]) -> list[Range]:
    """Squid drops one of two entries that overlap."""
    return [
        *collapse_addresses(each for each in ranges if each.version == 4),
        *collapse_addresses(each for each in ranges if each.version == 6),
    ]
