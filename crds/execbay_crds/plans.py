"""The plans in the chart's values, and what they make of one Workspace."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import Field

from execbay_crds.account import Account
from execbay_crds.duration import Duration
from execbay_crds.extended import WithExtended
from execbay_crds.meta import Model
from execbay_crds.quantity import Quantity, amount
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Sizes, Start, Workspace, WorkspaceSpec

_FIELDS = {"cpu": "resources.limits.cpu", "memory": "resources.limits.memory", "storage": "storage.size"}


class Budget(Model):
    runtime: Duration
    window: Duration


class Ceilings(WithExtended):
    """A size without a ceiling has no limit, and an extended resource without one is not to be had."""

    cpu: Quantity | None = None
    memory: Quantity | None = None
    storage: Quantity | None = None

    @property
    def sizes(self) -> dict[str, str]:
        return {name: size for name, size in self if name in _FIELDS and size}

    def within(self, outer: "Ceilings") -> "Ceilings":
        lowest = {
            name: min(filter(None, [getattr(self, name), getattr(outer, name)]), key=amount, default=None)
            for name in _FIELDS
        }
        counts = {name: min(count, outer.extended.get(name, 0)) for name, count in self.extended.items()}
        return Ceilings.model_validate({**lowest, **counts})

    def too_few(self, limits: WithExtended) -> dict[str, int]:
        """The ceiling of each extended resource of which the limits ask for more."""
        most = {name: self.extended.get(name, 0) for name in limits.extended}
        return {name: count for name, count in most.items() if limits.extended[name] > count}


class Plan(Model):
    executor: bool = True
    budget: Budget | None = None
    fixed_ip: Annotated[bool, Field(alias="fixedIP")] = False
    keep_work: bool = False
    ceilings: Ceilings = Ceilings()

    def within(self, outer: "Plan") -> "Plan":
        """A workspace's own plan can only take away from its account's."""
        return Plan(
            executor=self.executor and outer.executor,
            budget=outer.budget or self.budget,
            fixed_ip=self.fixed_ip and outer.fixed_ip,
            keep_work=self.keep_work and outer.keep_work,
            ceilings=self.ceilings.within(outer.ceilings),
        )


class NamespacePlans(Model):
    default: str | None = None
    allowed: list[str] | None = None


class Refusal(NamedTuple):
    reason: str
    message: str


@dataclass(frozen=True)
class Terms:
    name: str
    plan: Plan
    # With every default that is above a ceiling brought down to it.
    workspace: Workspace
    # Why nothing may be started or made. An executor that runs is stopped only if the plan itself is refused.
    refusal: Refusal | None = None
    # In an account, the plan whose one budget its workspaces share.
    shared_plan: str | None = None

    def barred(self, refusal: Refusal) -> "Terms":
        """As for a mistyped plan: nothing runs, and nothing is erased."""
        return Terms(self.name, Plan(executor=False), self.workspace, refusal, self.shared_plan)

    @property
    def start(self) -> Start:
        return self.workspace.spec.start or ("OnApproval" if self.plan.budget else "OnDemand")

    @property
    def starts_at_creation(self) -> bool:
        is_asked_for = self.plan.budget is None or self.workspace.creator is not None
        return self.plan.executor and is_asked_for and self.start == "OnDemand"


class Catalogue(Model):
    plans: dict[str, Plan]
    default_plan: str
    namespace_plans: dict[str, NamespacePlans] = {}

    def choose(self, namespace: str, name: str | None) -> tuple[str, Plan | Refusal]:
        choice = self.namespace_plans.get(namespace, NamespacePlans())
        allowed = [name for name in self.plans if choice.allowed is None or name in choice.allowed]
        if (name := name or choice.default or self.default_plan) in allowed:
            return name, self.plans[name]
        reason, flaw = (
            (Reason.PLAN_NOT_ALLOWED, f"is not allowed in {namespace}")
            if name in self.plans
            else (Reason.UNKNOWN_PLAN, "does not exist")
        )
        return name, Refusal(
            reason, f"The plan {name} {flaw}. Set spec.plan to one of: {', '.join(sorted(allowed))}."
        )

    def offered_in(self, namespace: str) -> list[Plan]:
        chosen = (self.choose(namespace, name)[1] for name in self.plans)
        return [plan for plan in chosen if isinstance(plan, Plan)]

    def terms_for(self, workspace: Workspace, account: Account | None = None) -> Terms:
        namespace, shared = workspace.metadata.namespace, None
        name, plan = self.choose(namespace, workspace.spec.plan or (account.spec.plan if account else None))
        if account:
            accounts_name, accounts = self.choose(namespace, account.spec.plan)
            if isinstance(accounts, Refusal):
                plan = Refusal(accounts.reason, f"In the Account {account.metadata.name}: {accounts.message}")
            elif isinstance(plan, Plan):
                plan, shared = plan.within(accounts), accounts_name if accounts.budget else name
        if isinstance(plan, Refusal):
            return Terms(name, Plan(executor=False), workspace, plan)
        fitted = workspace.model_copy(update={"spec": _fit(workspace.spec, plan.ceilings)})
        excesses = " ".join(_excesses(fitted.spec, name, plan))
        return Terms(name, plan, fitted, Refusal(Reason.OVER_PLAN, excesses) if excesses else None, shared)


def _fit(spec: WorkspaceSpec, ceilings: Ceilings) -> WorkspaceSpec:
    """The API server fills defaults in, so a value that equals its default counts as not chosen."""
    chosen, defaults = Sizes.of(spec).manifest(), Sizes.of(WorkspaceSpec()).manifest()
    for name, ceiling in ceilings.sizes.items():
        if chosen[name] == defaults[name]:
            chosen[name] = min(chosen[name], ceiling, key=amount)
    storage = spec.storage.model_copy(update={"size": chosen.pop("storage")})
    limits = spec.resources.limits.model_copy(update=chosen)
    resources = spec.resources.model_copy(update={"limits": limits})
    return spec.model_copy(update={"storage": storage, "resources": resources})


def _excesses(spec: WorkspaceSpec, name: str, plan: Plan) -> list[str]:
    chosen = Sizes.of(spec).manifest()
    excesses = [
        f"{_FIELDS[size]} is {chosen[size]}, and the plan {name} allows at most {ceiling}."
        for size, ceiling in plan.ceilings.sizes.items()
        if amount(chosen[size]) > amount(ceiling)
    ]
    limits = spec.resources.limits
    excesses += [
        f"resources.limits.{each} is {limits.extended[each]}, and the plan {name} allows at most {ceiling}."
        for each, ceiling in plan.ceilings.too_few(limits).items()
    ]
    if spec.egress.fixed_ip and not plan.fixed_ip:
        excesses.append(f"egress.fixedIP is on, and the plan {name} has no fixed address.")
    return excesses
