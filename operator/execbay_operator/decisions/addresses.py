"""Which fixed address a workspace has. The ledgers are the only record, so the answer survives anything."""

from collections.abc import Iterator

from execbay_crds.ledger import Ledger
from execbay_crds.network import Address, EgressValues
from execbay_crds.reasons import Reason
from execbay_kube import kinds
from execbay_operator.decisions import metering
from execbay_operator.manifests.ledger import accounts_address, ledger_entries
from execbay_operator.model.actions import Action, Create, Patch
from execbay_operator.model.ledgers import Holder
from execbay_operator.model.observed import Observed

# A mistyped name must not cost a workspace its address.
_MAY_BE_A_SLIP = (
    Reason.UNKNOWN_PLAN,
    Reason.PLAN_NOT_ALLOWED,
    Reason.ACCOUNT_MISSING,
    Reason.ACCOUNT_REQUIRED,
    Reason.OVER_TEMPLATE,
    Reason.OVER_LIMIT,
)


def held(seen: Observed, values: EgressValues) -> Address | None:
    """The one in its ledger or its account's, unless another has the better claim, as over a copy."""
    stored, account = seen.stored_address, seen.membership.account
    if not (seen.wants_address and stored and (ledger := stored.content)):
        return None
    is_shown = ledger.address in (seen.shown_address, account and account.status.outgoing_ip)
    own = Holder(stored.metadata, ledger, exists=True, is_shown=is_shown)
    rivals = [each for each in seen.other_holders if each.ledger.address == ledger.address]
    return values.find(ledger.address) if min([own, *rivals], key=_rank) is own else None


def allot(seen: Observed, values: EgressValues) -> Iterator[Action]:
    ledger, address = seen.ledger, held(seen, values)
    if ledger is None or (seen.terms.refusal and seen.terms.refusal.reason in _MAY_BE_A_SLIP):
        return
    is_member = seen.workspace.spec.account is not None
    if not address and seen.wants_address and (free := _next(seen, values)):
        for former in seen.other_holders:
            if former.ledger.address == free:
                emptied = former.ledger.model_copy(update={"address": None})
                yield Patch(kinds.CONFIG_MAP, former.metadata, ledger_entries(emptied))
        if is_member:
            yield _store_for_account(seen, free)
        else:
            yield from metering.store(seen, ledger.model_copy(update={"address": free}))
    elif is_member or not address:
        is_handed_over = address and str(address.public) == ledger.address
        # Only now: the gateway goes by the status, so while that shows the address no other may have it.
        if is_handed_over or ledger.address not in (None, seen.shown_address):
            yield from metering.store(seen, ledger.model_copy(update={"address": None}))


def _store_for_account(seen: Observed, address: str) -> Action:
    entries = ledger_entries(Ledger(address=address))
    if seen.shared_address:
        return Patch(kinds.CONFIG_MAP, seen.shared_address.metadata, entries)
    assert seen.workspace.spec.account
    metadata = accounts_address(seen.workspace.metadata.namespace, seen.workspace.spec.account)
    return Create(kinds.CONFIG_MAP, {"metadata": metadata, **entries})


def _next(seen: Observed, values: EgressValues) -> str | None:
    """An address that is kept for a deleted workspace or account goes last."""
    in_use = {each.ledger.address for each in seen.other_holders if each.exists}
    kept = {each.ledger.address for each in seen.other_holders}
    free = [public for each in values.addresses if (public := str(each.public)) not in in_use]
    return min(free, key=lambda public: (public != seen.shown_address, public in kept), default=None)


def _rank(holder: Holder) -> tuple[object, ...]:
    metadata = holder.metadata
    return not holder.exists, not holder.is_shown, str(metadata.creation_timestamp), metadata.uid
