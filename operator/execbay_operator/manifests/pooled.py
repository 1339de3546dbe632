"""What a pool is made of: the same pod and claims as a workspace's, under other labels."""

from execbay_crds.meta import Manifest
from execbay_crds.pool import POOL_LABEL, WARM_LABEL, WorkspacePool
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_operator.core.settings import Settings
from execbay_operator.manifests import placement
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL, WORK, claim_for, work_size
from execbay_operator.manifests.common import MANAGED, fingerprint, pod_name_prefix
from execbay_operator.manifests.origin import to_be_filled
from execbay_operator.manifests.pod import Claims, System, pod_for, template_fingerprint
from execbay_operator.manifests.sandbox import has_jails

POLICY_NAME = "execbay.warm"
# Covers all that goes into a warm pod, so that one from before an upgrade is never given out.
MADE_FOR_ANNOTATION = f"{POOL_LABEL}-template"
# In that fingerprint too: pods with the names from before `pod_name_prefix` could share their network rules.
_NAME_ENDING = "warm"


def made_for(pool: WorkspacePool, settings: Settings, origin: WorkspaceSnapshot | None = None) -> str:
    template = pool.spec.template
    images = (settings.image, settings.workspace_image)
    warm_only = settings.workspace_pods.warm_annotations
    return fingerprint(
        template_fingerprint(template, settings),
        template.storage.manifest(),
        images,
        settings.sandbox.manifest(),
        _NAME_ENDING,
        *([warm_only] if warm_only else []),
        *([origin and origin.metadata.uid] if template.from_ else []),
    )


def build_claims(
    pool: WorkspacePool, slot: str, settings: Settings, origin: WorkspaceSnapshot | None = None
) -> list[Manifest]:
    storage = pool.spec.template.storage
    if storage.ephemeral_size:
        return []
    sizes = {FILES: storage.size, WORK: work_size(storage, settings.sandbox.work_size)}
    files, *others = [
        claim_for(_metadata(pool, slot, name, **{VOLUME_LABEL: volume}), sizes[volume], storage)
        for volume, name in _claim_names(pool, slot, settings).items()
    ]
    return [to_be_filled(files, origin, pool.spec.template), *others]


def build_warm_pod(
    pool: WorkspacePool,
    slot: str,
    settings: Settings,
    profile_refused: bool = False,
    origin: WorkspaceSnapshot | None = None,
) -> Manifest:
    name, names = pod_name_prefix(pool.metadata.name, slot) + _NAME_ENDING, _claim_names(pool, slot, settings)
    metadata = {
        **_metadata(pool, slot, name),
        "annotations": {MADE_FOR_ANNOTATION: made_for(pool, settings, origin)},
    }
    size = pool.spec.template.storage.ephemeral_size
    claims = Claims(None, None, size) if size else Claims(names[FILES], names.get(WORK))
    system = System(origin.status.image if origin else None, bool(pool.spec.template.storage.keep_system))
    pod = pod_for(metadata, pool.spec.template, claims, settings, profile_refused, system)
    if size:
        pod = to_be_filled(pod, origin, pool.spec.template)
    notes = placement.while_warm(pod["metadata"]["annotations"], settings.workspace_pods)
    return {**pod, "metadata": {**pod["metadata"], "annotations": notes}}


def build_warm_policy(namespace: str) -> Manifest:
    """Policies add up, so the workspace's own opens what it should, and a handover leaves no gap."""
    selector = {"matchLabels": MANAGED, "matchExpressions": [{"key": WARM_LABEL, "operator": "Exists"}]}
    return {
        "metadata": {"namespace": namespace, "name": POLICY_NAME, "labels": MANAGED},
        "spec": {"podSelector": selector, "policyTypes": ["Ingress", "Egress"]},
    }


def _claim_names(pool: WorkspacePool, slot: str, settings: Settings) -> dict[str, str]:
    volumes = [FILES, WORK] if has_jails(pool.spec.template, settings.sandbox) else [FILES]
    return {volume: pod_name_prefix(pool.metadata.name, slot) + volume for volume in volumes}


def _metadata(pool: WorkspacePool, slot: str, name: str, **labels: str) -> Manifest:
    return {
        "namespace": pool.metadata.namespace,
        "name": name,
        "labels": {**MANAGED, POOL_LABEL: pool.metadata.name, WARM_LABEL: slot, **labels},
        "ownerReferences": [pool.as_owner()],
    }
