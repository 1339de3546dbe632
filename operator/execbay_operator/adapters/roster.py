"""The accounts and their members. One leader admits, and never pauses between count and grant."""

import asyncio
import math
from dataclasses import replace
from datetime import UTC, datetime

from cachetools import TTLCache

from execbay_crds.account import Account
from execbay_crds.holding import Share, too_many_running
from execbay_crds.meta import Manifest
from execbay_crds.plans import Refusal, Terms
from execbay_crds.workspace import Workspace
from execbay_crds.workspace_template import WorkspaceTemplate, templates_of
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS, Key
from execbay_operator.decisions import admission, permission
from execbay_operator.model.listed import Listed
from execbay_operator.model.observed import Membership, Observed

_CATCH_UP_SECONDS = 5
_LOOK_SECONDS = 0.01


class Roster:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._settings = settings
        namespaces = settings.namespaces
        self.accounts = Cache(cluster, kinds.ACCOUNT, namespaces, Account.model_validate)
        self.templates = Cache(cluster, kinds.TEMPLATE, namespaces, WorkspaceTemplate.model_validate)
        self.workspaces = Cache(
            cluster,
            kinds.WORKSPACE,
            namespaces,
            Listed.read,
            group_by=lambda each: each.holding.account or "",
        )
        self.workspaces.on_transition(self._follow)
        # By account and then by UID: what has been given that no status shows yet, and who may run.
        self._promised: dict[Key, dict[str, Share]] = {}
        self._places: dict[Key, set[str]] = {}
        self._deleted: TTLCache[Key, bool] = TTLCache(math.inf, RESYNC_SECONDS)

    def take_over(self) -> None:
        """The places that the last leader gave."""
        for each in self.workspaces.values():
            if each.holding.account and each.holding.is_on:
                self._places.setdefault(_account_of(each), set()).add(each.holding.uid)

    def members(self, namespace: str, account: str) -> list[Listed]:
        """With those that it has not admitted."""
        return self.workspaces.grouped(namespace, account)

    def is_new(self, workspace: Key) -> bool:
        """Another watch may have told of it before this one has."""
        listed = self.workspaces.get(*workspace)
        return listed.is_new if listed else workspace not in self._deleted

    def is_starting(self, workspace: Key) -> bool:
        listed = self.workspaces.get(*workspace)
        return listed is not None and listed.holding.is_on and listed.holding.running_since is None

    def accounts_listing(self, namespace: str, template: str) -> list[Account]:
        nearby = (each for each in self.accounts.values() if each.metadata.namespace == namespace)
        return [each for each in nearby if template in each.spec.templates]

    async def admit(self, workspace: Workspace, manifest: Manifest) -> tuple[Terms, Membership]:
        namespace, name = workspace.metadata.namespace, workspace.spec.account
        if name:
            await self._catch_up(manifest)
        account = self.accounts.get(namespace, name) if name else None
        terms = permission.terms_for(workspace, self._settings, account)
        is_required = namespace in self._settings.accounts_required_in
        accepted = (workspace.status.accepted or {}) if is_required else None
        refusal = admission.lack_of_account(workspace, account, is_required)
        if account and is_required:
            accepted, refusal = admission.hold_to_template(
                workspace, templates_of(account, self.templates.get)
            )
        is_member = name is not None and workspace.status.account == name
        if refusal:
            terms = terms.barred(refusal)
        elif account and (not is_member or admission.has_grown(terms)):
            if (lack := self._promise(terms, account, is_member)) is None:
                is_member = True
            else:
                terms = replace(terms, refusal=terms.refusal or lack) if is_member else terms.barred(lack)
        return terms, Membership(account, name if is_member else None, accepted)

    def seat(self, seen: Observed) -> Observed:
        """Takes or frees its place among those that run. One that has its pod is never turned away."""
        account, uid = seen.membership.account, seen.workspace.metadata.uid
        if account is None:
            return seen
        key = (account.metadata.namespace, account.metadata.name)
        if not seen.wanted:
            self._places.get(key, set()).discard(uid)
            return seen
        places = self._places.setdefault(key, set())
        if uid not in places and seen.pod is None and too_many_running(account, len(places)):
            return replace(seen, lacks_place=True)
        # If it was deleted during the pass, nothing would free its place.
        if self._is_listed(seen.workspace):
            places.add(uid)
        return seen

    async def _catch_up(self, manifest: Manifest) -> None:
        """The cache then also knows of every deletion that came before this version."""
        metadata = manifest["metadata"]
        namespace, version = metadata["namespace"], int(metadata["resourceVersion"])
        async with asyncio.timeout(_CATCH_UP_SECONDS):
            while not self.workspaces.has_passed(namespace, version):  # noqa: ASYNC110
                await asyncio.sleep(_LOOK_SECONDS)

    def _is_listed(self, workspace: Workspace) -> bool:
        listed = self.workspaces.get(workspace.metadata.namespace, workspace.metadata.name)
        its = (workspace.metadata.uid, workspace.spec.account)
        return listed is not None and (listed.holding.uid, listed.holding.account) == its

    def _promise(self, terms: Terms, account: Account, is_member: bool) -> Refusal | None:
        key, uid = (account.metadata.namespace, account.metadata.name), terms.workspace.metadata.uid
        now, share = datetime.now(UTC), admission.share_of(terms)
        promised = self._promised.get(key, {})
        if promised.get(uid) == share:
            return None
        others = [
            promised.get(each.holding.uid, each.share)
            for each in self.members(*key)
            if (each.is_admitted or each.holding.uid in promised)
            and each.holding.uid != uid
            and not each.is_over(now)
        ]
        refusal = admission.over_limit(terms, account, others, is_member)
        if refusal is None and self._is_listed(terms.workspace):
            self._promised.setdefault(key, {})[uid] = share
        return refusal

    def _follow(self, before: Listed | None, after: Listed | None) -> None:
        if before and not after:
            self._deleted[before.key] = True
        if before is None or before.holding.account is None:
            return
        key, uid = _account_of(before), before.holding.uid
        promised, places = self._promised.get(key, {}), self._places.get(key, set())
        if after is None or (after.holding.uid, _account_of(after)) != (uid, key):
            promised.pop(uid, None)
            places.discard(uid)
        elif (
            after.is_admitted
            and uid in promised
            and after.holding.storage_bytes >= promised[uid].storage_bytes
        ):
            del promised[uid]
        if not promised:
            self._promised.pop(key, None)
        if not places:
            self._places.pop(key, None)


def _account_of(listed: Listed) -> Key:
    return listed.holding.namespace, listed.holding.account or ""
