"""From verdicts to a status's conditions."""

from collections.abc import Sequence
from datetime import datetime

from execbay_crds.meta import Condition, Status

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
