"""The places that replicas have reserved in an account, for workspaces that they are about to make. Pure.

A place is counted until its workspace exists. Then it gives way to `version`, which tells every replica how
far its cache must have come before that is counted instead.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

from pydantic import AwareDatetime, ValidationError

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds.account import Account
from execbay_crds.holding import Share, lack_of_room
from execbay_crds.meta import Model
from execbay_kube.cache import STALE_SECONDS

# Longer than a request to Kubernetes may take. After it, the place of a replica that died is free.
LIFETIME = timedelta(seconds=20)
# No cache that is further behind serves at all. So a version from a restored backup blocks nothing for long.
_VERSION_LIFETIME = timedelta(seconds=STALE_SECONDS)


class Place(Model):
    name: str
    # A digest of the Idempotency-Key.
    retry_id: str | None = None
    storage_bytes: int
    is_running: bool

    @property
    def share(self) -> Share:
        return Share(self.storage_bytes, self.is_running)


class _Stored(Model):
    places: list[tuple[Place, AwareDatetime]] = []
    version: int = 0
    version_until: AwareDatetime | None = None


class CrowdedError(ApiError):
    """There would be room, if it were not for places that may yet be given up."""


@dataclass
class Book:
    now: datetime
    # By the workspace's name, with the end of each.
    places: dict[str, tuple[Place, datetime]] = field(default_factory=dict)
    version: int = 0
    version_until: datetime | None = None

    @classmethod
    def parse(cls, text: str, now: datetime) -> Self:
        """What can't be read counts as empty: all that it held would soon have expired."""
        stored = _Stored()
        with contextlib.suppress(ValidationError):
            stored = _Stored.model_validate_json(text)
        places = {place.name: (place, until) for place, until in stored.places if until > now}
        is_recent = stored.version_until and stored.version_until > now
        return cls(now, places, stored.version, stored.version_until) if is_recent else cls(now, places)

    def text(self) -> str:
        places = list(self.places.values())
        stored = _Stored(places=places, version=self.version, version_until=self.version_until)
        return stored.model_dump_json(by_alias=True)

    def reserve(self, account: Account, existing: Mapping[str, Place], wanted: Place) -> None:
        """Two that want one name share a place, since Kubernetes lets only one of them make it."""
        everyone = {name: place for name, (place, _) in self.places.items()} | dict(existing)
        everyone.pop(wanted.name, None)
        if wanted.retry_id and any(each.retry_id == wanted.retry_id for each in everyone.values()):
            raise conflict()
        if wanted.name in existing:
            return
        if lack := lack_of_room(account, [each.share for each in existing.values()], wanted.share):
            raise ApiError(Code.QUOTA_EXCEEDED, lack)
        if lack := lack_of_room(account, [each.share for each in everyone.values()], wanted.share):
            raise CrowdedError(Code.QUOTA_EXCEEDED, lack)
        if held := self.places.get(wanted.name):
            larger = zip(Share._fields, map(max, held[0].share, wanted.share), strict=True)
            wanted = wanted.model_copy(update=dict(larger))
        self.places[wanted.name] = (wanted, self.now + LIFETIME)

    def release(self, name: str, version: int) -> None:
        """`version` is that of the Workspace which has the name now; 0 if none does."""
        self.places.pop(name, None)
        if version > self.version:
            self.version, self.version_until = version, self.now + _VERSION_LIFETIME


def conflict() -> ApiError:
    return ApiError(Code.IDEMPOTENCY_CONFLICT, "This Idempotency-Key was used with another body.")
