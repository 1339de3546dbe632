"""The entries for E2B's SDKs in the Secret of an account's key follow the key, the URL and the chart."""

import base64

import pytest

from execbay_crds import keys
from execbay_crds.account import Account, kept_for
from execbay_operator.decisions import minting
from execbay_operator.model.actions import AddE2BEntries, Patch
from execbay_operator.model.observed import KeySecret

URL, KEY = "https://execbay.test", "xa_team_acme_random"
ACCOUNT = Account(metadata={"namespace": "team", "name": "acme", "uid": "1"})
METADATA = kept_for("team", "acme", "key.app", **{keys.ACCOUNT_KEY_LABEL: "app"}) | {
    "ownerReferences": [ACCOUNT.as_owner()]
}


@pytest.mark.parametrize(
    ("present", "for_e2b", "wanted"),
    [
        ({}, True, [AddE2BEntries]),
        ({}, False, []),
        (keys.e2b_variables(URL, KEY), True, []),
        (keys.e2b_variables(URL, KEY), False, [Patch]),
        (keys.e2b_variables("https://earlier.test", KEY), True, [AddE2BEntries]),
    ],
)
def test_a_secret_is_mended_and_never_minted_again(present, for_e2b, wanted):
    entries = {keys.URL_ENTRY: URL, keys.KEY_ENTRY: KEY, **present}
    data = {name: base64.b64encode(value.encode()).decode() for name, value in entries.items()}
    secret = KeySecret.read({"metadata": METADATA, "data": data})

    actions = minting.mint(ACCOUNT, [METADATA], [secret], URL, keys.mint_for_account, for_e2b)

    assert [type(each) for each in actions] == wanted
