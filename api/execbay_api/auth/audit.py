"""Who did what, where, and with which result."""

import contextlib
import hashlib
import re
from collections.abc import Iterator

from execbay_api.auth.caller import Caller
from execbay_kube import logs

# Too short for a key or a token that was pasted in place of a command.
_PROGRAM = re.compile(r"\s*(?:[\w.-]*/)*([\w.+-]{1,16})(\s|$)", re.ASCII)


def record(caller: Caller, action: str, result: str = "ok", /, **what: object) -> None:
    logs.audit(action, caller.name, "/".join(caller.workspace_ref), result, **what)


@contextlib.contextmanager
def recording(caller: Caller, action: str, **what: object) -> Iterator[dict[str, object]]:
    """The block may add to what is recorded. A refusal's result is its code."""
    result = "ok"
    try:
        yield what
    except BaseException as error:
        result = getattr(error, "code", "interrupted")
        raise
    finally:
        record(caller, action, result, **what)


def command(text: str) -> dict[str, object]:
    """A command may hold a secret that we know nothing of, so by default this is all that is kept."""
    program = _PROGRAM.match(text[:256])
    return {"program": program and program[1], "sha256": hashlib.sha256(text.encode()).hexdigest()}
