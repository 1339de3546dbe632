"""Reads what exists for one Workspace: anew each time, so that a stale copy never yields a second pod."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from execbay_crds import hosts, passwords, records
from execbay_crds.executor import Executor
from execbay_crds.keys import KEY_LABEL
from execbay_crds.ledger import config_map_name
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.plans import Terms
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.system import Origin
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import Credentials, Stored
from execbay_kube.pods import Pod
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL, WORK
from execbay_operator.manifests.egress.routes import Placed, read_routes
from execbay_operator.manifests.pod import TEMPLATE_ANNOTATION
from execbay_operator.manifests.policy import policy_name
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import Holder, KeySecret, Observed, StoredLedger


async def gather(cluster: Cluster, terms: Terms, scopes: list[str | None], settings: Settings) -> Observed:
    workspace = terms.workspace
    namespace, name = workspace.metadata.namespace, workspace.metadata.name

    async def labelled(kind: kinds.Kind, *selectors: str) -> list[Manifest]:
        selector = ",".join([f"{WORKSPACE_LABEL}={name}", *selectors])
        found = await cluster.find_recent(kind, namespace, selector)
        return sorted(found, key=lambda manifest: manifest["metadata"]["creationTimestamp"])

    async def others() -> tuple[tuple[Placed | None, list[Placed]], WorkspaceSnapshot | None]:
        return await asyncio.gather(
            read_network(cluster, namespace, name, settings),
            read_origin(cluster, namespace, workspace.spec.from_),
        )

    executor, pods, claims, found_secrets, config_maps, ((policy, routes), origin) = await asyncio.gather(
        cluster.get(kinds.EXECUTOR, namespace, name),
        labelled(kinds.POD),
        labelled(kinds.CLAIM, VOLUME_LABEL),
        _find_secrets(cluster, workspace),
        labelled(kinds.CONFIG_MAP),
        others(),
    )
    named = {each["metadata"]["name"]: each for each in config_maps}
    ledger = named.get(config_map_name(name))
    kept = [named.get(each.config_map_name(name)) for each in (records, hosts)]
    seen = Observed(
        terms,
        datetime.now(UTC),
        Executor.model_validate(executor) if executor else None,
        # A team may put our label on pods of its own, such as the agent that uses the workspace.
        [pod for pod in map(Pod.read, pods) if TEMPLATE_ANNOTATION in pod.metadata.annotations],
        [Claim.read(each) for each in claims if each["metadata"]["labels"][VOLUME_LABEL] == FILES],
        [Claim.read(each) for each in claims if each["metadata"]["labels"][VOLUME_LABEL] == WORK],
        [KeySecret.read(each) for each in found_secrets if KEY_LABEL in each["metadata"].get("labels", {})],
        _by_name(found_secrets),
        StoredLedger.read(ledger) if ledger else None,
        policy,
        routes,
        [Metadata.model_validate(each["metadata"]) for each in kept if each],
        origin=origin if origin and origin.is_open_to(workspace.spec.account) else None,
    )
    is_settled = (
        seen.ledger and seen.ledger.address == seen.shown_address and settings.egress.find(seen.shown_address)
    )
    if not seen.wants_address or is_settled:
        return seen
    return replace(seen, other_holders=await _other_holders(cluster, workspace, scopes))


async def read_network(
    cluster: Cluster, namespace: str, name: str, settings: Settings
) -> tuple[Placed | None, list[Placed]]:
    """The policy, and the provider's objects."""
    policy = await cluster.get(kinds.POLICY, namespace, policy_name(name))
    return Placed.read(policy) if policy else None, await read_routes(cluster, namespace, name, settings)


async def read_origin(cluster: Cluster, namespace: str, origin: Origin | None) -> WorkspaceSnapshot | None:
    found = await cluster.get(kinds.SNAPSHOT, namespace, origin.snapshot) if origin else None
    return WorkspaceSnapshot.model_validate(found) if found else None


async def _other_holders(cluster: Cluster, asker: Workspace, scopes: list[str | None]) -> list[Holder]:
    async def holder(stored: StoredLedger) -> Holder | None:
        metadata, ledger = stored.metadata, stored.content
        namespace, name = key = metadata.namespace, metadata.labels[WORKSPACE_LABEL]
        if not (ledger and ledger.address) or key == (asker.metadata.namespace, asker.metadata.name):
            return None
        workspace, executor = await asyncio.gather(
            *(cluster.get(kind, namespace, name) for kind in (kinds.WORKSPACE, kinds.EXECUTOR))
        )
        shown = Executor.model_validate(executor).status.outgoing_ip if executor else None
        return Holder(metadata, ledger, exists=workspace is not None, is_shown=shown == ledger.address)

    lists = await asyncio.gather(
        *(cluster.find(kinds.CONFIG_MAP, scope, labelSelector=WORKSPACE_LABEL) for scope in scopes)
    )
    holders = await asyncio.gather(*(holder(StoredLedger.read(each)) for found in lists for each in found))
    return [each for each in holders if each]


async def read_ledger(cluster: Cluster, namespace: str, workspace_name: str) -> StoredLedger | None:
    manifest = await cluster.get(kinds.CONFIG_MAP, namespace, config_map_name(workspace_name))
    return StoredLedger.read(manifest) if manifest else None


async def read_credentials(cluster: Cluster, workspace: Workspace) -> Credentials:
    return Credentials(workspace, _by_name(await _find_secrets(cluster, workspace)).get)


async def _find_secrets(cluster: Cluster, workspace: Workspace) -> list[Manifest]:
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    ours, with_passwords = await asyncio.gather(
        cluster.find_recent(kinds.SECRET, namespace, f"{WORKSPACE_LABEL}={name}"),
        cluster.find(
            kinds.SECRET, namespace, fieldSelector=f"metadata.name={passwords.secret_name(workspace)}"
        ),
    )
    return ours + [each for each in with_passwords if each not in ours]


def _by_name(found_secrets: list[Manifest]) -> dict[str, Stored]:
    return {each["metadata"]["name"]: Stored.read(each) for each in found_secrets}
