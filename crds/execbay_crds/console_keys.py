"""What the console has done to an account's keys. It is kept beside the Account, which is never edited."""

from pydantic import AwareDatetime

from execbay_crds.account import Account, AccountKey, kept_for
from execbay_crds.keys import ACCOUNT_KEY_LABEL
from execbay_crds.meta import Manifest, Model

ENTRY = "keys.json"


class MadeKey(AccountKey):
    created_at: AwareDatetime
    created_by: str


class ConsoleKeys(Model):
    made: list[MadeKey] = []
    # The hashes of declared keys that no longer count, the oldest first.
    revoked: list[str] = []


def secret_metadata(account: Account) -> Manifest:
    """It has the label of the minted keys' Secrets, so whatever reads those reads this one too."""
    namespace, name = account.metadata.namespace, account.metadata.name
    metadata = kept_for(namespace, name, "console-keys", **{ACCOUNT_KEY_LABEL: "console.keys"})
    return metadata | {"ownerReferences": [account.as_owner()]}


def secret_name(account: Account) -> str:
    return f"{account.metadata.name}.account.console-keys"
