"""What an Account needs, and its status and its templates'. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from execbay_crds import console_keys, keys
from execbay_crds.account import Account, AccountStatus, Used, kept_for
from execbay_crds.duration import written
from execbay_crds.meta import Metadata
from execbay_crds.plans import Refusal
from execbay_crds.pool import WorkspacePool
from execbay_crds.quantity import in_binary_units
from execbay_crds.reasons import Reason
from execbay_crds.shared_ledger import SharedLedger
from execbay_crds.workspace import Workspace, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate, WorkspaceTemplateStatus
from execbay_kube import kinds
from execbay_operator.core.conditions import Verdict, conditions
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import metering, minting, permission
from execbay_operator.manifests.ledger import accounts_address, accounts_budget
from execbay_operator.model.actions import Action, adopt
from execbay_operator.model.ledgers import StoredBudget
from execbay_operator.model.listed import Listed
from execbay_operator.model.observed import KeySecret, belongs

_COLD = "Its workspaces start cold."


@dataclass(frozen=True)
class SeenAccount:
    account: Account
    now: datetime
    members: Sequence[Listed]
    templates: Mapping[str, WorkspaceTemplate | None]
    key_secrets: Sequence[KeySecret]
    ledgers: Sequence[StoredBudget]
    snapshots: int = 0

    def ledger(self, name: str) -> SharedLedger | None:
        """None if it can't be read."""
        return next((each.content for each in self.ledgers if each.metadata.name == name), SharedLedger())


def mint_keys(seen: SeenAccount, settings: Settings) -> Iterator[Action]:
    account = seen.account
    namespace, name = account.metadata.namespace, account.metadata.name
    wanted = [
        kept_for(namespace, name, f"key.{key.name}", **{keys.ACCOUNT_KEY_LABEL: key.name})
        | {"ownerReferences": [account.as_owner()]}
        for key in account.spec.keys
        if not key.sha256
    ]
    url = settings.public_url.rstrip("/")
    # The API writes the console's Secret. One that was restored only needs its owner again.
    consoles = [each for each in seen.key_secrets if each.metadata.name == console_keys.secret_name(account)]
    for secret in consoles:
        if not belongs(secret.metadata, account):
            yield from adopt(kinds.SECRET, secret.metadata, account)
    minted = [each for each in seen.key_secrets if each not in consoles]
    yield from minting.mint(account, wanted, minted, url, keys.mint_for_account, settings.has_e2b)


def settle(seen: SeenAccount, settings: Settings) -> tuple[AccountStatus, datetime | None]:
    """Also returns when the clock alone will change it."""
    account, now = seen.account, seen.now
    namespace, name = account.metadata.namespace, account.metadata.name
    plan_name, plan = settings.catalogue.choose(namespace, account.spec.plan)
    ledger_name = accounts_budget(namespace, name, plan_name)["name"]
    ledger, budget, refusal = seen.ledger(ledger_name), None, None
    if isinstance(plan, Refusal):
        refusal, time_left = plan, "none"
    elif plan.budget and ledger:
        budget = metering.standing(ledger, plan_name, plan.budget, ledger.run, now)
        time_left = written(budget.seconds_left)
    elif plan.budget:
        message = f"The ConfigMap {ledger_name} does not hold a ledger. Restore it, or delete it."
        refusal, time_left = Refusal(Reason.LEDGER_UNREADABLE, message), "none"
    else:
        time_left = "unlimited" if plan.executor else "none"
    run = ledger.run if ledger and budget else None
    shares = [each.share for each in seen.members if each.is_admitted and not each.is_over(now)]
    key_statuses = minting.statuses(
        account, account.spec.keys, seen.key_secrets, keys.account_secret_name, now
    )
    verdicts = (
        _refused(refusal) if refusal else [_readiness(seen, [each.secret_name for each in key_statuses])]
    )
    status = AccountStatus(
        observed_generation=account.metadata.generation,
        conditions=conditions(verdicts, account.status, account.metadata.generation, now),
        plan=plan_name,
        used=Used(
            workspaces=len(shares),
            running=sum(each.is_running for each in shares),
            storage=in_binary_units(sum(each.storage_bytes for each in shares)),
            snapshots=seen.snapshots,
        ),
        time_left=time_left,
        budget=budget,
        stop_at=run.stop_at if run else None,
        outgoing_ip=_address(seen) if isinstance(plan, Refusal) or plan.fixed_ip else None,
        keys=key_statuses,
    )
    moments = [metering.next_change_of(budget, run), *(key.expires_at for key in account.spec.keys)]
    return status, min((each for each in moments if each and each > now), default=None)


def settle_template(
    template: WorkspaceTemplate,
    accounts: Sequence[str],
    pool: WorkspacePool | None,
    settings: Settings,
    now: datetime,
) -> WorkspaceTemplateStatus:
    metadata, blueprint = template.metadata, template.spec.workspace
    sample = Workspace(
        metadata=Metadata(name=metadata.name, namespace=metadata.namespace),
        spec=WorkspaceSpec(**vars(blueprint)),
    )
    refusal = permission.terms_for(sample, settings).refusal
    # Without a plan of its own, it is the account's that decides what fits.
    if refusal and (blueprint.plan or refusal.reason == Reason.SETTING_REFUSED):
        verdicts = _refused(refusal)
    elif blueprint.pool and pool is None:
        verdicts = [("Ready", True, "PoolNotFound", f"There is no WorkspacePool {blueprint.pool}. {_COLD}")]
    elif pool and (differences := ", ".join(pool.spec.template.differences(sample.spec))):
        verdicts = [
            ("Ready", True, "PoolMismatch", f"The pool {blueprint.pool} differs in {differences}. {_COLD}")
        ]
    else:
        verdicts = [("Ready", True, Reason.READY, "Workspaces can be made from it.")]
    return WorkspaceTemplateStatus(
        observed_generation=metadata.generation,
        conditions=conditions(verdicts, template.status, metadata.generation, now),
        accounts=sorted(accounts),
    )


def _refused(refusal: Refusal) -> list[Verdict]:
    return [("Ready", False, *refusal), ("Stalled", True, *refusal)]


def _readiness(seen: SeenAccount, secret_names: Sequence[str | None]) -> Verdict:
    if missing := [name for name, template in seen.templates.items() if template is None]:
        return (
            "Ready",
            False,
            Reason.TEMPLATE_MISSING,
            f"There is no WorkspaceTemplate {missing[0]} in this namespace.",
        )
    for key, secret_name in zip(seen.account.spec.keys, secret_names, strict=True):
        if not (key.sha256 or secret_name):
            awaited = keys.account_secret_name(seen.account.metadata.name, key.name)
            return (
                "Ready",
                False,
                Reason.STARTING,
                f"The key {key.name} is being minted into the Secret {awaited}.",
            )
    found = {each.metadata.name: each for each in seen.key_secrets}
    console = found.get(name := console_keys.secret_name(seen.account))
    if (revoked := console.revoked if console else []) is None:
        message = f"The Secret {name} can't be read, so no key works. Restore it, or delete it."
        return "Ready", False, Reason.REVOCATIONS_UNREADABLE, message
    notes = [
        f" The key {key.name} was revoked in the console: "
        + ("give it a new sha256." if key.sha256 else f"deleting the Secret {secret_name} mints a new one.")
        for key, secret_name in zip(seen.account.spec.keys, secret_names, strict=True)
        if (key.sha256 or found[secret_name or ""].digest).lower() in revoked
    ]
    return "Ready", True, Reason.READY, "".join(["Its keys can make workspaces.", *notes])


def _address(seen: SeenAccount) -> str | None:
    """The ledger's, once a workspace has been given it: a ledger alone may be a copy."""
    metadata = seen.account.metadata
    ledger = seen.ledger(accounts_address(metadata.namespace, metadata.name)["name"])
    shown = [seen.account.status.outgoing_ip, *(each.outgoing_ip for each in seen.members)]
    return ledger.address if ledger and ledger.address in shown else None
