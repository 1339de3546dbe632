import re

from execbay_crds.conditions import Verdict as Verdict
from execbay_crds.conditions import conditions as conditions
from execbay_crds.meta import Status
from execbay_kube.cluster import KubeError

_CAUSE_CHARACTERS = 1000


def cause_of(error: KubeError) -> str:
    # A generated name differs at every attempt, and would rewrite the status each time.
    return re.sub(r'^\S+ "[^"]*" is (forbidden|invalid): ', "", error.message)


def failure_message(error: Exception, subject: str, before: Status) -> str:
    if isinstance(error, KubeError):
        cause = cause_of(error)[:_CAUSE_CHARACTERS]
        message = f"Kubernetes failed {subject}, which will be tried again: {cause}"
    else:
        # Its text may quote a Secret.
        message = f"The operator failed with {type(error).__name__}, and will try again. Its log has more."
    # Each write wakes a pass, so a port or a time in the cause must not make it a new one.
    old = before.condition("Ready")
    return old.message if old and _gist(old.message) == _gist(message) else message


def _gist(message: str) -> list[str]:
    return [word for word in message.split() if not re.search(r"\d", word)]
