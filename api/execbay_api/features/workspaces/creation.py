"""Makes a workspace with the API's own rights, so nothing but the template decides what it may do."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.caches import account_name
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import IsOver
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.features.workspaces import composing, marks
from execbay_api.features.workspaces.arrival import Arrival, is_awaited, is_going, lease
from execbay_api.features.workspaces.book import Place, conflict
from execbay_api.features.workspaces.leftovers import Leftovers, name_taken
from execbay_api.features.workspaces.models import CreatedWorkspace, CreateRequest
from execbay_api.features.workspaces.reservations import Reservations
from execbay_api.features.workspaces.stored import StoredWorkspaces
from execbay_api.features.workspaces.templates import Templates
from execbay_crds.account import Account
from execbay_crds.holding import Holding
from execbay_crds.meta import Metadata
from execbay_crds.plans import Catalogue
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.target import SSHTarget, SSHTargetSpec
from execbay_crds.workspace import CREATOR_ANNOTATION, Workspace, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate
from execbay_executor.system.tasks import in_background
from execbay_kube import managers
from execbay_kube.cache import Cache
from execbay_kube.cluster import KubeError, unless_overtaken

# Each one finds a workspace of the name on its way out.
_ATTEMPTS = 3


@dataclass(frozen=True)
class Order:
    caller: AccountCaller
    request: CreateRequest
    name: str
    retry_id: str | None
    # Tells a retry from another call with the same Idempotency-Key.
    fingerprint: str
    # The snapshot that a fork has taken for itself.
    origin: WorkspaceSnapshot | None = None
    # Annotations of a door's own.
    notes: Mapping[str, str] = field(default_factory=dict)
    call_id: str = field(default_factory=lambda: secrets.token_hex(4))


@dataclass(frozen=True)
class Creation:
    view: WorkspaceView
    writes: Writes
    stored: StoredWorkspaces
    templates: Templates
    reservations: Reservations
    leftovers: Leftovers
    targets: Cache[SSHTarget]
    snapshots: Snapshots
    catalogue: Catalogue
    public_url: str

    async def create(
        self, caller: AccountCaller, request: CreateRequest, idempotency_key: str | None, is_abandoned: IsOver
    ) -> CreatedWorkspace:
        order = self.order(caller, request, idempotency_key, request.fingerprint())
        return (await self.carry_out([order], is_abandoned))[0]

    def order(
        self, caller: AccountCaller, request: CreateRequest, idempotency_key: str | None, fingerprint: str
    ) -> Order:
        retry_id = marks.retry_id(caller.account, idempotency_key) if idempotency_key else None
        earlier = marks.made_by(retry_id, self.view.workspaces_of(caller.account)) if retry_id else None
        name = request.name or marks.generated_name(caller.account, idempotency_key)
        return Order(caller, request, earlier.metadata.name if earlier else name, retry_id, fingerprint)

    def is_repeat(self, order: Order) -> bool:
        """Whether an earlier call has made its workspace."""
        present = self.view.workspaces.get(*order.caller.ref_of(order.name))
        if present is None or is_going(present) or marks.retry_id_of(present) != order.retry_id:
            return False
        if present.metadata.annotations.get(marks.BODY_ANNOTATION) != order.fingerprint:
            raise conflict()
        return True

    async def require_room(self, order: Order, template: WorkspaceTemplate, count: int) -> None:
        """Refuses early what `carry_out` would refuse for that many of them."""
        account = order.caller.account
        spec = self._compose(account, template, order.request)
        draft = Workspace(metadata=Metadata(**order.caller.ref_of(order.name)._asdict()), spec=spec)
        await self.reservations.require_room(account, self._place(order, draft), count)

    async def carry_out(self, orders: Sequence[Order], is_abandoned: IsOver) -> list[CreatedWorkspace]:
        """If one of them fails, all are deleted again."""
        arrivals: list[Arrival] = []
        try:
            # None is cancelled, so that no Workspace is made behind the failure of another.
            begun = await asyncio.gather(*map(self._begin_audited, orders), return_exceptions=True)
            arrivals += [each for each in begun if isinstance(each, Arrival)]
            if refusal := next((each for each in begun if isinstance(each, BaseException)), None):
                raise refusal
            keys = await self._await_all(arrivals, orders[0].request.wait, is_abandoned)
            replies = [
                CreatedWorkspace.of(each.standing(), self.public_url, key=key)
                for each, key in zip(arrivals, keys, strict=True)
            ]
            await asyncio.gather(*(each.hand_over() for each in arrivals))
        except BaseException as cause:
            await asyncio.shield(asyncio.gather(*(in_background(each.give_up(cause)) for each in arrivals)))
            raise
        return replies

    async def _await_all(
        self, arrivals: Sequence[Arrival], seconds: float, is_abandoned: IsOver
    ) -> list[str | None]:
        waiting, all_there = len(arrivals), asyncio.get_running_loop().create_future()

        async def receive(arrival: Arrival) -> str | None:
            nonlocal waiting
            await self._add_targets(arrival.caller, arrival.workspace)
            key = await arrival.wait(seconds, self._starts(arrival.caller, arrival.workspace), is_abandoned)
            if not (waiting := waiting - 1):
                all_there.set_result(None)
            await arrival.hold(all_there)
            return key

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(receive(each)) for each in arrivals]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [each.result() for each in tasks]

    async def _begin_audited(self, order: Order) -> Arrival:
        try:
            return await self._begin(order)
        except ApiError as refusal:
            audit.record_for(order.caller, order.name, "workspace.create", refusal.code)
            raise

    async def _begin(self, order: Order) -> Arrival:
        caller, workspace_ref = order.caller, order.caller.ref_of(order.name)
        for _ in range(_ATTEMPTS):
            # The cache may still hold one that another replica has just deleted.
            is_known = self.view.workspaces.get(*workspace_ref)
            if (present := await self.stored.read(workspace_ref) if is_known else None) is None:
                present, is_new = await self._make(order)
                if present and is_new:
                    return Arrival(self.view, self.stored, caller, present, order.call_id)
            if present and (arrival := await self._take_over(order, present)):
                return arrival
        raise ApiError(
            Code.CLUSTER_UNREACHABLE, f"An earlier {order.name} is still being deleted. Try again."
        )

    async def _make(self, order: Order) -> tuple[Workspace | None, bool]:
        """The Workspace that has the name afterwards, and whether it is this call's."""
        caller, workspace_ref = order.caller, order.caller.ref_of(order.name)
        request, origin = order.request, order.origin
        if request.from_snapshot:
            origin = await self.snapshots.to_start_from(caller, request.from_snapshot)
            request = composing.on_image_of(origin, request)
        its_template = origin.status.template if origin else None
        template = await self.templates.find(caller, request.template or its_template)
        try:
            inherits = bool(order.request.name) and await self.leftovers.require_own(caller, order.name)
        except ApiError:
            # What was found may be that of an earlier attempt, which the cache does not have yet.
            if present := await self.stored.read(workspace_ref):
                return present, False
            raise
        account = caller.current().account
        spec = self._compose(account, template, request)
        if origin:
            spec = composing.starting_from(spec, origin, is_fork=order.origin is not None)
        if inherits:
            # Until it is handed over: a creation that fails must not take earlier files with it.
            storage = spec.storage.model_copy(update={"when_deleted": "Retain"})
            spec = spec.model_copy(update={"storage": storage})
        notes = {**order.notes, CREATOR_ANNOTATION: caller.name}
        if order.retry_id:
            notes |= {
                marks.RETRY_ANNOTATION: order.retry_id,
                marks.BODY_ANNOTATION: order.fingerprint,
            }
        draft = Workspace(metadata=Metadata(**workspace_ref._asdict(), annotations=notes), spec=spec)
        await self.reservations.reserve(account, self._place(order, draft))
        metadata = {**workspace_ref._asdict(), "annotations": notes | lease(order.call_id)}
        try:
            made = await self.stored.create(caller, {"metadata": metadata, "spec": spec.manifest()})
        except ApiError:
            # After any other error the Workspace may exist, so its place stays until it expires.
            self.reservations.release(account, order.name, 0)
            raise
        if made:
            what = {"template": spec.template, "image": spec.image, "labels": spec.labels}
            what |= {"snapshot": origin.metadata.name} if origin else {}
            audit.record_for(caller, order.name, "workspace.create", "ok", **what)
        present = made or await self.stored.read(workspace_ref)
        self.reservations.release(
            account, order.name, int(present.metadata.resource_version) if present else 0
        )
        return present, made is not None

    def _compose(
        self, account: Account, template: WorkspaceTemplate, request: CreateRequest
    ) -> WorkspaceSpec:
        spec = composing.compose(account, template, request, datetime.now(UTC))
        composing.require_plan(self.catalogue, account, template, spec)
        return spec

    def _place(self, order: Order, draft: Workspace) -> Place:
        fitted = self.catalogue.terms_for(draft, order.caller.current().account).workspace
        return Place(
            name=order.name,
            retry_id=order.retry_id,
            storage_bytes=Holding.of(fitted).storage_bytes,
            is_running=self._starts(order.caller, draft),
        )

    async def _take_over(self, order: Order, present: Workspace) -> Arrival | None:
        """None once the name is free again."""
        caller = order.caller
        is_own = present.creator and account_name(present) == caller.account.metadata.name
        if is_own and is_going(present):
            await self._finish_deletion(caller, present)
            return None
        if not (is_own and order.retry_id and marks.retry_id_of(present) == order.retry_id):
            raise name_taken(order.name)
        if present.metadata.annotations.get(marks.BODY_ANNOTATION) != order.fingerprint:
            raise conflict()
        arrival = Arrival(self.view, self.stored, caller, present, order.call_id)
        return arrival if await arrival.renew() else None

    async def _finish_deletion(self, caller: AccountCaller, workspace: Workspace) -> None:
        if workspace.expired(datetime.now(UTC)):
            audit.record_for(caller, workspace.metadata.name, "workspace.delete", "ok", reason="Expired")
        await self.stored.delete(caller, workspace)

    def _starts(self, caller: AccountCaller, workspace: Workspace) -> bool:
        return (
            self.catalogue.terms_for(workspace, caller.account).starts_at_creation
            and not workspace.spec.suspend
        )

    async def _add_targets(self, caller: AccountCaller, workspace: Workspace) -> None:
        template = self.templates.all_of(caller.current().account).get(workspace.spec.template or "")
        if template is None or not is_awaited(workspace):
            return
        workspace_ref, manager = WorkspaceRef.of(workspace), managers.of(caller.name)

        async def add(position: int, spec: SSHTargetSpec) -> None:
            # A retry arrives at the same name, and a predecessor's target does not.
            metadata = workspace.child_metadata(
                f"{workspace_ref.name}.{workspace.metadata.uid[:8]}.{position}"
            )
            try:
                with unless_overtaken():
                    await self.writes.create(workspace_ref, self.targets, metadata, spec, manager)
            except KubeError as error:
                if error.status not in (400, 403, 422):
                    raise
                message = f"Kubernetes refused the template's target {spec.ref}: {error.message}"
                raise ApiError(Code.TEMPLATE_UNUSABLE, message) from None

        specs = [SSHTargetSpec(**dict(each), workspace=workspace_ref.name) for each in template.spec.targets]
        await asyncio.gather(*(add(position, spec) for position, spec in enumerate(specs)))
