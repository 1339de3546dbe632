"""Which fixed address a workspace has. The ledgers are the only record, so the answer survives anything."""

from collections.abc import Iterator

from execbay_crds.network import Address, EgressValues
from execbay_crds.reasons import Reason
from execbay_kube import kinds
from execbay_operator.decisions import metering
from execbay_operator.manifests.ledger import ledger_entries
from execbay_operator.model.actions import Action, Patch
from execbay_operator.model.observed import Holder, Observed


def held(seen: Observed, values: EgressValues) -> Address | None:
    """The one in its ledger, unless another has the better claim, as an original has over its copy."""
    ledger, stored = seen.ledger, seen.stored_ledger
    if not (seen.wants_address and ledger and stored):
        return None
    own = Holder(stored.metadata, ledger, exists=True, is_shown=seen.shown_address == ledger.address)
    rivals = [each for each in seen.other_holders if each.ledger.address == ledger.address]
    return values.find(ledger.address) if min([own, *rivals], key=_rank) is own else None


def allot(seen: Observed, values: EgressValues) -> Iterator[Action]:
    ledger = seen.ledger
    # A mistyped plan must not cost a workspace its address.
    is_plan_refused = seen.terms.refusal and seen.terms.refusal.reason in (
        Reason.UNKNOWN_PLAN,
        Reason.PLAN_NOT_ALLOWED,
    )
    if ledger is None or is_plan_refused or held(seen, values):
        return
    if seen.wants_address and (address := _next(seen, values)):
        for former in seen.other_holders:
            if former.ledger.address == address:
                emptied = former.ledger.model_copy(update={"address": None})
                yield Patch(kinds.CONFIG_MAP, former.metadata, ledger_entries(emptied))
        yield from metering.store(seen, ledger.model_copy(update={"address": address}))
    elif ledger.address not in (None, seen.shown_address):
        # Only now: the gateway goes by the status, so while that shows the address no other may have it.
        yield from metering.store(seen, ledger.model_copy(update={"address": None}))


def _next(seen: Observed, values: EgressValues) -> str | None:
    """An address that is kept for a deleted workspace goes last."""
    in_use = {each.ledger.address for each in seen.other_holders if each.exists}
    kept = {each.ledger.address for each in seen.other_holders}
    free = [public for each in values.addresses if (public := str(each.public)) not in in_use]
    return min(free, key=lambda public: (public != seen.shown_address, public in kept), default=None)


def _rank(holder: Holder) -> tuple[object, ...]:
    metadata = holder.metadata
    return not holder.exists, not holder.is_shown, str(metadata.creation_timestamp), metadata.uid
