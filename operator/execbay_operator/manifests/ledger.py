from execbay_crds.ledger import ENTRY, Ledger, config_map_name
from execbay_crds.meta import Manifest
from execbay_crds.workspace import Workspace
from execbay_operator.manifests.common import metadata_for


def build_ledger(workspace: Workspace, ledger: Ledger) -> Manifest:
    """It has no owner, or deleting the Workspace and making it again would give its time back."""
    metadata = {**metadata_for(workspace, owner=None), "name": config_map_name(workspace.metadata.name)}
    return {"metadata": metadata, **ledger_entries(ledger)}


def ledger_entries(ledger: Ledger) -> Manifest:
    return {"data": {ENTRY: ledger.model_dump_json(by_alias=True, exclude_none=True, indent=2)}}
