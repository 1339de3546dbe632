"""kopf's part: it watches what says how a workspace should be, and every event only wakes the reconciler."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import kopf

from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL
from execbay_kube import kinds, managers
from execbay_kube.backoff import Pauses
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import HURRY_SECONDS, Key, WorkQueue
from execbay_operator.manifests.egress.routes import NAMESPACE_LABEL, provider_of

_BY_NAME = (kinds.WORKSPACE, kinds.EXECUTOR)


def build_registry(
    queues: Sequence[WorkQueue], wake_account: Callable[[Key], None], settings: Settings
) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    def wake(namespace: str, workspace: str) -> None:
        for queue in queues:
            queue.wake((namespace, workspace))

    async def wake_by_name(body: kopf.Body, **_: Any) -> None:
        key = body["metadata"]["namespace"], body["metadata"]["name"]
        if managers.written_for_someone(body, since=datetime.now(UTC) - timedelta(seconds=HURRY_SECONDS)):
            for queue in queues:
                queue.hurry(key)
        wake(*key)

    async def wake_by_route(body: kopf.Body, **_: Any) -> None:
        labels = body.metadata.labels
        if (namespace := labels.get(NAMESPACE_LABEL)) and namespace in (settings.namespaces or [namespace]):
            if name := labels.get(WORKSPACE_LABEL):
                wake(namespace, name)
            elif name := labels.get(ACCOUNT_LABEL):
                wake_account((namespace, name))

    async def queue_moves(**_: Any) -> bool:
        if any(queue.stuck for queue in queues):
            raise kopf.PermanentError("A pass has not ended for minutes.")
        return True

    for kind in _BY_NAME:
        kopf.on.event(kind.api_version, kind.plural, registry=registry)(wake_by_name)
    if provider := provider_of(settings):
        kopf.on.event(provider.kind.api_version, provider.kind.plural, registry=registry)(wake_by_route)
    kopf.on.probe(id="queue", registry=registry)(queue_moves)
    kopf.on.login(registry=registry)(kopf.login_with_service_account)
    return registry


def build_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    # Both would need rights that the operator has no other use for.
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    # Otherwise a start holds every object in memory at once.
    settings.watching.chunk_size = 100
    settings.queueing.idle_timeout = 0.1
    settings.queueing.error_delays = [1, 2, 5]
    # kopf would otherwise end the operator over one namespace that was deleted, or a minute's outage.
    settings.networking.error_backoffs = Pauses()
    return settings
