"""Reads what exists for one Workspace."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from execbay_crds import hosts, passwords, records
from execbay_crds.account import Account
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.executor import Executor
from execbay_crds.keys import ACCOUNT_KEY_LABEL
from execbay_crds.ledger import config_map_name
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL, Manifest
from execbay_crds.plans import Refusal, Terms
from execbay_crds.shared_ledger import LEDGER_LABEL
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.system import Origin
from execbay_crds.template import PodTemplate
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import AccountCredentials, Credentials, Stored
from execbay_kube.mirror import Mirror, T
from execbay_operator.adapters import holders
from execbay_operator.adapters.workspace_parts import WorkspaceParts
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import admission, mounts
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL, WORK
from execbay_operator.manifests.egress.routes import Placed, read_routes
from execbay_operator.manifests.ledger import ADDRESS, BUDGET
from execbay_operator.manifests.pod import TEMPLATE_ANNOTATION
from execbay_operator.manifests.policy import policy_name
from execbay_operator.model.ledgers import StoredBudget, StoredLedger
from execbay_operator.model.observed import Membership, Observed


async def gather(
    cluster: Cluster,
    parts: WorkspaceParts,
    terms: Terms,
    membership: Membership,
    scopes: list[str | None],
    settings: Settings,
) -> Observed:
    workspace = terms.workspace
    namespace, name = workspace.metadata.namespace, workspace.metadata.name

    async def oldest_first(mirror: Mirror[T]) -> list[T]:
        found = await mirror.find(namespace, name)
        return sorted(found, key=lambda each: each.metadata.creation_timestamp or now)

    # Someone waits for a handover, so its searches go out with the other reads, not before each write.
    is_searched = workspace.status.state is None and workspace.spec.pool is not None
    (executor, with_passwords, shared, policy, routes, origin), _ = await asyncio.gather(
        asyncio.gather(
            cluster.get(kinds.EXECUTOR, namespace, name),
            _find_passwords(cluster, workspace),
            _find_shared_ledgers(cluster, terms),
            _find_policy(cluster, parts, namespace, name),
            read_routes(cluster, namespace, name, settings),
            read_origin(cluster, namespace, workspace.spec.from_),
        ),
        parts.search(workspace.metadata, [kinds.POD, kinds.CLAIM] if is_searched else []),
    )
    if not terms.refusal and (refusal := await check_mounts(cluster, namespace, workspace.spec)):
        terms = replace(terms, refusal=refusal)
    now = datetime.now(UTC)
    pods, claims = await oldest_first(parts.pods), await oldest_first(parts.claims)
    found_secrets = await parts.secrets.find(namespace, name)
    named = {each.metadata.name: each for each in await parts.config_maps.find(namespace, name)}
    kept = [named.get(each.config_map_name(name)) for each in (records, hosts)]
    uids = frozenset(each.metadata.uid for found in (pods, claims) for each in found)
    seen = Observed(
        terms,
        now,
        Executor.model_validate(executor) if executor else None,
        # A team may put our label on pods of its own, such as the agent that uses the workspace.
        [pod for pod in pods if TEMPLATE_ANNOTATION in pod.metadata.annotations],
        [each for each in claims if each.metadata.labels.get(VOLUME_LABEL) == FILES],
        [each for each in claims if each.metadata.labels.get(VOLUME_LABEL) == WORK],
        [each.as_key for each in found_secrets if each.as_key],
        {each.metadata.name: each.stored for each in found_secrets} | _by_name(with_passwords),
        named.get(config_map_name(name)),
        policy,
        routes,
        [each.metadata for each in kept if each],
        labelled_uids=None if is_searched else uids,
        origin=origin if origin and origin.is_open_to(workspace.spec.account) else None,
        membership=membership,
        shared_budgets=[StoredBudget.read(each) for each in shared if _kind_of(each) == BUDGET],
        shared_address=next((StoredLedger.read(each) for each in shared if _kind_of(each) == ADDRESS), None),
    )
    seen = admission.without_anothers_files(seen)
    if not seen.wants_address:
        return seen
    if account := workspace.spec.account:
        seen = replace(
            seen, routes=routes + await read_routes(cluster, namespace, account, settings, ACCOUNT_LABEL)
        )
    noted = seen.stored_address.content if seen.stored_address else None
    if noted and noted.address == seen.shown_address and settings.egress.find(seen.shown_address):
        return seen
    return replace(seen, other_holders=await holders.others(cluster, workspace, scopes, settings))


async def _find_shared_ledgers(cluster: Cluster, terms: Terms) -> list[Manifest]:
    workspace = terms.workspace
    is_metered = terms.plan.budget or workspace.status.budget
    if not (workspace.spec.account and (is_metered or workspace.spec.egress.fixed_ip)):
        return []
    selector = f"{ACCOUNT_LABEL}={workspace.spec.account},{LEDGER_LABEL}"
    return await cluster.find_recent(kinds.CONFIG_MAP, workspace.metadata.namespace, selector)


def _kind_of(shared_ledger: Manifest) -> str:
    return str(shared_ledger["metadata"]["labels"][LEDGER_LABEL])


async def _find_policy(cluster: Cluster, parts: WorkspaceParts, namespace: str, name: str) -> Placed | None:
    """One that has lost its label is not watched."""
    watched = {each.metadata.name: each for each in await parts.policies.find(namespace, name)}
    return watched.get(policy_name(name)) or await _read_policy(cluster, namespace, name)


async def _read_policy(cluster: Cluster, namespace: str, name: str) -> Placed | None:
    policy = await cluster.get(kinds.POLICY, namespace, policy_name(name))
    return Placed.read(policy) if policy else None


async def read_network(
    cluster: Cluster, namespace: str, name: str, settings: Settings
) -> tuple[Placed | None, list[Placed]]:
    """The policy, and the provider's objects."""
    return await _read_policy(cluster, namespace, name), await read_routes(cluster, namespace, name, settings)


async def check_mounts(cluster: Cluster, namespace: str, template: PodTemplate) -> Refusal | None:
    names = [each.claim for each in template.mounts or []]
    found = await asyncio.gather(
        *(cluster.find(kinds.CLAIM, namespace, fieldSelector=f"metadata.name={name}") for name in names)
    )
    return mounts.refusal_of({name: next(iter(each), None) for name, each in zip(names, found, strict=True)})


async def read_origin(cluster: Cluster, namespace: str, origin: Origin | None) -> WorkspaceSnapshot | None:
    found = await cluster.get(kinds.SNAPSHOT, namespace, origin.snapshot) if origin else None
    return WorkspaceSnapshot.model_validate(found) if found else None


async def read_ledger(cluster: Cluster, namespace: str, workspace_name: str) -> StoredLedger | None:
    manifest = await cluster.get(kinds.CONFIG_MAP, namespace, config_map_name(workspace_name))
    return StoredLedger.read(manifest) if manifest else None


async def read_credentials(cluster: Cluster, workspace: Workspace) -> Credentials:
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    own, account, found = await asyncio.gather(
        _find_secrets(cluster, workspace),
        _accounts_keys(cluster, workspace),
        cluster.find_recent(kinds.CLIENT, namespace, f"{WORKSPACE_LABEL}={name}"),
    )
    clients = list(map(ConnectedClient.model_validate, found))
    return Credentials(workspace, _by_name(own).get, account, lambda: clients)


async def _accounts_keys(cluster: Cluster, workspace: Workspace) -> AccountCredentials | None:
    namespace, name = workspace.metadata.namespace, workspace.spec.account
    if not (name and (account := await cluster.get(kinds.ACCOUNT, namespace, name))):
        return None
    parsed = Account.model_validate(account)
    with_keys, with_password = await asyncio.gather(
        cluster.find_recent(kinds.SECRET, namespace, f"{ACCOUNT_LABEL}={name},{ACCOUNT_KEY_LABEL}"),
        _find_passwords(cluster, parsed),
    )
    return AccountCredentials(parsed, _by_name([*with_keys, *with_password]).get)


async def _find_secrets(cluster: Cluster, workspace: Workspace) -> list[Manifest]:
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    ours, with_passwords = await asyncio.gather(
        cluster.find_recent(kinds.SECRET, namespace, f"{WORKSPACE_LABEL}={name}"),
        _find_passwords(cluster, workspace),
    )
    return ours + with_passwords


async def _find_passwords(cluster: Cluster, opened: Workspace | Account) -> list[Manifest]:
    named = f"metadata.name={passwords.secret_name(opened)}"
    return await cluster.find(kinds.SECRET, opened.metadata.namespace, fieldSelector=named)


def _by_name(found_secrets: list[Manifest]) -> dict[str, Stored]:
    return {each["metadata"]["name"]: Stored.read(each) for each in found_secrets}
