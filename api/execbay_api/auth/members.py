"""From a session to a person, and to their role in each account. Roles are judged anew at every request."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from execbay_api.auth.identified import Identified
from execbay_api.auth.password_checks import Lock, PasswordChecks
from execbay_api.auth.principal import Principal, Reach, unauthorized
from execbay_api.auth.sessions import Browser, Sessions, ended, id_of, new_expiry
from execbay_api.cluster.caches import account_name
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds import passwords
from execbay_crds.account import Account, MemberRole
from execbay_crds.console_session import Claims, ConsoleSessionSpec, ProvenPassword
from execbay_crds.meta import is_label
from execbay_crds.passwords import Hash
from execbay_kube import logs
from execbay_kube.credentials import OWNERS_PERMISSIONS


class Membership(NamedTuple):
    account: Account
    role: MemberRole
    # Owns what the person makes in the account. It outlasts a session, but not what makes them a member.
    identity: str

    @property
    def ref(self) -> AccountRef:
        return AccountRef.of(self.account)


@dataclass(frozen=True)
class Person:
    """Whoever has signed in to the fleet console."""

    session: str
    record: ConsoleSessionSpec
    find_memberships: Callable[[], list[Membership]]
    # The person as of now. It raises once the session has ended.
    current: Callable[[], "Person"]

    @property
    def name(self) -> str:
        return self.record.who

    @property
    def label(self) -> str:
        name = self.name.partition(":")[2]
        return f"Owner of {name}" if self.record.password else name

    @property
    def expires_at(self) -> datetime:
        return self.record.expires_at

    @cached_property
    def memberships(self) -> list[Membership]:
        return self.find_memberships()


class Members:
    def __init__(
        self, view: WorkspaceView, reads: LiveReads, sessions: Sessions, checks: PasswordChecks, issuer: str
    ) -> None:
        self._view = view
        self._reads = reads
        self._sessions = sessions
        self._checks = checks
        self._issuer = issuer

    async def prove_password(self, account_ref: AccountRef, password: str, client: str) -> ProvenPassword:
        """One refusal for every cause, so that it tells nothing of which accounts exist."""

        def look_up() -> Hash | None:
            account = self._view.account(account_ref)
            return self._view.account_credentials(account).password_hash if account else None

        async def catch_up() -> None:
            await self._reads.confirm_miss(account_ref, self._view.accounts)
            if account := self._view.account(account_ref):
                name = passwords.secret_name(account)
                await self._reads.confirm_miss(account_ref, self._view.password_secrets, name=name)

        lock = Lock(account_ref, passwords.account_holder(account_ref.name))
        proven = await self._checks.prove(lock, password, client, look_up, catch_up)
        if proven is None or (account := self._view.account(account_ref)) is None:
            raise unauthorized("That password and that account do not go together.")
        return self.proof_of(account, proven)

    def admit(self, person: Identified) -> Claims:
        """Only a member gets a session, so that nobody else can fill their number."""
        accounts = self.accounts()
        claims = person.claims(
            {each.group for account in accounts for each in account.spec.members if each.group}
        )
        if any(account.member(claims.email, claims.groups) for account in accounts):
            return claims
        logs.audit("session.begin", person.name, "", Code.FORBIDDEN)
        groups = ", ".join(claims.groups[:10]) or "none were sent"
        message = (
            f"You signed in as {person.email or person.subject[:80]}, and are a member of no account. Ask "
            f"whoever runs execbay to add {'your address or ' if claims.email else ''}one of your groups "
            f"({groups})."
        )
        if person.email and not person.is_verified:
            message += " Your address does not count, since the provider has not verified it."
        raise ApiError(Code.FORBIDDEN, message)

    def proof_of(self, account: Account, proven: Hash) -> ProvenPassword:
        identity = self._view.account_credentials(account).password_identity(proven)
        namespace, name = AccountRef.of(account)
        return ProvenPassword(namespace=namespace, account=name, identity=identity)

    async def issue(self, who: str, proof: Claims | ProvenPassword, browser: Browser) -> str:
        """Returns the new session's cookie."""
        cookie = f"{new_expiry()}.{secrets.token_hex(32)}"
        await self._sessions.open(cookie, who, proof, browser)
        return cookie

    async def sign_out(self, person: Person) -> None:
        await self._sessions.end(person.session)

    async def authenticate(self, cookie: str) -> Person:
        await self._sessions.catch_up(cookie)
        return self.person(id_of(cookie))

    def person(self, session_id: str) -> Person:
        record = self._sessions.require(session_id).spec
        if not (record.claims.issuer == self._issuer if record.claims else self.memberships(record)):
            raise ended()
        return Person(session_id, record, lambda: self.memberships(record), lambda: self.person(session_id))

    def principal(self, person: Person, account_ref: AccountRef) -> Principal:
        account = self._view.account(account_ref)
        if account is None or (membership := self.membership(person.record, account)) is None:
            raise ApiError(Code.NOT_FOUND, "You are not a member of this account, or there is none.")
        return Principal(
            person.name,
            membership.identity,
            None,
            reach_of(account_ref, membership.role),
            lambda: self.principal(person.current(), account_ref),
            takes_grants=False,
            account=account_ref,
            role=membership.role,
            session=person.session,
        )

    async def account_with(self, person: Person, workspace_ref: WorkspaceRef) -> AccountRef | None:
        """That one of the person's accounts which has the workspace, though it was only just made."""
        own = [each.ref for each in person.memberships if each.ref.namespace == workspace_ref.namespace]
        if own and is_label(workspace_ref.name) and self._view.workspace(workspace_ref) is None:
            await self._reads.confirm_miss(workspace_ref, self._view.workspaces)
        workspace = self._view.workspace(workspace_ref)
        return next((each for each in own if workspace and each.name == account_name(workspace)), None)

    def memberships(self, record: ConsoleSessionSpec) -> list[Membership]:
        """In the order of the accounts' names."""
        if record.password:
            account = self._view.account(AccountRef(record.password.namespace, record.password.account or ""))
            accounts = [account] if account else []
        else:
            accounts = self.accounts()
        return [found for account in accounts if (found := self.membership(record, account))]

    def membership(self, record: ConsoleSessionSpec, account: Account) -> Membership | None:
        credentials = self._view.account_credentials(account)
        if record.password:
            stored = credentials.password_hash
            if stored and record.password == self.proof_of(account, stored):
                return Membership(account, "Owner", record.password.identity)
        claims = record.claims
        if (
            claims
            and claims.issuer == self._issuer
            and (member := account.member(claims.email, claims.groups))
        ):
            return Membership(account, member.role, credentials.member_identity(record.who, member))
        return None

    def accounts(self) -> list[Account]:
        """Every account that is served."""
        refs = sorted(map(AccountRef.of, self._view.accounts.values()), key=lambda each: each[::-1])
        return [account for ref in refs if (account := self._view.account(ref))]


def reach_of(account_ref: AccountRef, role: MemberRole) -> Reach:
    permissions = OWNERS_PERMISSIONS if role == "Owner" else []
    return lambda workspace: (
        permissions if (workspace.metadata.namespace, account_name(workspace)) == account_ref else None
    )
