#!/usr/bin/env python3
"""Starts Chromium without netlink sockets, so that it does not hear of changes to the network.

It drops its waiting requests whenever an address comes or goes, and the node gains one with each pod.
"""

import ctypes
import errno
import os
import platform
import shutil
import socket
import struct
import sys

_SOCKET_CALL = {"x86_64": 41, "aarch64": 198}
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_NUMBER, _FIRST_ARGUMENT = 0, 16
_REFUSE, _ALLOW = 0x00050000 | errno.EAFNOSUPPORT, 0x7FFF0000
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2

# The address bar's menus are pages of their own, and every window would spend a second on loading them.
_UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup"


def without_unused_features(word):
    """Chromium reads only the last such option, so ours must join Playwright's."""
    return f"{word},{_UNUSED_FEATURES}" if word.startswith("--disable-features=") else word


def refuse_netlink():
    steps = [
        (_LOAD, 0, 0, _CALL_NUMBER),
        (_IF_EQUAL, 0, 3, _SOCKET_CALL[platform.machine()]),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 0, 1, socket.AF_NETLINK),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or prctl(_SET_SECCOMP, _FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "The filter was refused.")


if __name__ == "__main__":
    if sys.platform == "linux":
        refuse_netlink()
    os.execv(
        shutil.which("chromium"), ["chromium", "--disable-gpu", *map(without_unused_features, sys.argv[1:])]
    )
