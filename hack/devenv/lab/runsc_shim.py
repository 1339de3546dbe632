"""usage: runsc_shim.py RUNSC [RUNC'S ARGUMENT...]

Stands between containerd's shim for runc and runsc, since Debian does not package gVisor's own shim.

That shim takes a container for a process that it can wait for, and gives it its output at `create`. Under
runsc a pod is one process, and a container gets its output at `start`. So each container gets a stand-in
process, which keeps the output until then, and exits as the container does.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

_STARTED = signal.SIGUSR1


def main() -> None:
    command = sys.argv[1:]
    verb = next((word for word in command if word in ("create", "start", "kill", "delete", "exec")), None)
    container = command[-2 if verb == "kill" else -1]
    stand_in = Path(f"{_option(command, '--root')}.{container}.pid")
    if verb == "create":
        _create(command, stand_in)
    elif verb == "start" and stand_in.exists():
        _start(command, int(stand_in.read_text()))
    elif verb == "kill":
        _kill(command, container, stand_in)
    elif verb == "delete" and stand_in.exists():
        _dismiss(stand_in)
    os.execv(command[0], command)


def _create(command: list[str], stand_in: Path) -> None:
    config = Path(_option(command, "--bundle")) / "config.json"
    spec = json.loads(config.read_text())
    if spec["annotations"]["io.kubernetes.cri.container-type"] == "sandbox":
        # As gVisor's shim does: the pod's limits bind the process, and size what its containers see.
        pod_cgroup = PurePosixPath(spec["linux"]["cgroupsPath"]).parent
        spec["annotations"]["dev.gvisor.spec.cgroup-parent"] = str(pod_cgroup)
        config.write_text(json.dumps(spec))
        return
    if status := subprocess.call(command):
        sys.exit(status)
    signal.pthread_sigmask(signal.SIG_BLOCK, [_STARTED])
    if pid := os.fork():
        for record in (stand_in, Path(_option(command, "--pid-file"))):
            record.write_text(str(pid))
        sys.exit()
    signal.sigwait([_STARTED])
    ending = subprocess.run([*command[: command.index("create")], "wait", command[-1]], capture_output=True)
    stand_in.unlink(missing_ok=True)
    sys.exit(128 + signal.SIGKILL if ending.returncode else json.loads(ending.stdout)["exitStatus"])


def _start(command: list[str], pid: int) -> None:
    with open(f"/proc/{pid}/fd/1", "wb") as output, open(f"/proc/{pid}/fd/2", "wb") as errors:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
    os.kill(pid, signal.SIGKILL if status else _STARTED)
    sys.exit(status)


def _kill(command: list[str], container: str, stand_in: Path) -> None:
    """runsc signals only a container that runs, and containerd would try again forever."""
    if subprocess.call(command):
        state = json.loads(subprocess.check_output([*command[: command.index("kill")], "state", container]))
        if state["status"] == "running":
            sys.exit(1)
        if state["status"] == "created" and stand_in.exists():
            _dismiss(stand_in)
        elif state["status"] == "created":
            os.kill(state["pid"], signal.SIGKILL)
    sys.exit()


def _dismiss(stand_in: Path) -> None:
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(int(stand_in.read_text()), signal.SIGKILL)
    stand_in.unlink(missing_ok=True)


def _option(command: list[str], name: str) -> str:
    return command[command.index(name) + 1]


if __name__ == "__main__":
    main()
