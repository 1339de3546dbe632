"""New sandboxes, from a template, a snapshot or another sandbox. The features hold them to every bound."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.control import network
from execbay_api.e2b.control.models import DEFAULT_SECONDS, Fork, Network, NewSandbox
from execbay_api.e2b.control.snapshots import DEFAULT_TEMPLATE, SandboxSnapshots
from execbay_api.e2b.directory import no_sandbox
from execbay_api.e2b.lifetime import Lifetime, require_lasting_files, ttl_of
from execbay_api.e2b.sandbox import Record, Sandbox
from execbay_api.executors.calls import IsOver
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.forks import Forks
from execbay_api.features.workspaces.models import (
    LONGEST_WAIT_SECONDS,
    CreateRequest,
    ForkRequest,
    labels_among,
    seconds_in,
)
from execbay_crds.bounds import Bounds
from execbay_crds.keys import Issuer
from execbay_crds.meta import is_label
from execbay_crds.workspace_template import WorkspaceTemplate

# A start that took no longer is not worth a second write.
_SLACK = timedelta(seconds=2)


@dataclass(frozen=True)
class Making:
    view: WorkspaceView
    creation: Creation
    forks: Forks
    snapshots: SandboxSnapshots
    lifetime: Lifetime

    async def create(
        self, caller: AccountCaller, wish: NewSandbox, idempotency_key: str | None, is_abandoned: IsOver
    ) -> Sandbox:
        template, snapshot = await self._source(caller, wish.template_id)
        rules = wish.network or Network()
        record = Record(
            **_clock(caller, template, wish.timeout),
            template=template.metadata.name if snapshot is None else snapshot,
            metadata=wish.metadata,
            auto_pause=wish.auto_pause,
            auto_resume=bool(wish.auto_resume and wish.auto_resume.enabled),
            retention=wish.paused_retention_seconds,
            is_public=rules.allow_public_traffic,
            host_mask=rules.mask_request_host,
        )
        self._require_possible(caller, template, record)
        sizes = {"cpu": wish.cpu_count, "memory": wish.memory_mb and f"{wish.memory_mb}Mi"}
        choices = {
            "template": template.metadata.name,
            "from_snapshot": snapshot,
            "labels": labels_among(wish.metadata),
            "env": wish.env_vars,
            "ttl": _first_ttl(record, template),
            "resources": {"limits": sizes},
            "allow": network.allow_list(
                rules, wish.allow_internet_access, template.spec.workspace.egress.allow
            ),
        }
        fingerprint = hashlib.sha256(wish.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:32]
        order = self.creation.order(
            caller, CreateRequest.model_validate(choices), idempotency_key, fingerprint
        )
        [made] = await self.creation.carry_out([replace(order, notes=record.notes)], is_abandoned)
        return await self._begun(caller, made.name, record)

    async def fork(
        self, caller: AccountCaller, source: Sandbox, wish: Fork, is_abandoned: IsOver
    ) -> list[Sandbox]:
        template = await self.creation.templates.find(caller, source.workspace.spec.template)
        record = source.record.model_copy(
            update=_clock(caller, template, wish.timeout) | {"is_paused": False}
        )
        request = ForkRequest(count=wish.count, ttl=_first_ttl(record, template))
        forked = await self.forks.fork(caller, source.ref.name, request, None, is_abandoned, record.notes)
        return await asyncio.gather(*(self._begun(caller, each.name, record) for each in forked.workspaces))

    async def meant_by(self, caller: AccountCaller, name: str) -> str:
        """The template or snapshot that `create` takes for this name. One that is gone keeps its name."""
        try:
            template, snapshot = await self._source(caller, name)
        except ApiError as error:
            if error.code not in (Code.TEMPLATE_NOT_FOUND, Code.TEMPLATE_UNUSABLE):
                raise
            return name
        return snapshot or template.metadata.name

    async def _source(self, caller: AccountCaller, name: str) -> tuple[WorkspaceTemplate, str | None]:
        """A template, and the snapshot if the name is one's."""
        templates = self.creation.templates
        if name in (listed := templates.all_of(caller.account)) or name == DEFAULT_TEMPLATE:
            return await templates.find(caller, name if name in listed else None), None
        try:
            snapshot = await self.snapshots.find(caller, name)
        except ApiError as error:
            if error.code != Code.SNAPSHOT_NOT_FOUND:
                raise
            if is_label(name):
                return await templates.find(caller, name), None
            raise ApiError(Code.TEMPLATE_NOT_FOUND, "The account has no such template or snapshot.") from None
        return await templates.find(caller, snapshot.status.template), snapshot.metadata.name

    def _require_possible(self, caller: AccountCaller, template: WorkspaceTemplate, record: Record) -> None:
        if template.spec.workspace.start == "OnApproval":
            message = f"The template {template.metadata.name} wants an owner to approve each start."
            raise ApiError(Code.TEMPLATE_UNUSABLE, f"{message} E2B's protocol can't ask for that.")
        if record.auto_pause:
            require_lasting_files(template.spec.workspace)
        if record.is_public and not caller.account.spec.e2b.public_ports:
            message = "allowPublicTraffic: the Account does not set spec.e2b.publicPorts."
            raise ApiError(Code.FORBIDDEN, message)

    async def _begun(self, caller: AccountCaller, name: str, given: Record) -> Sandbox:
        workspace = self.view.workspace(caller.ref_of(name))
        if workspace is None or (sandbox := Sandbox.of(workspace)) is None:
            raise no_sandbox()
        is_off = abs(datetime.now(UTC) + timedelta(seconds=given.timeout) - given.ends_at) > _SLACK
        # Another record is that of an earlier call with the same Idempotency-Key.
        return await self.lifetime.begin(caller, sandbox) if is_off and sandbox.record == given else sandbox


def _clock(caller: AccountCaller, template: WorkspaceTemplate, timeout: int | None) -> dict[str, object]:
    most, now = seconds_in(template.spec.max_ttl), datetime.now(UTC)
    if most and timeout and timeout > most:
        message = f"timeout: the template {template.metadata.name} allows {most} seconds."
        raise ApiError(Code.OVER_TEMPLATE, message)
    seconds = timeout or min(DEFAULT_SECONDS, most or DEFAULT_SECONDS)
    # It must not end, or pause, while it starts.
    at_first = max(seconds, min(LONGEST_WAIT_SECONDS, most or LONGEST_WAIT_SECONDS))
    return {
        "issuer": Issuer(name=caller.name, identity=caller.principal.identity),
        "started_at": now,
        "ends_at": now + timedelta(seconds=at_first),
        "timeout": seconds,
    }


def _first_ttl(record: Record, template: WorkspaceTemplate) -> int | None:
    now = record.started_at
    return ttl_of(record, now, Bounds(template.spec, now).latest_end) or seconds_in(template.spec.max_ttl)
