"""Code that sets variables for one run, and code that puts back what was there."""

import re
import shlex
from pathlib import Path

from execbay_kernels.refusal import RefusalError


def check(language: str, env: dict[str, str]) -> None:
    if env and language not in ("python", "bash"):
        raise RefusalError("invalid", f"envs can be set for python and bash, but not for {language}.")
    for name in env if language == "bash" else ():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise RefusalError("invalid", f"envs: Bash has no variable with a name like {name[:80]!r}.")


def setting(language: str, env: dict[str, str], script: Path) -> tuple[str, str]:
    if language == "python":
        environ = "__import__('os').environ"
        return (
            f"__before = {{name: {environ}.pop(name, None) for name in {list(env)!r}}}\n"
            f"{environ}.update({env!r})",
            f"[{environ}.pop(name, None) for name in __before]\n"
            f"{environ}.update(each for each in __before.items() if each[1] is not None)\n"
            "del __before",
        )
    # Bash's kernel types its code into a terminal, which would take tabs and long lines amiss.
    script.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items()))
    names = " ".join(env)
    return (
        f"__before=$(declare -p {names} 2>/dev/null); . {script}",
        f'unset {names}; eval "$__before"; unset __before',
    )
