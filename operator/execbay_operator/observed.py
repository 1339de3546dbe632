"""Everything that exists for one Workspace. Read live, so that a stale copy never yields a second pod."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import ValidationError

from execbay_crds import passwords
from execbay_crds.executor import Executor
from execbay_crds.keys import KEY_ENTRY, KEY_LABEL, URL_ENTRY, workspace_of
from execbay_crds.ledger import ENTRY, Ledger, Run, config_map_name
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata, Model, Resource
from execbay_crds.plans import Terms
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import Credentials, Stored
from execbay_kube.pods import Cause, Pod
from execbay_operator.claims import Claim
from execbay_operator.egress.routes import Placed, read_routes
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL, WORK
from execbay_operator.manifests.pod import PLAN_ANNOTATION, TEMPLATE_ANNOTATION
from execbay_operator.manifests.policy import policy_name
from execbay_operator.pools.shelf import Warm
from execbay_operator.settings import Settings

StopReason = Literal["NoExecutor", "PlanChanged", "LedgerUnreadable", "BudgetUsed", "Idle"]


class KeySecret(Model):
    metadata: Metadata
    url: str
    # The workspace that the key in it names; the key itself is not kept.
    opens: tuple[str, str] | None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        opens = workspace_of(secrets.entry(manifest, KEY_ENTRY))
        return cls(metadata=manifest["metadata"], url=secrets.entry(manifest, URL_ENTRY), opens=opens)


class StoredLedger(Model):
    metadata: Metadata
    # None if it can't be read.
    content: Ledger | None = None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        try:
            content = Ledger.model_validate_json(manifest.get("data", {}).get(ENTRY, ""))
        except ValidationError:
            content = None
        return cls(metadata=manifest["metadata"], content=content)


@dataclass(frozen=True)
class Holder:
    """A ledger that has an address."""

    metadata: Metadata
    ledger: Ledger
    # Whether its Workspace does, and whether its Executor shows the address.
    exists: bool
    is_shown: bool


@dataclass(frozen=True)
class Observed:
    terms: Terms
    now: datetime
    # By name or label; some may be a predecessor's.
    found_executor: Executor | None = None
    pods: list[Pod] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    work_claims: list[Claim] = field(default_factory=list)
    key_secrets: list[KeySecret] = field(default_factory=list)
    stored: dict[str, Stored] = field(default_factory=dict)
    stored_ledger: StoredLedger | None = None
    policy: Placed | None = None
    routes: list[Placed] = field(default_factory=list)
    # Read only while this workspace's address is in question.
    other_holders: list[Holder] = field(default_factory=list)
    # From a supervisor, in this pass: the container that is set up, and the pod that is idle.
    ready: str | None = None
    retired: str | None = None
    # Taken from the shelf in this pass.
    warm: Warm | None = None

    @property
    def workspace(self) -> Workspace:
        return self.terms.workspace

    @property
    def executor(self) -> Executor | None:
        found = self.found_executor
        return found if found and belongs(found.metadata, self.workspace) else None

    @property
    def ledger(self) -> Ledger | None:
        return self.stored_ledger.content if self.stored_ledger else Ledger()

    @property
    def wants_address(self) -> bool:
        return self.workspace.spec.egress.fixed_ip and self.terms.plan.fixed_ip

    @property
    def shown_address(self) -> str | None:
        """Only the operator writes a status, whereas a ledger may have been copied or edited."""
        return self.executor.status.outgoing_ip if self.executor else None

    @property
    def run(self) -> Run | None:
        """The ledger's open run, while its container still serves."""
        run, pod = self.ledger.run if self.ledger else None, self.pod
        return run if run and pod and pod.serving and pod.container_id == run.container else None

    @property
    def stop_reason(self) -> StopReason | None:
        """Why the executor must be off, whatever its switch says."""
        terms, ledger, pod = self.terms, self.ledger, self.pod
        if not terms.plan.executor:
            return "NoExecutor"
        if pod and pod.metadata.annotations.get(PLAN_ANNOTATION, terms.name) != terms.name:
            return "PlanChanged"
        if ledger is None:
            return "LedgerUnreadable"
        if ledger.run:
            if ledger.run.stop_at <= self.now:
                return "BudgetUsed"
        elif terms.plan.budget and not ledger.left(terms.name, terms.plan.budget, self.now):
            return "BudgetUsed"
        return "Idle" if pod and pod.metadata.uid == self.retired else None

    @property
    def wanted(self) -> bool:
        switched_on = self.executor.spec.replicas == 1 if self.executor else self.terms.starts_at_creation
        is_refused = self.terms.refusal is not None and self.pod is None
        return switched_on and not (self.workspace.spec.suspend or self.stop_reason or is_refused)

    @property
    def pod(self) -> Pod | None:
        return next((pod for pod in self._own_pods if not pod.files_only), None)

    @property
    def files_pod(self) -> Pod | None:
        return next((pod for pod in self._own_pods if pod.files_only), None)

    @property
    def _own_pods(self) -> list[Pod]:
        executor = self.executor
        return [pod for pod in self.pods if executor and belongs(pod.metadata, executor)]

    @property
    def claim(self) -> Claim | None:
        return self._pick(self.claims, self.pod.claim_name if self.pod else None)

    @property
    def work_claim(self) -> Claim | None:
        return self._pick(self.work_claims, self.pod.work_claim_name if self.pod else None)

    @property
    def unbound_claim(self) -> Claim | None:
        return next((each for each in (self.claim, self.work_claim) if each and each.phase != "Bound"), None)

    def _pick(self, claims: list[Claim], mounted_name: str | None) -> Claim | None:
        """The one that the pod mounts, or else the oldest that is this workspace's to use."""
        mounted = [claim for claim in claims if claim.metadata.name == mounted_name]
        usable = [
            claim
            for claim in claims
            if claim.metadata.controller_uid in (None, self.workspace.metadata.uid) and not claim.is_going
        ]
        return next(iter([claim for claim in mounted if claim in usable] or usable or mounted), None)


def belongs(child: Metadata, owner: Resource) -> bool:
    return child.controller_uid == owner.metadata.uid and not child.deletion_timestamp


async def gather(cluster: Cluster, terms: Terms, settings: Settings) -> Observed:
    workspace = terms.workspace
    namespace, name = workspace.metadata.namespace, workspace.metadata.name

    async def labelled(kind: kinds.Kind, *selectors: str) -> list[Manifest]:
        selector = ",".join([f"{WORKSPACE_LABEL}={name}", *selectors])
        found = await cluster.find(kind, namespace, labelSelector=selector)
        return sorted(found, key=lambda manifest: manifest["metadata"]["creationTimestamp"])

    executor, pods, claims, found_secrets, ledger, (policy, routes) = await asyncio.gather(
        cluster.get(kinds.EXECUTOR, namespace, name),
        labelled(kinds.POD),
        labelled(kinds.CLAIM, VOLUME_LABEL),
        _find_secrets(cluster, workspace),
        read_ledger(cluster, namespace, name),
        read_network(cluster, namespace, name, settings),
    )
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
        ledger,
        policy,
        routes,
    )
    is_settled = (
        seen.ledger and seen.ledger.address == seen.shown_address and settings.egress.find(seen.shown_address)
    )
    if not seen.wants_address or is_settled:
        return seen
    return replace(seen, other_holders=await _other_holders(cluster, workspace, settings))


async def read_network(
    cluster: Cluster, namespace: str, name: str, settings: Settings
) -> tuple[Placed | None, list[Placed]]:
    """The policy, and the provider's objects."""
    policy = await cluster.get(kinds.POLICY, namespace, policy_name(name))
    return Placed.read(policy) if policy else None, await read_routes(cluster, namespace, name, settings)


async def _other_holders(cluster: Cluster, asker: Workspace, settings: Settings) -> list[Holder]:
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

    scopes: list[str | None] = [*settings.namespaces] or [None]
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
        cluster.find(kinds.SECRET, namespace, labelSelector=f"{WORKSPACE_LABEL}={name}"),
        cluster.find(
            kinds.SECRET, namespace, fieldSelector=f"metadata.name={passwords.secret_name(workspace)}"
        ),
    )
    return ours + [each for each in with_passwords if each not in ours]


def _by_name(found_secrets: list[Manifest]) -> dict[str, Stored]:
    return {each["metadata"]["name"]: Stored.read(each) for each in found_secrets}


async def latest_warning(cluster: Cluster, subject: Metadata) -> Cause | None:
    """Why a claim is not bound, or a pod's volume not mounted, shows only in its Events."""
    selector = f"involvedObject.uid={subject.uid},type=Warning"
    events = await cluster.find(kinds.EVENT, subject.namespace, fieldSelector=selector)
    events = [
        event
        for event in events
        # A node is allowed to read a claim a moment after it gets the pod.
        if event.get("reason") != "FailedScheduling"
        and "no relationship found" not in event.get("message", "")
    ]
    latest = max(
        events, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "", default=None
    )
    return Cause.model_validate(latest) if latest else None
