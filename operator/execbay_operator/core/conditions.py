import re
from collections.abc import Sequence
from datetime import datetime

from execbay_crds.meta import Condition, Status
from execbay_kube.cluster import KubeError

_CAUSE_CHARACTERS = 1000

# A condition's type, whether it holds, its reason and its message.
Verdict = tuple[str, bool, str, str]


def conditions(
    verdicts: Sequence[Verdict], before: Status, generation: int, now: datetime
) -> list[Condition]:
    def since(condition_type: str, holds: bool) -> datetime:
        old = before.condition(condition_type)
        return old.last_transition_time if old and old.status == str(holds) else now.replace(microsecond=0)

    return [
        Condition(
            type=condition_type,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=since(condition_type, holds),
            observed_generation=generation,
        )
        for condition_type, holds, reason, message in verdicts
    ]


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
