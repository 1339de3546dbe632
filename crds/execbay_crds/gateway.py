"""How a workspace proves itself to the gateway. Its pod's address would not do: those are reused."""

import base64
import hashlib

from execbay_crds import signing

PORT = 3128
STAND_IN_PORT = 3129


def user(namespace: str, workspace: str) -> str:
    return f"{namespace}.{workspace}"


def password(signing_key: str) -> str:
    return signing.sign(signing_key, "gateway")


def digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()


def proxy_url(host: str, namespace: str, workspace: str, signing_key: str) -> str:
    return f"http://{user(namespace, workspace)}:{password(signing_key)}@{_bracketed(host)}:{PORT}"


def stand_in_proof(signing_key: str, credential: str) -> str:
    return signing.sign(signing_key, "stand-in", credential)


def stand_in_url(host: str, namespace: str, workspace: str, credential: str, signing_key: str) -> str:
    """The proof is in the path: clients put a login of their own in place of one in the URL."""
    proof = stand_in_proof(signing_key, credential)
    return f"http://{_bracketed(host)}:{STAND_IN_PORT}/{namespace}/{workspace}/{credential}/{proof}"


def forwarding_password(signing_key: str) -> str:
    """It opens the hosts of `credentials`, whatever the allow-list says, so no pod ever gets it."""
    return signing.sign(signing_key, "forwarding")


def forwarding_login(namespace: str, workspace: str, signing_key: str) -> str:
    login = f"{user(namespace, workspace)}:{forwarding_password(signing_key)}"
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
