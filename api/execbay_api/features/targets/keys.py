"""SSH keys as asyncssh has them."""

import asyncssh

from execbay_api.core.job_error import JobError
from execbay_api.features.vault.service import Secret


def private_key(secret: Secret) -> asyncssh.SSHKey:
    ref = secret.binding.ref
    lines = secret.value.removeprefix(b"\xef\xbb\xbf").splitlines()
    try:
        # Checking an RSA key's primes would hold up every other call for a tenth of a second.
        return asyncssh.import_private_key(
            b"".join(line.strip() + b"\n" for line in lines), unsafe_skip_rsa_key_validation=True
        )
    except ValueError as error:
        if "passphrase" in str(error).lower():
            message = f"{ref} has a passphrase. Its owner must store the key without one (ssh-keygen -p)."
            raise JobError("key_has_passphrase", message) from None
        message = f"{ref} does not hold a private key in OpenSSH's or PEM's form. Is it the .pub file?"
        raise JobError("key_unusable", message) from None


def one_line(key: asyncssh.SSHKey) -> str:
    """The public half, with no comment."""
    return " ".join(key.export_public_key().decode(errors="replace").split()[:2])
