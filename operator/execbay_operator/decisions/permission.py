"""What a Workspace or a pool asks for that the chart's values don't give it. Pure."""

from collections.abc import Iterable
from dataclasses import replace

from execbay_crds import upstream
from execbay_crds.account import Account
from execbay_crds.plans import Refusal, Terms
from execbay_crds.reasons import Reason
from execbay_crds.template import PodTemplate
from execbay_crds.workspace import Workspace
from execbay_operator.core import certificates
from execbay_operator.core.settings import Settings
from execbay_operator.manifests import placement

_NAMED_AT_MOST = 5


def terms_for(workspace: Workspace, settings: Settings, account: Account | None = None) -> Terms:
    terms, spec = settings.catalogue.terms_for(workspace, account), workspace.spec
    flaw = certificates.flaw_of(spec.ca_bundle) if spec.ca_bundle else None
    refusal = _refusal(
        [
            *placement.objections(spec, settings.workspace_pods),
            upstream.refusal(spec.egress, settings.upstream_proxies),
            flaw and f"caBundle {flaw}.",
        ]
    )
    return replace(terms, refusal=terms.refusal or refusal)


def refusal_of(template: PodTemplate, settings: Settings) -> Refusal | None:
    return _refusal(placement.objections(template, settings.workspace_pods))


def _refusal(objections: Iterable[str | None]) -> Refusal | None:
    message = " ".join([each for each in objections if each][:_NAMED_AT_MOST])
    return Refusal(Reason.SETTING_REFUSED, message) if message else None
