"""SSH public keys in their one-line form."""

import base64
import hashlib
import re

PATTERN = r"(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +AAAA[A-Za-z0-9+/]+={0,2}"


def find(text: str) -> str | None:
    """The type and the key, out of a .pub file, a line of known_hosts or the like."""
    found = re.search(PATTERN, text)
    words = found[0].split() if found else []
    return " ".join(words) if words and len(words[1]) % 4 == 0 else None


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
