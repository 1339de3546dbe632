"""Small values that the API's replicas must agree on, such as WebDAV's locks. They end with the container."""

from execbay_executor.protocol.calls.shell import SwapNote
from execbay_executor.protocol.channels import Channel, Message


class Notes:
    def __init__(self) -> None:
        self._notes: dict[str, Message] = {}

    async def swap(self, request: SwapNote, channel: Channel) -> None:
        """Replies with the note, after replacing it if the request has a value and the present version."""
        note = self._notes.get(request.name, {"version": 0, "value": None})
        stored = request.value is not None and request.version == note["version"]
        if stored:
            note = self._notes[request.name] = {"version": note["version"] + 1, "value": request.value}
        await channel.send_message({**note, "stored": stored})
