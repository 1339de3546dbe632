import string
from collections.abc import Collection
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from execbay_crds.meta import (
    ACCOUNT_LABEL,
    Column,
    Label,
    Manifest,
    Model,
    ObjectName,
    Resource,
    Status,
    condition_column,
    keyed_by,
    named_as_a_label,
    rules,
)
from execbay_crds.quantity import Quantity, at_least
from execbay_crds.workspace import BudgetStatus, Digest, KeyStatus

Count = Annotated[int, Field(ge=0, le=5000)]
MemberRole = Literal["Owner", "Viewer"]

# `str.lower` would also turn look-alikes, such as the Kelvin sign, into ASCII letters.
_SMALL = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class AccountLimits(Model):
    workspaces: Count = 100
    """How many workspaces it may have, running or not."""
    running: Count | None = None
    """How many of them may run at once; by default, all."""
    storage: Annotated[Quantity, Field(json_schema_extra=rules(at_least("0")))] | None = None
    """The sum of their `storage.size`; by default, any. The jails' /work volumes are not counted."""
    snapshots: Count = 100
    """How many snapshots it may have."""


class AccountKey(Model):
    name: Label
    """The key's name, unique in the account."""
    sha256: Digest | None = None
    """The SHA-256 of a key of your own, `xa_<namespace>_<account>_<random>`. Without it, one is minted."""
    expires_at: AwareDatetime | None = None
    """When the key stops working."""

    def expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


class Member(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(("has(self.group) != has(self.email)", "set group or email, and not both"))
    )

    group: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """A group of the identity provider."""
    email: Annotated[str, Field(max_length=254, pattern=r"^[^@\s]+@[^@\s]+$")] | None = None
    """One person's address, which the identity provider must have verified."""
    role: MemberRole
    """An Owner is the owner of each of the account's workspaces. A Viewer changes nothing."""


class E2B(Model):
    public_ports: bool = False
    """Whether the address from `get_host(port)` is enough to visit a sandbox's server, with no token."""


class AccountSpec(Model):
    plan: Label | None = None
    """A plan from the chart's values; by default, the namespace's. All workspaces share its budget."""
    limits: AccountLimits = AccountLimits()
    """Lowering one takes nothing away that exists."""
    templates: Annotated[
        list[Label], Field(max_length=64, json_schema_extra={"x-kubernetes-list-type": "set"})
    ] = []
    """WorkspaceTemplates in the same namespace. The first is the default; without any, a built-in one."""
    keys: Annotated[list[AccountKey], Field(max_length=64, json_schema_extra=keyed_by("name"))] = [
        AccountKey(name="app")
    ]
    """The API keys. Removing one revokes it."""
    members: Annotated[list[Member], Field(max_length=256)] = []
    """The people who may sign in to its console. Removing one takes effect at once."""
    passwords_secret: ObjectName | None = None
    """A Secret as `execbay password --account --manifest` prints. By default, <name>.account.passwords."""
    e2b: Annotated[E2B, Field(alias="e2b")] = E2B()
    """For the sandboxes that E2B's SDKs make."""


class Used(Model):
    workspaces: int = 0
    """How many it has."""
    running: int = 0
    """How many of them are starting or running."""
    storage: Quantity = "0"
    """The sum of their `storage.size`."""
    snapshots: int = 0
    """How many snapshots it has, but for failed and expired ones."""


class AccountStatus(Status):
    plan: str | None = None
    """The plan in force."""
    used: Used | None = None
    """What is used of `spec.limits`."""
    time_left: str | None = None
    """How long its workspaces may still run. While one does this is rounded down, to the minute at most."""
    budget: BudgetStatus | None = None
    """Absent where the plan has none."""
    stop_at: AwareDatetime | None = None
    """While a workspace runs: when the budget stops them all."""
    outgoing_ip: Annotated[str | None, Field(alias="outgoingIP")] = None
    """Its fixed address, once a workspace has asked for one."""
    keys: list[KeyStatus] = []
    """The keys, in the order of the spec."""


class Account(Resource):
    """A team or an application, which makes workspaces with one key, inside these limits."""

    model_config = ConfigDict(json_schema_extra=named_as_a_label("Account"))

    plural: ClassVar = "accounts"
    short_names: ClassVar = ["acct"]
    columns: ClassVar = [
        Column("Plan", ".status.plan"),
        Column("Workspaces", ".status.used.workspaces", "integer"),
        Column("Limit", ".spec.limits.workspaces", "integer"),
        Column("Running", ".status.used.running", "integer"),
        Column("Storage", ".status.used.storage"),
        Column("Time left", ".status.timeLeft"),
        condition_column("Ready"),
        condition_column("Ready", "reason", "Reason"),
        Column("Outgoing IP", ".status.outgoingIP", wide=True),
    ]

    spec: AccountSpec = AccountSpec()
    """What the account may do. Every field is optional."""
    status: AccountStatus = AccountStatus()
    """What the operator last saw."""

    def holder(self, key: AccountKey) -> str:
        return f"account:{self.metadata.name}/{key.name}"

    def member(self, email: str | None, groups: Collection[str]) -> Member | None:
        """The entry that gives a person their strongest role. Their address goes before a group."""
        fitting = [
            each
            for each in self.spec.members
            if (each.group in groups if each.email is None else email and fold(each.email) == fold(email))
        ]
        return min(fitting, key=lambda each: (each.role != "Owner", each.group or ""), default=None)


def fold(email: str) -> str:
    return email.translate(_SMALL)


def kept_for(namespace: str, account: str, what: str, **labels: str) -> Manifest:
    """The metadata of an object that outlives the Account. Its name has more dots than any workspace's."""
    return {
        "namespace": namespace,
        "name": f"{account}.account.{what}",
        "labels": {"app.kubernetes.io/managed-by": "execbay", ACCOUNT_LABEL: account, **labels},
    }
