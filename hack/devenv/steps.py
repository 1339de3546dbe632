"""Running programs, showing progress, and failing with a message that a person can act on."""

import fcntl
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from devenv.paths import CACHE, ROOT

Argument = str | Path

PROGRESS_INTERVAL = 15


class StepError(Exception):
    """Its message says all there is to say, so it is shown without a traceback."""


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except StepError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def say(message: str) -> None:
    print(message + "\n", end="", flush=True)  # One write, so that parallel steps don't mix their lines.


@contextmanager
def step(title: str) -> Iterator[None]:
    started, ended = time.monotonic(), threading.Event()

    def report(state: str) -> None:
        say(f"{state:>7}  {title} ({time.monotonic() - started:.0f} s)")

    def show_progress() -> None:
        while not ended.wait(PROGRESS_INTERVAL):
            report("...")

    say(f"{'start':>7}  {title}")
    threading.Thread(target=show_progress, daemon=True).start()
    try:
        yield
    except BaseException:
        report("FAILED")
        raise
    finally:
        ended.set()
    report("done")


def tail(text: str, lines: int = 30) -> str:
    return "\n".join(text.strip().splitlines()[-lines:])


def run(
    *command: Argument,
    through: Sequence[Argument] = (),
    env: Mapping[str, str] | None = None,
    cwd: Path = ROOT,
    check_while_running: Callable[[], None] = lambda: None,
) -> str:
    """Returns the standard output. An error raised by `check_while_running` ends the program."""
    environment = {**os.environ, **(env or {})}
    with subprocess.Popen(
        [*through, *command],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as process:
        try:
            output, errors = _communicate(process, check_while_running)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        parts = [f"Failed: {shlex.join(map(str, command))}", tail(output), tail(errors)]
        raise StepError("\n".join(filter(None, parts)))
    return output


def _communicate(process: subprocess.Popen[str], check: Callable[[], None]) -> tuple[str, str]:
    while True:
        try:
            return process.communicate(timeout=3)
        except subprocess.TimeoutExpired:
            check()


def pipe(*commands: Sequence[Argument]) -> None:
    run("bash", "-o", "pipefail", "-c", " | ".join(shlex.join(map(str, command)) for command in commands))


def succeeds(*command: Argument) -> bool:
    try:
        run(*command)
    except StepError:
        return False
    return True


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@contextmanager
def exclusively(name: str, waiting_message: str = "") -> Iterator[None]:
    """Keeps out other threads and other checkouts that ask for the same name."""
    path = CACHE / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting_message:
                say(waiting_message)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="execbay-") as folder:
        yield Path(folder)
