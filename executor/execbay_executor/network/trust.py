"""Has the programs in a container trust more certificate authorities, and lose none."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

# Debian's and Alpine's, then Red Hat's and SUSE's.
SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
# The added ones alone.
ADDED_BUNDLE = "/run/execbay-ca.pem"
# For an image that has no bundle, where pip would otherwise lose the roots that it brings along.
_PUBLIC_ROOTS = "/execbay/public-roots.pem"
# From these the same systems make their bundle afresh, as when a package is upgraded.
_SOURCES = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors")
# Each of these replaces a program's own roots.
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("REQUESTS_CA_BUNDLE", "PIP_CERT", "AWS_CA_BUNDLE"),
)


def variables(system_bundle: str) -> dict[str, str]:
    return {**dict.fromkeys(_BUNDLE_VARIABLES, system_bundle), "NODE_EXTRA_CA_CERTS": ADDED_BUNDLE}


def joined(bundle: bytes, certificates: Iterable[str]) -> bytes:
    missing = b"".join(each for each in map(str.encode, certificates) if each not in bundle)
    return bundle + (b"\n" if missing and bundle and not bundle.endswith(b"\n") else b"") + missing


class TrustStore:
    """Adds to the image's own files: apt reads no variable, and a copy would miss what a user adds."""

    def __init__(self, image_env: dict[str, str], root: Path = Path("/")) -> None:
        self.variables: dict[str, str] = {}
        self._image_env = image_env
        self._root = root
        self._held: list[str] = []
        # For each bundle, those that it did not have.
        self._added: dict[Path, list[str]] = {}
        self._sources: list[Path] = []

    def hold(self, certificates: list[str]) -> None:
        """Replaces those of the last call. A file that can't be written keeps no command from running."""
        if certificates == self._held:
            return
        self._take_out()
        self._held, self.variables = certificates, {}
        if not certificates:
            return
        system = next(filter(self._is_file, SYSTEM_BUNDLES), SYSTEM_BUNDLES[0])
        # An image that names a bundle of its own has its reasons.
        wanted = {
            name: own if self._is_file(own := self._image_env.get(name, "")) else usual
            for name, usual in variables(system).items()
        }
        written = {name for name in {system, *wanted.values()} if self._add(name, certificates)}
        self.variables = {name: path for name, path in wanted.items() if path in written}
        self._add_sources(self._added.get(self._at(system).resolve(), []))

    def take_out_leftovers(self) -> None:
        """What another container's store added, and a saved system has brought here."""
        self._sources = [path for name in _SOURCES for path in self._at(name).glob("execbay-[0-9]*.crt")]
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            added = [path.read_text() for path in self._sources if path.is_file()]
            own = filter(self._is_file, (self._image_env.get(name, "") for name in _BUNDLE_VARIABLES))
            self._added = {self._at(name).resolve(): added for name in (*SYSTEM_BUNDLES, *own) if added}
        self._sources.append(self._at(ADDED_BUNDLE))
        self._held, self.variables = [], {}
        self._take_out()

    def _add(self, name: str, certificates: list[str]) -> bool:
        try:
            path = self._at(name).resolve()
            if path.is_file():
                before = path.read_bytes()
            elif path.exists():
                return False
            else:
                before = b"" if name == ADDED_BUNDLE else self._at(_PUBLIC_ROOTS).read_bytes()
            _write(path, joined(before, certificates))
        except (OSError, RuntimeError):
            return False
        self._added.setdefault(path, [each for each in certificates if each.encode() not in before])
        return True

    def _add_sources(self, certificates: list[str]) -> None:
        # Debian's is made even where it is missing: the package may be installed later.
        first, *others = map(self._at, _SOURCES)
        for folder in (first, *filter(os.path.isdir, others)):
            for number, certificate in enumerate(certificates):
                with contextlib.suppress(OSError):
                    _write(path := folder / f"execbay-{number}.crt", certificate.encode())
                    self._sources.append(path)

    def _take_out(self) -> None:
        for path in self._sources:
            with contextlib.suppress(OSError):
                path.unlink()
        for path, certificates in self._added.items():
            with contextlib.suppress(OSError):
                if path.is_file():
                    bundle = path.read_bytes()
                    for certificate in certificates:
                        bundle = bundle.replace(certificate.encode(), b"")
                    _write(path, bundle)
        self._sources, self._added = [], {}

    def _at(self, name: str) -> Path:
        return self._root / name.lstrip("/")

    def _is_file(self, name: str) -> bool:
        return name.startswith("/") and os.path.isfile(self._at(name))


def _write(path: Path, content: bytes) -> None:
    """In one step, since a running program may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.write_bytes(content)
    draft.chmod(0o644)
    draft.replace(path)
