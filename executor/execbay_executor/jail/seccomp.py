"""The jail's system call filter, as classic BPF. The container's own has to be off for bubblewrap to work."""

import errno
import json
import struct
import termios

# Each call's number on x86-64 and on Arm64.
Calls = dict[str, tuple[int, int | None]]

# bubblewrap needs these to build a jail, and nothing inside one does.
_FOR_BUBBLEWRAP: Calls = {
    "mount": (165, 40),
    "umount2": (166, 39),
    "pivot_root": (155, 41),
    "unshare": (272, 97),
    "chroot": (161, 51),
}
_NEVER: Calls = {
    # Other processes and namespaces.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "kcmp": (312, 272),
    "pidfd_getfd": (438, 438),
    "process_madvise": (440, 440),
    "setns": (308, 268),
    # Keyrings belong to a user across containers.
    "add_key": (248, 217),
    "keyctl": (250, 219),
    "request_key": (249, 218),
    # The usual ways into the kernel.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
    "io_uring_setup": (425, 425),
    "modify_ldt": (154, None),
    "move_pages": (279, 239),
    "fanotify_init": (300, 262),
    "open_by_handle_at": (304, 265),
    "quotactl": (179, 60),
    "open_tree": (428, 428),
    "move_mount": (429, 429),
    "fsopen": (430, 430),
    "fsconfig": (431, 431),
    "fsmount": (432, 432),
    "fspick": (433, 433),
    "mount_setattr": (442, 442),
    "quotactl_fd": (443, 443),
    # The machine.
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "delete_module": (176, 106),
    "kexec_load": (246, 104),
    "kexec_file_load": (320, 294),
    "reboot": (169, 142),
    "acct": (163, 89),
    "swapon": (167, 224),
    "swapoff": (168, 225),
    "ioperm": (173, None),
    "iopl": (172, None),
    "settimeofday": (164, 170),
    "clock_settime": (227, 112),
    "vhangup": (153, 58),
    "uselib": (134, None),
}
_CLONE, _IOCTL, _SOCKET, _CLONE3 = (56, 220), (16, 29), (41, 198), 435
# fchmodat2. Later calls, and x32's, look as they do on a kernel that lacks them.
_LAST_KNOWN = 452

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_NEW_NAMESPACES = 0x7E020000
# Linux's AF_UNIX, AF_INET, AF_INET6 and AF_NETLINK. hack/generate imports this file on a Mac too.
_FAMILIES = (1, 2, 10, 16)

_LOAD, _RETURN, _IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT = 0x20, 0x06, 0x15, 0x25, 0x45
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def program(machine: str) -> bytes:
    """Raises KeyError for a machine whose numbers are not known."""
    column, architecture = _MACHINES[machine]
    denied = [number for each in (_FOR_BUBBLEWRAP | _NEVER).values() if (number := each[column])]
    allow, deny, absent = _end(_ALLOW), _end(_FAIL | errno.EPERM), _end(_FAIL | errno.ENOSYS)
    families = b"".join(_when(_IF_EQUAL, family, allow) for family in _FAMILIES)
    typing_for_others = b"".join(
        _when(_IF_EQUAL, each, deny) for each in (termios.TIOCSTI, termios.TIOCLINUX)
    )
    native = [
        _load(_NUMBER),
        _when(_IF_ABOVE, _LAST_KNOWN, absent),
        # Its flags are out of a filter's sight, and the C library falls back to clone.
        _when(_IF_EQUAL, _CLONE3, absent),
        *(_when(_IF_EQUAL, number, deny) for number in denied),
        _when(
            _IF_EQUAL,
            _CLONE[column],
            _load(_FIRST_ARGUMENT) + _when(_IF_ANY_BIT, _NEW_NAMESPACES, deny) + allow,
        ),
        _when(_IF_EQUAL, _IOCTL[column], _load(_SECOND_ARGUMENT) + typing_for_others + allow),
        _when(
            _IF_EQUAL, _SOCKET[column], _load(_FIRST_ARGUMENT) + families + _end(_FAIL | errno.EAFNOSUPPORT)
        ),
        allow,
    ]
    return _load(_ARCHITECTURE) + _when(_IF_EQUAL, architecture, b"".join(native)) + absent


def container_profile() -> str:
    """For `sandbox.profile: localhost`: what the whole container can do without."""
    rule = {"names": sorted(_NEVER), "action": "SCMP_ACT_ERRNO"}
    return json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]}, indent=2) + "\n"


def _load(offset: int) -> bytes:
    return _instruction(_LOAD, offset)


def _end(verdict: int) -> bytes:
    return _instruction(_RETURN, verdict)


def _when(test: int, value: int, body: bytes) -> bytes:
    return _instruction(test, value, skip_if_false=len(body) // 8) + body


def _instruction(code: int, value: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, 0, skip_if_false, value)


if __name__ == "__main__":
    print(container_profile(), end="")
