"""The next steps towards a Workspace's spec, as a pure function of what exists."""

from collections.abc import Iterator

from execbay_crds import keys, signing
from execbay_crds.workspace import base_url
from execbay_kube import kinds
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import addresses, endings, metering, minting, pods, system, volumes
from execbay_operator.decisions.network import Network
from execbay_operator.manifests.common import metadata_for
from execbay_operator.model.actions import Action, Mint, adopt
from execbay_operator.model.observed import Observed


def decide(seen: Observed, settings: Settings) -> list[Action]:
    """In order: an action that meets a conflict keeps the later ones from being tried."""
    network = Network(seen, settings)
    return [
        *network.fence(),
        *volumes.erase_work(seen),
        *pods.switch(seen),
        *_signing_key(seen),
        *_keys(seen, settings),
        *volumes.provide(seen, settings),
        *volumes.follow_when_deleted(seen),
        *system.hold(seen, settings),
        *endings.record(seen),
        *pods.place(seen, network, settings),
        # Both write the ledger, so they take turns.
        *(list(addresses.allot(seen, settings.egress)) or metering.meter(seen)),
        *network.route(),
    ]


def _keys(seen: Observed, settings: Settings) -> Iterator[Action]:
    workspace = seen.workspace
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    wanted = [
        metadata_for(workspace, workspace, **{keys.KEY_LABEL: key.name})
        | {"name": keys.secret_name(name, key.name)}
        for key in workspace.spec.keys
        if not key.sha256
    ]
    url = base_url(settings.public_url, namespace, name)
    return minting.mint(workspace, wanted, seen.key_secrets, url, keys.mint)


def _signing_key(seen: Observed) -> Iterator[Action]:
    workspace = seen.workspace
    name = signing.secret_name(workspace.metadata.name)
    if stored := seen.stored.get(name):
        yield from adopt(kinds.SECRET, stored.metadata, workspace)
    else:
        metadata = metadata_for(workspace, workspace)
        yield Mint({**metadata, "name": name}, lambda: {signing.SIGNING_ENTRY: signing.new_key()})
