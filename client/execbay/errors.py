class ExecbayError(Exception):
    """The base of every error that this package raises."""


class ApiError(ExecbayError):
    """The API refused a call."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(f"{message} ({code})")
        self.status = status
        self.code = code
        self.message = message


class UnreachableError(ExecbayError):
    """The API gave no answer, also after retries."""


class CommandLostError(ExecbayError):
    """The container ended under a command, so nobody knows how far it got."""

    def __init__(self, code: str, message: str, output_bytes: bytes) -> None:
        super().__init__(f"{message} ({code})")
        self.code = code
        self.message = message
        self.output_bytes = output_bytes
