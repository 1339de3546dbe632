"""What both ends know about connections to a port."""

from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.limits import FRAME_BYTES, KIB

# To all ports of a workspace.
CONNECTIONS = 512
NARROW_WINDOW_BYTES = 128 * KIB


class WideWindows:
    """The few full windows of a process. With one for each connection, slow readers could fill its memory."""

    def __init__(self, count: int) -> None:
        self.free = count


class Intake:
    """Reads a port's channel through a narrow window, and takes a wide one once it has shown to be busy."""

    def __init__(self, channel: Channel, wide_windows: WideWindows) -> None:
        channel.narrow(NARROW_WINDOW_BYTES)
        self._channel = channel
        self._wide_windows = wide_windows
        self._received = 0
        self._is_wide = False

    async def receive(self) -> bytes:
        if self._received >= NARROW_WINDOW_BYTES and not self._is_wide and self._wide_windows.free:
            self._wide_windows.free -= 1
            self._is_wide = True
            self._channel.widen()
        data = await self._channel.receive(FRAME_BYTES)
        self._received += len(data)
        return data

    def release(self) -> None:
        self._wide_windows.free += self._is_wide
        self._is_wide = False
