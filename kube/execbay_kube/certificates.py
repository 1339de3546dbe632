"""The certificate authorities that workspaces, credentials and the webhook trust beside the public ones."""

import functools
import logging
import re
import ssl
from pathlib import Path

_BLOCK = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")

log = logging.getLogger(__name__)


@functools.lru_cache(maxsize=256)
def parse(bundle: str) -> tuple[str, ...]:
    """Each certificate in the usual form. OpenSSL drops a whole file for one bad entry, so that raises."""
    blocks = _BLOCK.findall(bundle)
    if not blocks or len(blocks) != bundle.count("-----BEGIN "):
        raise ValueError("must hold certificates in PEM form, and no key")
    certificates = []
    for number, block in enumerate(blocks, 1):
        try:
            encoded = ssl.PEM_cert_to_DER_cert(block)
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=encoded)
        except (ValueError, ssl.SSLError):
            raise ValueError(f"has a certificate that can't be read, number {number}") from None
        certificates.append(ssl.DER_cert_to_PEM_cert(encoded))
    return tuple(certificates)


class MountedBundle:
    """The chart's `caBundle`. The kubelet replaces the file when its ConfigMap changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = path.read_text(errors="replace")
        try:
            self._certificates = parse(self._text)
        except ValueError as error:
            raise SystemExit(f"The chart's caBundle {error}.") from None

    def current(self) -> tuple[str, ...]:
        try:
            if (text := self._path.read_text(errors="replace")) != self._text:
                self._text = text
                self._certificates = parse(text)
        except (OSError, ValueError) as error:
            log.error("The chart's caBundle stays as it was. The new one: %s", error)
        return self._certificates


_mounted = functools.cache(MountedBundle)


def trusted(chart_file: Path | None, own_bundle: str | None = None) -> list[str]:
    """A Workspace's bundle that can't be read adds nothing, and its status says so."""
    common = _mounted(chart_file).current() if chart_file else ()
    own = parse(own_bundle) if own_bundle and not flaw_of(own_bundle) else ()
    return list(dict.fromkeys([*common, *own]))


def flaw_of(bundle: str) -> str | None:
    try:
        parse(bundle)
    except ValueError as error:
        return str(error)
    return None
