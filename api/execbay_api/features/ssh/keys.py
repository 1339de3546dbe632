"""The keys of direct SSH: those that callers send, and the gateway's own."""

import asyncssh
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.settings import Settings
from execbay_api.features.targets.keys import one_line
from execbay_crds.ssh_values import HOST_KEY_ENTRY
from execbay_kube import kinds, secrets
from execbay_kube.cluster import Cluster

_SMALLEST_RSA_BITS = 2048


def read_public_key(text: str) -> str:
    """No refusal repeats the text, which may be a private key."""
    text = text.removeprefix("\ufeff").strip().replace("\r\n", "\n")
    if "PRIVATE KEY" in text.upper() or "PuTTY-User-Key-File" in text:
        raise _refusal("is a private key. It was not stored, but replace it all the same. Send the .pub file")
    if "\n" in text and not text.startswith("--"):
        raise _refusal("has several lines. Send one key, on one line")
    try:
        key = asyncssh.import_public_key(text.encode() + b"\n")
    except ValueError:
        raise _refusal("is not a public key such as `ssh-ed25519 AAAA…`") from None
    is_small = isinstance(numbers := key.pyca_key, RSAPublicKey) and numbers.key_size < _SMALLEST_RSA_BITS
    if key.algorithm == b"ssh-dss" or is_small:
        raise _refusal("is too weak. Make one with `ssh-keygen -t ed25519`")
    return one_line(key)


def new_pair() -> tuple[str, str]:
    """The public half, and the private."""
    key = asyncssh.generate_private_key("ssh-ed25519")
    return one_line(key), key.export_private_key().decode()


class HostKey:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._key: asyncssh.SSHKey | None = None

    async def get(self) -> asyncssh.SSHKey:
        if self._key is None:
            name = self._settings.ssh.name
            stored = await self._cluster.get(kinds.SECRET, self._settings.release_namespace, name)
            try:
                self._key = asyncssh.import_private_key(secrets.entry(stored or {}, HOST_KEY_ENTRY))
            except ValueError:
                message = f"The Secret {name} has no host key. The operator makes it when it is absent."
                raise ApiError(Code.SSH_NOT_READY, message) from None
        return self._key


def _refusal(flaw: str) -> ApiError:
    return ApiError(Code.INVALID_REQUEST, f"public_key: {flaw}.")
