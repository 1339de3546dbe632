class RefusalError(Exception):
    """The workspace reads its message, so that never quotes a secret or the server's reply."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message


class NotSentError(RefusalError):
    """No connection was made, so the token has gone nowhere."""
