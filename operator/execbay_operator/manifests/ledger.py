from execbay_crds.account import kept_for
from execbay_crds.ledger import ENTRY, Ledger, config_map_name
from execbay_crds.meta import Manifest
from execbay_crds.shared_ledger import LEDGER_LABEL
from execbay_crds.workspace import Workspace
from execbay_operator.manifests.common import metadata_for

BUDGET, ADDRESS = "budget", "address"


def build_ledger(workspace: Workspace, ledger: Ledger) -> Manifest:
    """It has no owner, or deleting the Workspace and making it again would give its time back."""
    metadata = {**metadata_for(workspace, owner=None), "name": config_map_name(workspace.metadata.name)}
    return {"metadata": metadata, **ledger_entries(ledger)}


def accounts_budget(namespace: str, account: str, plan: str) -> Manifest:
    """The metadata of its ledger. Like a workspace's, it has no owner."""
    return kept_for(namespace, account, f"{BUDGET}.{plan}", **{LEDGER_LABEL: BUDGET})


def accounts_address(namespace: str, account: str) -> Manifest:
    return kept_for(namespace, account, ADDRESS, **{LEDGER_LABEL: ADDRESS})


def ledger_entries(ledger: Ledger) -> Manifest:
    return {"data": {ENTRY: ledger.model_dump_json(by_alias=True, exclude_none=True, indent=2)}}
