"""What the programs that push must be told about a registry."""


def is_on_loopback(reference: str) -> bool:
    """As with Docker's engine, such a registry needs no TLS."""
    return reference.split("/")[0].split(":")[0] in ("localhost", "127.0.0.1")
