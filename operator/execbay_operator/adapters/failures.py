"""Puts the cause of a failed pass into the status of what it was about."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import ValidationError

from execbay_crds.meta import Manifest, Metadata, Model, Status
from execbay_crds.reasons import Reason
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken
from execbay_kube.kinds import Kind
from execbay_operator.core.conditions import conditions, failure_message

Item = TypeVar("Item", bound=Model)


class _Subject(Model):
    """What can be read of any resource, whatever its spec holds."""

    metadata: Metadata
    status: Status = Status()


@contextlib.asynccontextmanager
async def reported(cluster: Cluster, kind: Kind, subjects: Iterable[Model | Manifest]) -> AsyncIterator[None]:
    """Only `Ready` changes: the rest of a status, `observedGeneration` too, is from the last whole pass."""
    try:
        yield
    except Exception as error:
        # After a conflict another pass follows at once.
        if not (isinstance(error, KubeError) and error.status in (404, 409)):
            with contextlib.suppress(KubeError):
                for subject in subjects:
                    await _report(cluster, kind, subject, error)
        raise


async def settle_each(
    cluster: Cluster, kind: Kind, items: Sequence[Item], settle: Callable[[Item], Awaitable[None]]
) -> None:
    """One that fails holds up no other. Its error is raised at the end, so that the pass is repeated."""
    failure = None
    for item in items:
        try:
            async with reported(cluster, kind, [item]):
                with unless_overtaken():
                    await settle(item)
        except Exception as error:
            if isinstance(error, KubeError) and error.status == 0:
                raise
            failure = error
    if failure:
        raise failure


async def report_invalid(
    cluster: Cluster, kind: Kind, manifest: Manifest, error: ValidationError, *also_false: str
) -> None:
    """For the little that the CRD's schema lets through and the models do not."""
    subject, first = _Subject.model_validate(manifest), error.errors()[0]
    metadata, message = subject.metadata, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    verdicts = [
        (name, name == "Stalled", Reason.INVALID_SPEC, message) for name in ("Ready", *also_false, "Stalled")
    ]
    settled = conditions(verdicts, subject.status, metadata.generation, datetime.now(UTC))
    after = Status(observed_generation=metadata.generation, conditions=settled)
    if after != subject.status:
        await cluster.write_status(kind, metadata, after.manifest())


async def _report(cluster: Cluster, kind: Kind, found: Model | Manifest, error: Exception) -> None:
    manifest = found.manifest() if isinstance(found, Model) else found
    subject = _Subject.model_validate(manifest)
    before, metadata = subject.status, subject.metadata
    verdict = ("Ready", False, Reason.RECONCILE_FAILED, failure_message(error, "a request", before))
    (ready,) = conditions([verdict], before, metadata.generation, datetime.now(UTC))
    if ready != before.condition("Ready"):
        settled = [ready, *(each for each in before.conditions if each.type != "Ready")]
        status = {**manifest.get("status", {}), "conditions": [each.manifest() for each in settled]}
        with unless_overtaken():
            await cluster.write_status(kind, metadata, status, if_unchanged=True)
