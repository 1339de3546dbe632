"""What a Workspace or a pool asks for that the chart's values don't give it. Pure."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from execbay_crds import upstream
from execbay_crds.account import Account
from execbay_crds.plans import Refusal, Terms
from execbay_crds.pool import PoolStorage, WorkspacePool
from execbay_crds.reasons import Reason
from execbay_crds.template import PodTemplate
from execbay_crds.workspace import Storage, Workspace
from execbay_kube import certificates
from execbay_operator.core.settings import Settings
from execbay_operator.manifests import placement

_NAMED_AT_MOST = 5


def terms_for(workspace: Workspace, settings: Settings, account: Account | None = None) -> Terms:
    terms, spec = settings.catalogue.terms_for(workspace, account), workspace.spec
    flaw = certificates.flaw_of(spec.ca_bundle) if spec.ca_bundle else None
    refusal = _refusal(
        [
            *_objections(spec, spec.storage, settings),
            upstream.refusal(spec.egress, settings.upstream_proxies),
            flaw and f"caBundle {flaw}.",
        ]
    )
    return replace(terms, refusal=terms.refusal or refusal)


def refusal_of(pool: WorkspacePool, settings: Settings) -> Refusal | None:
    """A pool has no plan, but must not hold devices that none of its namespace's workspaces may have."""
    template, namespace = pool.spec.template, pool.metadata.namespace
    limits = template.resources.limits
    if limits.extended and all(
        plan.ceilings.too_few(limits) for plan in settings.catalogue.offered_in(namespace)
    ):
        asked = ", ".join(f"{count} of {name}" for name, count in limits.extended.items())
        return Refusal(Reason.OVER_PLAN, f"No plan in {namespace} has ceilings that allow {asked}.")
    return _refusal(_objections(template, template.storage, settings))


def _objections(template: PodTemplate, storage: Storage | PoolStorage, settings: Settings) -> Iterator[str]:
    yield from placement.objections(template, settings.workspace_pods)
    yield from (f"In resources.limits, {flaw}." for flaw in template.resources.limits.flaws)
    if storage.keep_system and storage.ephemeral_size:
        yield "storage.keepSystem needs a volume, and storage.kind is Ephemeral."


def _refusal(objections: Iterable[str | None]) -> Refusal | None:
    message = " ".join([each for each in objections if each][:_NAMED_AT_MOST])
    return Refusal(Reason.SETTING_REFUSED, message) if message else None
