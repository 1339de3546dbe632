"""The image's users. Read from its files, since the C library's lookup would load the image's own code."""

import contextlib
import os
from typing import NamedTuple

from execbay_executor.protocol.errors import Refusal, RefusalError


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    home: str
    groups: list[int]


ROOT = Account("root", 0, 0, "/root", [])


def find(user: str) -> Account:
    """A name must be in /etc/passwd; a number need not be."""
    for name, _, uid, gid, _, home, *_ in _rows("/etc/passwd", 6):
        if user in (name, uid) and uid.isdecimal() and gid.isdecimal():
            groups = [row[2] for row in _rows("/etc/group", 4) if name in row[3].split(",")]
            return Account(name, int(uid), int(gid), home, [int(each) for each in groups if each.isdecimal()])
    if user == ROOT.name:
        return ROOT
    if user.isdecimal() and int(user) < 2**31:
        return Account(user, int(user), int(user), "/", [])
    raise RefusalError(Refusal.USER_NOT_FOUND, f"user: {user!r} is not in the workspace's /etc/passwd.")


def choose(user: str | None, preferred: str | None) -> Account:
    """`user` must exist. Without one, it is `preferred` where the image has that, and else root."""
    if user:
        return find(user)
    with contextlib.suppress(RefusalError):
        return find(preferred) if preferred else ROOT
    return ROOT


def from_home(path: str, account: Account) -> str:
    """A relative path is under the home, as one that starts with `~/` is."""
    first, _, rest = path.partition("/")
    relative = rest.lstrip("/") if first == "~" else path
    return os.path.join(account.home, relative) if relative else account.home


def names(table: str) -> dict[int, str]:
    """By their numbers, from /etc/passwd or /etc/group."""
    return {int(row[2]): row[0] for row in reversed(_rows(table, 3)) if row[2].isdecimal()}


def _rows(path: str, fields: int) -> list[list[str]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return [row for line in file if len(row := line.rstrip("\n").split(":")) >= fields]
    except FileNotFoundError:
        return []
