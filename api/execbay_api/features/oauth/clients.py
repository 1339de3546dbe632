"""What a client says of itself.

Anyone may register, so a registration is stored nowhere: the client ID holds it. It needs no signature. To
write an ID by hand is only to register, and a consent is tied to the hash of the whole ID.
"""

import base64
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import AnyUrl, TypeAdapter, ValidationError

from execbay_api.features.oauth.errors import OAuthError
from execbay_crds import keys, signing
from execbay_crds.connected_client import NAME_CHARACTERS, URI_CHARACTERS

ID_CHARACTERS = 2000

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
# The name, the redirect URIs, the secret's hash, and a nonce.
_PACKED = TypeAdapter(tuple[str, list[str], str, str])


@dataclass(frozen=True)
class Client:
    id: str
    name: str
    redirect_uris: list[AnyUrl]
    secret_digest: str = ""

    @classmethod
    def described(cls, client_id: str, name: str, uris: Iterable[str], secret_digest: str = "") -> Self:
        """Leaves out the redirect URIs that MCP forbids."""
        if not (usable := [url for each in uris if (url := _redirect_uri(each))]):
            message = (
                "A redirect URI must use https, or http to localhost. It has no user and no fragment, and "
                f"at most {URI_CHARACTERS} characters."
            )
            raise OAuthError("invalid_redirect_uri", message)
        # Kubernetes must be able to store it.
        words = "".join(each if each.isprintable() else " " for each in name[:NAME_CHARACTERS]).split()
        return cls(client_id, " ".join(words) or "Unnamed client", usable, secret_digest)

    @classmethod
    def register(cls, name: str, uris: Iterable[str], secret: str | None) -> Self:
        new = cls.described("", name, uris, keys.digest(secret) if secret else "")
        facts = (new.name, list(map(str, new.redirect_uris)), new.secret_digest, secrets.token_hex(4))
        client_id = base64.urlsafe_b64encode(_PACKED.dump_json(facts)).decode().rstrip("=")
        if len(client_id) > ID_CHARACTERS:
            message = "The name and the redirect URIs may have about 1,400 bytes together."
            raise OAuthError("invalid_client_metadata", message)
        return cls.registered(client_id)

    @classmethod
    def registered(cls, client_id: str) -> Self:
        unknown = OAuthError("invalid_client", "The client_id is not one of ours. Register again.")
        if len(client_id) > ID_CHARACTERS:
            raise unknown
        try:
            name, uris, secret_digest, _ = _PACKED.validate_json(base64.urlsafe_b64decode(f"{client_id}=="))
            return cls.described(client_id, name, uris, secret_digest)
        except (ValueError, OAuthError):
            raise unknown from None

    def is_proven_by(self, secret: str) -> bool:
        return not self.secret_digest or signing.same(self.secret_digest, keys.digest(secret))

    def redirect_uri(self, asked: str | None) -> AnyUrl:
        if asked is None and len(self.redirect_uris) == 1:
            return self.redirect_uris[0]
        url = _redirect_uri(asked or "")
        if url is None or _comparable(url) not in map(_comparable, self.redirect_uris):
            raise OAuthError("invalid_request", "The redirect_uri is not one that the client has registered.")
        return url


def has_document(client_id: str) -> bool:
    """Whether it is the URL of a client ID metadata document."""
    return client_id.startswith("https://")


def is_local(url: AnyUrl) -> bool:
    return url.host in _LOOPBACK


def _redirect_uri(text: str) -> AnyUrl | None:
    try:
        url = AnyUrl(text)
    except ValidationError:
        return None
    is_private = url.scheme == "https" or (url.scheme == "http" and is_local(url))
    is_plain = not (url.username or url.password or "#" in text) and len(str(url)) <= URI_CHARACTERS
    return url if is_private and is_plain else None


def _comparable(url: AnyUrl) -> object:
    """A program on the user's machine takes whichever port is free (RFC 8252)."""
    return url.scheme, url.host, None if is_local(url) else url.port, url.path, url.query
