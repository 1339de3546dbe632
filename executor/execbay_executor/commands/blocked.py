"""Whether a command is blocked on its input, judged by the system calls in which its threads sleep.

Where Linux does not show those, as under gVisor or for another user's processes, the answer is no.
"""

import contextlib
import fcntl
import os
import select
import struct
from collections.abc import Callable, Iterable

from execbay_executor.commands.family import Family
from execbay_executor.system import processes

_TIOCGPTN = 0x80045430
# These bound the work for one reply. A program reads its input early, so in an old thread and a low number.
_MOST_THREADS = 16
_MOST_DESCRIPTORS = 64


def on_input(family: Family, our_end: int) -> bool:
    names = _names_of_far_end(our_end)
    return any(_waits_for(names, process.pid) for process in family.members(processes.table()))


def _names_of_far_end(our_end: int) -> set[str]:
    if not os.isatty(our_end):
        return {f"pipe:[{os.fstat(our_end).st_ino}]"}
    (number,) = struct.unpack("I", fcntl.ioctl(our_end, _TIOCGPTN, bytes(4)))
    return {f"/dev/pts/{number}", "/dev/tty"}


def _waits_for(names: set[str], pid: int) -> bool:
    # The process may end, or leave its call, at any point of this.
    with contextlib.suppress(OSError, ValueError, OverflowError, struct.error):
        for thread in os.listdir(f"/proc/{pid}/task")[:_MOST_THREADS]:
            folder = f"/proc/{pid}/task/{thread}"
            if any(os.readlink(f"{folder}/fd/{each}") in names for each in _awaited(folder)):
                return True
    return False


def _awaited(folder: str) -> Iterable[int]:
    with open(f"{folder}/syscall") as file:
        number, *arguments = file.read().split()
    if (descriptors_of := _CALLS.get(number)) is None:
        return []
    return descriptors_of(folder, int(arguments[0], 16), int(arguments[1], 16))


def _read(folder: str, descriptor: int, _: int) -> Iterable[int]:
    return [descriptor]


def _poll(folder: str, address: int, count: int) -> Iterable[int]:
    entries = struct.iter_unpack("ihh", _memory(folder, address, 8 * min(count, _MOST_DESCRIPTORS)))
    return [descriptor for descriptor, events, _ in entries if descriptor >= 0 and events & select.POLLIN]


def _select(folder: str, count: int, address: int) -> Iterable[int]:
    bits = int.from_bytes(_memory(folder, address, _MOST_DESCRIPTORS // 8), "little") if address else 0
    return [descriptor for descriptor in range(min(count, _MOST_DESCRIPTORS)) if bits >> descriptor & 1]


def _epoll(folder: str, descriptor: int, _: int) -> Iterable[int]:
    with open(f"{folder}/fdinfo/{descriptor}") as file:
        rows = [line.split() for line in file.readlines(100 * _MOST_DESCRIPTORS) if line.startswith("tfd:")]
    return [int(row[1]) for row in rows if int(row[3], 16) & select.POLLIN]


def _memory(folder: str, address: int, size: int) -> bytes:
    with open(f"{folder}/mem", "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, address)


# Each kind with its variants: readv and splice; ppoll; pselect6; epoll_pwait and epoll_pwait2.
_NUMBERS: dict[str, dict[Callable[[str, int, int], Iterable[int]], list[int]]] = {
    "x86_64": {_read: [0, 19, 275], _poll: [7, 271], _select: [23, 270], _epoll: [232, 281, 441]},
    "aarch64": {_read: [63, 65, 76], _poll: [73], _select: [72], _epoll: [22, 441]},
}
_CALLS = {
    str(number): descriptors_of
    for descriptors_of, numbers in _NUMBERS.get(os.uname().machine, {}).items()
    for number in numbers
}
