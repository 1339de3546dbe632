class StreamError(Exception):
    """The stream, or one channel of it, ended early. A request on it may or may not have been carried out."""


class ProtocolError(StreamError):
    """The peer sent something that the protocol does not allow."""


class RefusalError(Exception):
    """The supervisor understood a request and declined it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def too_old(what: str = "this") -> RefusalError:
    return RefusalError(
        "restart_required", f"The executor is too old for {what}. POST /v1/restart renews it."
    )
