"""From a template and a caller's choices to a Workspace's spec, which is then held against both. Pure."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.workspaces.models import (
    Choices,
    CreateRequest,
    ForkRequest,
    ResourceWishes,
    UpdateRequest,
    seconds_in,
)
from execbay_crds.account import Account
from execbay_crds.bounds import Bounds
from execbay_crds.duration import written
from execbay_crds.meta import Manifest, Metadata, rfc3339
from execbay_crds.plans import Catalogue, Terms
from execbay_crds.quantity import amount
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.system import Origin
from execbay_crds.template import Limits, Resources
from execbay_crds.workspace import LABELS, Variable, Workspace, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate

_REFERENCE = re.compile("vault(-agent)?://", re.IGNORECASE)
_VARIABLES = 100
# A caller knows these fields of a spec by other names.
_FIELDS = {"expiresAt": "ttl", "idleTimeout": "idle_timeout", "egress.allow": "allow"}


def compose(account: Account, template: WorkspaceTemplate, choices: Choices, now: datetime) -> WorkspaceSpec:
    given, now = template.spec.workspace, now.replace(microsecond=0)
    bounds = Bounds(template.spec, now)
    allow = given.egress.allow if choices.allow is None else choices.allow
    spec = WorkspaceSpec(**vars(given)).model_copy(
        update={
            "account": account.metadata.name,
            "template": template.metadata.name,
            "labels": choices.labels or None,
            "start": given.start or "OnDemand",
            "storage": given.storage.model_copy(update={"when_deleted": "Delete"}),
            "expires_at": now + timedelta(seconds=choices.ttl) if choices.ttl else bounds.latest_end,
            "idle_timeout": written(choices.idle_timeout) if choices.idle_timeout else given.idle_timeout,
            "image": choices.image or given.image,
            "resources": _resources(given.resources, choices.resources),
            "egress": given.egress.model_copy(update={"allow": allow}),
            "env": _env(given.env, choices.env),
        }
    )
    _refuse(template, bounds.excesses(spec).values())
    return spec


def starting_from(spec: WorkspaceSpec, snapshot: WorkspaceSnapshot, is_fork: bool) -> WorkspaceSpec:
    """No pool has a fork's snapshot, and naming one would put the filling off until the first start."""
    origin = Origin(snapshot=snapshot.metadata.name)
    return spec.model_copy(update={"from_": origin, "pool": None if is_fork else spec.pool})


def on_image_of(snapshot: WorkspaceSnapshot, request: CreateRequest) -> CreateRequest:
    """A snapshot brings its image along, which the template must therefore allow."""
    image = snapshot.status.workspace_image
    if request.image not in (None, image):
        message = f"image: the snapshot was made on {image or 'another'}, and can start only there."
        raise ApiError(Code.INVALID_REQUEST, message)
    return request.model_copy(update={"image": image})


def copy_of(source: Workspace, template: WorkspaceTemplate, wish: ForkRequest) -> CreateRequest:
    """The choices that make its like. They are held against the template as any caller's are."""
    spec, born = source.spec, source.metadata.creation_timestamp
    if len(labels := (spec.labels or {}) | wish.labels) > LABELS:
        raise ApiError(Code.INVALID_REQUEST, f"labels: with the source's, a fork may have {LABELS}.")
    life = max(1, int((spec.expires_at - born).total_seconds())) if spec.expires_at and born else None
    given = template.spec.workspace.env or []
    return CreateRequest.model_construct(
        template=template.metadata.name,
        labels=labels,
        env={each.name: each.value for each in spec.env or [] if each not in given},
        ttl=wish.ttl or (life and min(life, seconds_in(template.spec.max_ttl) or life)),
        idle_timeout=seconds_in(spec.idle_timeout),
        image=spec.image,
        resources=ResourceWishes.model_validate(spec.resources.manifest()),
        allow=spec.egress.allow,
        wait=wish.wait,
    )


def terms_of(catalogue: Catalogue, account: Account, spec: WorkspaceSpec) -> Terms:
    metadata = Metadata(name="", namespace=account.metadata.namespace)
    return catalogue.terms_for(Workspace(metadata=metadata, spec=spec), account)


def require_plan(
    catalogue: Catalogue, account: Account, template: WorkspaceTemplate, spec: WorkspaceSpec
) -> None:
    if (refusal := terms_of(catalogue, account, spec).refusal) is None:
        return
    if terms_of(catalogue, account, WorkspaceSpec(**vars(template.spec.workspace))).refusal:
        message = f"The template {template.metadata.name} does not fit the plan. {refusal.message}"
        raise ApiError(Code.TEMPLATE_UNUSABLE, message)
    raise ApiError(Code.OVER_TEMPLATE, refusal.message)


def bounded_changes(
    workspace: Workspace, template: WorkspaceTemplate, wish: UpdateRequest, now: datetime
) -> Manifest:
    """A merge patch for `ttl` and `allow`. Nothing else is judged, since the template may have changed."""
    given = WorkspaceSpec(**vars(template.spec.workspace))
    bounds = Bounds(template.spec, workspace.metadata.creation_timestamp or now)
    end = now.replace(microsecond=0) + timedelta(seconds=wish.ttl) if wish.ttl else bounds.latest_end
    allow = given.egress.allow if wish.allow is None else wish.allow
    egress = given.egress.model_copy(update={"allow": allow})
    excesses = bounds.excesses(given.model_copy(update={"expires_at": end, "egress": egress}))
    _refuse(template, excesses.values())
    changes: Manifest = {}
    if "ttl" in wish.model_fields_set:
        if end and end <= now:
            _refuse(template, [f"maxTTL is now {template.spec.max_ttl}, and the workspace is older."])
        changes["expiresAt"] = end and rfc3339(end)
    if "allow" in wish.model_fields_set:
        changes["egress"] = {"allow": allow}
    return changes


def label_changes(workspace: Workspace, wish: UpdateRequest) -> Manifest:
    merged = {**(workspace.spec.labels or {}), **wish.labels}
    if sum(value is not None for value in merged.values()) > LABELS:
        raise ApiError(Code.INVALID_REQUEST, f"labels: a workspace may have {LABELS}.")
    return {"labels": wish.labels} if wish.labels else {}


def _refuse(template: WorkspaceTemplate, excesses: Iterable[str]) -> None:
    parts = (each.partition(" ") for each in excesses)
    if text := " ".join(f"{_FIELDS.get(field, field)} {flaw}" for field, _, flaw in parts):
        raise ApiError(
            Code.OVER_TEMPLATE, f"The template {template.metadata.name} does not allow that: {text}"
        )


def _resources(given: Resources, wishes: ResourceWishes) -> Resources:
    chosen = wishes.limits.model_dump(exclude_none=True)
    requests = given.requests.model_copy(update=wishes.requests.model_dump(exclude_none=True))
    lowered = {name: min(request, chosen[name], key=amount) for name, request in requests if name in chosen}
    return Resources(
        limits=Limits.model_validate(dict(given.limits) | chosen),
        requests=requests.model_copy(update=lowered),
    )


def _env(given: list[Variable] | None, chosen: dict[str, str]) -> list[Variable] | None:
    if any(_REFERENCE.search(value) for value in chosen.values()):
        message = "env can't hold a vault reference. Secrets go only to the jail, and only from the template."
        raise ApiError(Code.INVALID_REFERENCE, message)
    merged = {each.name: each.value for each in given or []} | chosen
    if len(merged) > _VARIABLES:
        raise ApiError(
            Code.INVALID_REQUEST, f"env: with the template's, there may be {_VARIABLES} variables."
        )
    return [Variable(name=name, value=value) for name, value in merged.items()] if chosen else given
