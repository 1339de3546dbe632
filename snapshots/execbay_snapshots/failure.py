from execbay_crds.snapshot import Failure

_MESSAGE_CHARACTERS = 1000


class FailedError(Exception):
    """Work that is given up, with the cause that its owner is told."""

    def __init__(self, reason: Failure, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message[:_MESSAGE_CHARACTERS]
