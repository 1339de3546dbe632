"""The Secrets that hold a Workspace's or an Account's minted keys. Pure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from execbay_crds import keys
from execbay_crds.account import AccountKey
from execbay_crds.meta import Manifest, Resource
from execbay_crds.workspace import Key, KeyStatus
from execbay_kube import kinds
from execbay_operator.model.actions import Action, AddE2BEntries, Delete, Mint, Patch, adopt
from execbay_operator.model.observed import KeySecret, belongs


def mint(
    owner: Resource,
    wanted: Iterable[Manifest],
    found: Iterable[KeySecret],
    url: str,
    draw: Callable[[str, str], str],
    for_e2b: bool = False,
) -> Iterator[Action]:
    """`wanted` has the metadata of each Secret, and `draw` makes a key for a namespace and a name."""
    opens = (owner.metadata.namespace, owner.metadata.name)
    missing = {each["name"]: each for each in wanted}
    for secret in found:
        is_wanted = missing.pop(secret.metadata.name, None)
        if not belongs(secret.metadata, owner):
            if is_wanted:
                yield from adopt(kinds.SECRET, secret.metadata, owner)
        elif not is_wanted or secret.opens != opens:
            yield Delete(kinds.SECRET, secret.metadata)
        elif secret.url != url:
            yield Patch(kinds.SECRET, secret.metadata, {"stringData": {keys.URL_ENTRY: url}})
        elif for_e2b and not secret.serves_e2b:
            yield AddE2BEntries(secret.metadata)
        elif secret.serves_e2b and not for_e2b:
            yield Patch(kinds.SECRET, secret.metadata, {"data": dict.fromkeys(keys.E2B_ENTRIES)})

    def entries() -> dict[str, str]:
        key = draw(*opens)
        return {keys.URL_ENTRY: url, keys.KEY_ENTRY: key} | (keys.e2b_variables(url, key) if for_e2b else {})

    for metadata in missing.values():
        yield Mint(metadata, entries)


def statuses(
    owner: Resource,
    declared: Sequence[Key | AccountKey],
    found: Iterable[KeySecret],
    secret_name: Callable[[str, str], str],
    now: datetime,
) -> list[KeyStatus]:
    minted = {each.metadata.name for each in found if belongs(each.metadata, owner)}
    return [
        KeyStatus(
            name=key.name,
            state="Expired" if key.expired(now) else "Active",
            secret_name=name if (name := secret_name(owner.metadata.name, key.name)) in minted else None,
        )
        for key in declared
    ]
