"""The README's hack/up with Docker and kind, run in a guest by a user who is not root."""

import shlex
import subprocess
from pathlib import Path

from devenv import debian, virtualenv
from devenv.lab import guest
from devenv.lab.frame import Lab
from devenv.lab.kind import laptop
from devenv.paths import CACHE, STATE
from devenv.steps import StepError, say

# The guest's clock runs this many times slower than the host's. That stretches every time-out at once, also
# those that nobody can set, such as kind's 30 s for the node to boot.
SLOWDOWN = 20
FAKETIME = CACHE / "libfaketime"


def run(lab: Lab) -> int:
    virtualenv.sync()
    machine = new_guest(STATE / "lab-kind")
    lab.cleanup.enter_context(machine.running(laptop.PACKAGES, laptop.prepare))
    lab.facts["Guest"] = f"{machine.describe()}, its clock {SLOWDOWN} times slower"
    lab.facts["Docker"] = machine.run("docker", "version", "--format", "{{.Server.Version}}").strip()
    _as_developer(machine, "hack/up")
    lab.facts["kind"] = machine.run("sh", "-c", laptop.shell_line(laptop.DEVELOPER, "hack/in kind version"))
    status = lab.pytest({"LAB_GUEST_SSH": shlex.join(map(str, machine.ssh_command()))}, in_cluster=False)
    _as_developer(machine, "hack/down")
    if left := machine.run("sh", "-c", "docker ps --all --quiet; docker volume ls --quiet").split():
        raise StepError(f"hack/down left these containers and volumes: {', '.join(left)}.")
    return status


def new_guest(folder: Path) -> guest.Guest:
    debian.unpack(["libfaketime"], FAKETIME)
    library = next(FAKETIME.rglob("libfaketimeMT.so.1"))
    slowly = ["env", f"LD_PRELOAD={library}", f"FAKETIME=+0 x{1 / SLOWDOWN}"]
    return guest.Guest(folder, network=[*guest.OWN_NETWORK, *slowly], memory_gib=5)


def _as_developer(machine: guest.Guest, command: str) -> None:
    say(f"\n{laptop.DEVELOPER}@guest$ {command}")
    line = laptop.shell_line(laptop.DEVELOPER, command)
    if subprocess.call([*machine.ssh_command(), line], stdin=subprocess.DEVNULL):
        raise StepError(f"{command} failed in the guest.")
