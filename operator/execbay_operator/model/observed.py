"""Everything that exists for one Workspace, and what follows from it. Pure."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, Self

from execbay_crds.account import Account
from execbay_crds.executor import RESTART_ANNOTATION, Executor
from execbay_crds.keys import (
    ACCOUNT_KEY_LABEL,
    E2B_ENTRIES,
    KEY_ENTRY,
    URL_ENTRY,
    account_of,
    e2b_variables,
    workspace_of,
)
from execbay_crds.ledger import Ledger, Run, config_map_name
from execbay_crds.meta import Manifest, Metadata, Model, Resource
from execbay_crds.plans import Terms
from execbay_crds.reasons import Reason
from execbay_crds.shared_ledger import SharedLedger
from execbay_crds.snapshot import RESTORE_ANNOTATION, RESTORED_ANNOTATION, Restore, WorkspaceSnapshot
from execbay_crds.system import (
    FOLLOWED_RESTORE_ANNOTATION,
    RESET_ANNOTATION,
    RESTORE_IMAGE_ANNOTATION,
    SYSTEM_IMAGE_ANNOTATION,
)
from execbay_crds.workspace import Workspace
from execbay_kube import secrets
from execbay_kube.credentials import Stored
from execbay_kube.pods import Pod
from execbay_operator.manifests.egress.routes import Placed
from execbay_operator.manifests.ledger import accounts_budget
from execbay_operator.manifests.pod import PLAN_ANNOTATION
from execbay_operator.model.claims import Claim
from execbay_operator.model.ledgers import Holder, StoredBudget, StoredLedger
from execbay_operator.model.reports import SystemReport
from execbay_operator.model.warm_pods import WarmPod

StopReason = Literal[
    Reason.NO_EXECUTOR,
    Reason.EXPIRED,
    Reason.PLAN_CHANGED,
    Reason.LEDGER_UNREADABLE,
    Reason.BUDGET_USED,
    Reason.RUNNING_LIMIT,
    Reason.IDLE,
]

# With its default settings, Kubernetes takes up to this long to notice that a node has gone.
_UNNOTICED = timedelta(minutes=1)


class KeySecret(Model):
    metadata: Metadata
    url: str
    # The workspace or account that the key in it names; the key itself is not kept.
    opens: tuple[str, str] | None
    # For an account's: the key's hash, or in the console's Secret those that it has revoked.
    digest: str = ""
    revoked: list[str] | None = []
    # Whether its entries for E2B's SDKs agree with its key and its URL.
    serves_e2b: bool = False

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        is_accounts = ACCOUNT_KEY_LABEL in manifest["metadata"].get("labels", {})
        url, key = secrets.entry(manifest, URL_ENTRY), secrets.entry(manifest, KEY_ENTRY)
        stored = Stored.read(manifest)
        return cls(
            metadata=manifest["metadata"],
            url=url,
            opens=(account_of if is_accounts else workspace_of)(key),
            digest=stored.key_digest if is_accounts else "",
            revoked=stored.from_console.revoked if stored.from_console else None,
            serves_e2b={name: secrets.entry(manifest, name) for name in E2B_ENTRIES}
            == e2b_variables(url, key),
        )


@dataclass(frozen=True)
class Membership:
    """A workspace's standing with the account that it names, or that its namespace requires."""

    account: Account | None = None
    # These two go into the status.
    admitted_to: str | None = None
    accepted: dict[str, str] | None = None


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
    # The ConfigMaps with the pins and counted uses, and with the accepted Hosts table.
    records: list[Metadata] = field(default_factory=list)
    # Of every pod and claim with its label, whoever's it is. None where Kubernetes has just been searched.
    labelled_uids: frozenset[str] | None = frozenset()
    # What `spec.from` names, unless that is another account's.
    origin: WorkspaceSnapshot | None = None
    # Read only while this workspace's address is in question.
    other_holders: list[Holder] = field(default_factory=list)
    # From a supervisor, in this pass: the container that is set up, and the pod that is idle.
    ready: str | None = None
    retired: str | None = None
    # Likewise. It is dropped when the objects are read again, since a restore may have come between.
    system: SystemReport | None = None
    # Taken from the shelf in this pass.
    warm: WarmPod | None = None
    membership: Membership = Membership()
    # Its account's ledgers: one budget for each plan, and the address.
    shared_budgets: list[StoredBudget] = field(default_factory=list)
    shared_address: StoredLedger | None = None
    # Its account has as many others running as it may.
    lacks_place: bool = False

    @property
    def workspace(self) -> Workspace:
        return self.terms.workspace

    @property
    def executor(self) -> Executor | None:
        found = self.found_executor
        return found if found and belongs(found.metadata, self.workspace) else None

    @property
    def ledger(self) -> Ledger | None:
        """Its own."""
        return self.stored_ledger.content if self.stored_ledger else Ledger()

    @property
    def shared_budget(self) -> Manifest | None:
        """The metadata of the account's ledger, if that is the one which meters this workspace."""
        account, terms = self.workspace.spec.account, self.terms
        if not (account and terms.shared_plan and terms.plan.budget):
            return None
        return accounts_budget(self.workspace.metadata.namespace, account, terms.shared_plan)

    @property
    def clock_name(self) -> str:
        shared = self.shared_budget
        return shared["name"] if shared else config_map_name(self.workspace.metadata.name)

    @property
    def shared_ledger(self) -> SharedLedger | None:
        name = self.clock_name
        return next(
            (each.content for each in self.shared_budgets if each.metadata.name == name), SharedLedger()
        )

    @cached_property
    def clock(self) -> Ledger | None:
        """The ledger that meters it: its own, or its view of its account's. None if that can't be read."""
        if self.shared_budget is None:
            return self.ledger
        shared = self.shared_ledger
        return shared and shared.as_own(self.workspace.metadata.name, self.terms.name, self.now)

    @property
    def stored_address(self) -> StoredLedger | None:
        return self.shared_address if self.workspace.spec.account else self.stored_ledger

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
        run, pod = self.clock.run if self.clock else None, self.pod
        return run if run and pod and pod.serving and pod.container_id == run.container else None

    @property
    def lost_pod(self) -> Pod | None:
        """One whose node does not answer."""
        return next((pod for pod in self.pods if pod.out_of_reach_since(self.now)), None)

    @property
    def served_until(self) -> datetime:
        """The end of the time that may be charged."""
        since = self.lost_pod.out_of_reach_since(self.now) if self.lost_pod else None
        return since - _UNNOTICED if since else self.now

    @property
    def restart_uid(self) -> str | None:
        """The pod that was last asked to be replaced."""
        return self.executor.metadata.annotations.get(RESTART_ANNOTATION) if self.executor else None

    @property
    def carried_run(self) -> Run | None:
        """The ledger's open run, while a restart has left it without a container."""
        run = self.clock.run if self.clock else None
        if run is None or self.run or self.lost_pod or not self.wanted or run.plan != self.terms.name:
            return None
        is_restarting = run.container.partition("/")[0] in ("", self.restart_uid)
        return run if is_restarting and self.terms.plan.budget else None

    @property
    def charged_run(self) -> Run | None:
        return self.run or self.carried_run

    @property
    def stop_reason(self) -> StopReason | None:
        """Why the executor must be off, whatever its switch says."""
        terms, ledger, pod = self.terms, self.clock, self.pod
        if not terms.plan.executor:
            return Reason.NO_EXECUTOR
        if self.workspace.expired(self.now):
            return Reason.EXPIRED
        if pod and pod.metadata.annotations.get(PLAN_ANNOTATION, terms.name) != terms.name:
            return Reason.PLAN_CHANGED
        if ledger is None:
            return Reason.LEDGER_UNREADABLE
        if ledger.run:
            if ledger.run.stop_at <= self.served_until:
                return Reason.BUDGET_USED
        elif terms.plan.budget and not ledger.left(terms.name, terms.plan.budget, self.now):
            return Reason.BUDGET_USED
        if self.lacks_place:
            return Reason.RUNNING_LIMIT
        return Reason.IDLE if pod and pod.metadata.uid == self.retired else None

    @property
    def wanted(self) -> bool:
        switched_on = self.executor.spec.replicas == 1 if self.executor else self.terms.starts_at_creation
        is_refused = self.terms.refusal is not None and self.pod is None
        # Also an Executor that is yet to be adopted, as after a backup's restore.
        is_suspended = self.workspace.spec.suspend or (self.found_executor and self.found_executor.suspension)
        return switched_on and not (is_suspended or self.stop_reason or is_refused)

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
    def is_ephemeral(self) -> bool:
        """Whatever holds the files wins over the spec, so that a change of kind destroys none."""
        return self.pod.is_ephemeral if self.pod else self.wanted_ephemeral_size is not None

    @property
    def wanted_ephemeral_size(self) -> str | None:
        """For the next pod."""
        return None if self.claim else self.workspace.spec.storage.ephemeral_size

    @property
    def volume(self) -> Claim | None:
        """What holds the files: the claim, or an ephemeral pod."""
        return Claim.within(self.pod) if self.pod and self.pod.is_ephemeral else self.claim

    @property
    def is_unfilled(self) -> bool:
        return self.volume is not None and self.volume.is_unfilled

    @property
    def pending_reset(self) -> str | None:
        if self.executor is None or self.claim is None or self.claim.is_unfilled or self.is_ephemeral:
            return None
        asked = self.executor.metadata.annotations.get(RESET_ANNOTATION)
        return asked if asked != self.claim.metadata.annotations.get(RESET_ANNOTATION) else None

    @property
    def is_restoring(self) -> bool:
        return self.executor is not None and RESTORE_ANNOTATION in self.executor.metadata.annotations

    @property
    def unfollowed_restore(self) -> str | None:
        """The id of a restore that took effect, while the claim still names the image from before it."""
        if self.executor is None or self.claim is None or self.is_restoring:
            return None
        last = Restore.noted(self.executor.metadata, RESTORED_ANNOTATION)
        followed = self.claim.metadata.annotations.get(FOLLOWED_RESTORE_ANNOTATION)
        return last.id if last and not last.reason and last.id != followed else None

    @property
    def held_image(self) -> str | None:
        """What a pod must run in place of the spec's image."""
        if self.volume is None or self.pending_reset:
            return None
        if self.executor and self.unfollowed_restore:
            return self.executor.metadata.annotations.get(RESTORE_IMAGE_ANNOTATION)
        return self.volume.metadata.annotations.get(SYSTEM_IMAGE_ANNOTATION)

    @property
    def work_claim(self) -> Claim | None:
        return self._pick(self.work_claims, self.pod.work_claim_name if self.pod else None)

    @property
    def unbound_claim(self) -> Claim | None:
        mounted = () if self.is_ephemeral else (self.claim, self.work_claim)
        return next((each for each in mounted if each and each.phase != "Bound"), None)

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
