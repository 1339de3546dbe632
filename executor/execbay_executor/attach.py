"""The process behind an exec stream: it hands its stdin and stdout to the supervisor, then only waits.

It stays alive because the container runtime drops unread output when an exec'd process ends.
One runs for each open stream, so it imports next to nothing.
"""

import _socket
import sys
import time

# Waiting for a supervisor that is starting costs far less than another exec would.
_START_SECONDS, _PAUSE_SECONDS = 2, 0.01


def address() -> bytes:
    """Containers of one pod share abstract sockets, and differ in their supervisor's last argument.

    The PID namespace won't do: until 2025, gVisor gave it another number at each look."""
    with open("/proc/1/cmdline", "rb", buffering=0) as file:
        return b"\0execbay " + file.read().rstrip(b"\0").rpartition(b"\0")[2]


def sender_of(ancillary: list[tuple[int, int, bytes]]) -> tuple[int, int]:
    """The process and user that the kernel names as a message's sender."""
    for _, kind, data in ancillary:
        if kind == _socket.SCM_CREDENTIALS:
            return int.from_bytes(data[:4], sys.byteorder), int.from_bytes(data[4:8], sys.byteorder)
    return 0, -1


def main() -> None:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.setsockopt(_socket.SOL_SOCKET, _socket.SO_PASSCRED, 1)
    deadline = time.monotonic() + _START_SECONDS
    while connection.connect_ex(address()):
        if time.monotonic() > deadline:
            sys.exit("the supervisor is not listening yet")
        time.sleep(_PAUSE_SECONDS)
    _, ancillary, _, _ = connection.recvmsg(1, 256)
    if sender_of(ancillary)[0] != 1:
        sys.exit("the listener is not this container's process 1")
    descriptors = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in (0, 1))
    connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    connection.recv(1)


if __name__ == "__main__":
    main()
