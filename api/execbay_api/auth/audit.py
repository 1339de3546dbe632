"""Who did what, where, and with which result."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator

from execbay_api.auth.caller import AccountCaller, Caller
from execbay_kube import logs

# Too short for a key or a token that was pasted in place of a command.
_PROGRAM = re.compile(r"\s*(?:[\w.-]*/)*([\w.+-]{1,16})(\s|$)", re.ASCII)

Recording = contextlib.AbstractContextManager[dict[str, object]]


def record(caller: Caller, action: str, result: str = "ok", /, **what: object) -> None:
    logs.audit(action, caller.name, "/".join(caller.workspace_ref), result, **what)


def recording(caller: Caller, action: str, **what: object) -> Recording:
    """The block may add to what is recorded. A refusal's result is its code."""
    return _recording(lambda result: record(caller, action, result, **what), what)


def record_for(caller: AccountCaller, workspace: str, action: str, result: str, /, **what: object) -> None:
    """For a workspace that does not exist yet, or no longer."""
    logs.audit(action, caller.name, "/".join(caller.ref_of(workspace)), result, **what)


def recording_for(caller: AccountCaller, workspace: str, action: str, /, **what: object) -> Recording:
    return _recording(lambda result: record_for(caller, workspace, action, result, **what), what)


def recording_in(caller: AccountCaller, action: str, /, **what: object) -> Recording:
    """For what concerns the account itself."""
    account = f"{caller.account.metadata.namespace}/{caller.account.metadata.name}"
    return _recording(
        lambda result: logs.audit(action, caller.name, "", result, account=account, **what), what
    )


@contextlib.contextmanager
def _recording(write: Callable[[str], None], what: dict[str, object]) -> Iterator[dict[str, object]]:
    result = "ok"
    try:
        yield what
    except BaseException as error:
        result = getattr(error, "code", "interrupted")
        raise
    finally:
        write(result)


def command(text: str) -> dict[str, object]:
    """A command may hold a secret that we know nothing of, so by default this is all that is kept."""
    program = _PROGRAM.match(text[:256])
    return {"program": program and program[1], "sha256": hashlib.sha256(text.encode()).hexdigest()}
