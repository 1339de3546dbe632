"""How a workspace proves itself to the gateway. Its pod's address would not do: those are reused."""

import hashlib

from execbay_crds import signing

PORT = 3128


def user(namespace: str, workspace: str) -> str:
    return f"{namespace}.{workspace}"


def password(signing_key: str) -> str:
    return signing.sign(signing_key, "gateway")


def digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()


def proxy_url(host: str, namespace: str, workspace: str, signing_key: str) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    return f"http://{user(namespace, workspace)}:{password(signing_key)}@{bracketed}:{PORT}"
