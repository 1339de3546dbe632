"""The processes and files of this checkout's node, whose neighbours on the machine must not be touched."""

import contextlib
import os
import re
import signal
from pathlib import Path

from devenv.paths import CHECKOUT_NAME
from tests.drills.checks import Size
from tests.waiting import eventually

_EPOLLOUT = 4


class Process:
    def __init__(self, pid, cgroups=""):
        self.pid, self.cgroups = pid, cgroups

    @property
    def folder(self):
        return Path(f"/proc/{self.pid}")

    def read(self, name):
        """Empty once the process has ended."""
        try:
            with open(f"/proc/{self.pid}/{name}", "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, ProcessLookupError):
            return b""

    def status(self, field):
        found = re.search(rf"(?m)^{field}:\s+(.*)", self.read("status").decode(errors="replace"))
        return found[1].split() if found else []

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        eventually(self.has_ended, 60, 0.01)

    def has_ended(self):
        return self.status("State")[:1] in ([], ["Z"])

    @contextlib.contextmanager
    def stopped(self):
        try:
            self.signal(signal.SIGSTOP)
            eventually(lambda: self.status("State")[:1] in ([], ["T"], ["Z"]), 60, 0.002)
            yield
        finally:
            self.signal(signal.SIGCONT)

    def waits_to_write(self):
        watched = b"".join(self.read(f"fdinfo/{each}") for each in os.listdir(self.folder / "fd"))
        return any(int(each, 16) & _EPOLLOUT for each in re.findall(rb"events:\s+(\w+)", watched))

    def size(self):
        """None once the process has ended."""
        if memory := self.status("RssAnon"):
            return Size(int(memory[0]) * 1024, len(os.listdir(self.folder / "fd")))
        return None


def processes():
    """hack/up puts the node, with all its pods, in control groups that are named after the checkout."""
    everyone = (Process(int(name)) for name in os.listdir("/proc") if name.isdecimal())
    found = (Process(each.pid, each.read("cgroup").decode()) for each in everyone)
    return [each for each in found if f"/{CHECKOUT_NAME}" in each.cgroups]


def program(name):
    """One of Kubernetes' own, which the node starts again when it ends."""

    def find():
        named = (each for each in processes() if each.read("comm").strip() == name.encode())
        return [each for each in named if each.read("cmdline")]

    return eventually(lambda: len(found := find()) == 1 and found[0], 60, 0.2)


def by_container(pod):
    """The processes of each container that runs."""
    everyone = processes()
    identities = {
        status["name"]: status["containerID"].rpartition("/")[2]
        for status in pod["status"].get("containerStatuses", ())
        if "running" in status["state"]
    }
    return {
        name: [each for each in everyone if identity in each.cgroups and each.read("cmdline")]
        for name, identity in identities.items()
    }


def oldest(among):
    def started(process):
        return int([*process.read("stat").rpartition(b")")[2].split()[19:20], 1 << 62][0]), process.pid

    return min(among, key=started, default=None)


def main_process(pod, container):
    """None while the container does not run."""
    return oldest(by_container(pod).get(container, ()))


def root():
    """The node's files, through a program that no fault ends."""
    return program("containerd").folder / "root"
