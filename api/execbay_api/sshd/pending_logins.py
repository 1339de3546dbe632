"""The connections that have not logged in yet."""

from typing import Protocol

PLACES = 128
PLACES_FOR_ONE_ADDRESS = 32


class Connection(Protocol):
    def abort(self) -> None: ...


class PendingLogins:
    """When it is full the oldest goes, so those who only sit there can't keep a real client out."""

    def __init__(self) -> None:
        self._waiting: dict[Connection, str] = {}

    def enter(self, connection: Connection, address: str) -> None:
        same = [each for each, held in self._waiting.items() if held == address]
        if len(same) >= PLACES_FOR_ONE_ADDRESS or len(self._waiting) >= PLACES:
            oldest = same[0] if len(same) >= PLACES_FOR_ONE_ADDRESS else next(iter(self._waiting))
            self.leave(oldest)
            oldest.abort()
        self._waiting[connection] = address

    def leave(self, connection: Connection) -> None:
        self._waiting.pop(connection, None)
