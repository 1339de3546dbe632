from typing import Literal


class RefusalError(Exception):
    def __init__(
        self, kind: Literal["token", "invalid", "not_found", "too_many", "failed"], message: str
    ) -> None:
        super().__init__(message)
        self.kind = kind
