"""Follows a page as its reader does: saves its files, and types its commands into one shell."""

import re
import subprocess
from typing import NamedTuple

from tests.pages import blocks

_STEP = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
_END = "\x1e"
# What `execbay` adds when a busy machine is slow to start a pod.
_STILL_STARTING = re.compile(r"Waiting for [\w-]+: .*\n")


class Step(NamedTuple):
    command: str
    stated: str
    printed: str
    status: int

    def is_as_stated(self):
        """`…` stands for any text in one line. A command that states no result must succeed."""
        pattern = ".*".join(map(re.escape, self.stated.strip().split("…")))
        return bool(re.fullmatch(pattern, self.printed.strip()) and (self.stated or self.status == 0))


def follow(page, folder):
    """It goes on after a failure, so that the page's last step cleans up."""
    for block in blocks(page, "yaml"):
        (folder / re.match(r"# (\S+)", block.content)[1]).write_text(block.content)
    steps = [step for block in blocks(page, "console") for step in _STEP.findall(block.content)]
    typed = (command.replace("\n>", "\n") for command, _ in steps)
    script = "".join(f"{command}printf '{_END}%s{_END}' $?\n" for command in typed)
    output = subprocess.check_output(
        ["bash", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        text=True,
    )
    results = re.findall(f"(.*?){_END}(\\d+){_END}", _STILL_STARTING.sub("", output), re.DOTALL)
    return [Step(*step, printed, int(status)) for step, (printed, status) in zip(steps, results, strict=True)]
