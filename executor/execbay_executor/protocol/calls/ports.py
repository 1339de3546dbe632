"""The calls about servers that listen in the `shell` container."""

from execbay_executor.protocol.requests import Call, omissible


class ListListeners(Call):
    kind = "port.list"


class DialPort(Call):
    """After the reply, the channel is a TCP connection to the pod's loopback. Both ends narrow it first."""

    kind = "port.dial"

    port: int
    # Whether its traffic keeps the workspace awake also while nobody attends.
    is_activity: bool = omissible(default=False)


class AttendPorts(Call):
    """Somebody is there. That is activity, and for `seconds` so is the traffic of every port."""

    kind = "port.attend"

    seconds: float
