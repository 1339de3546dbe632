"""A copy of one kind of object, kept current by a watch."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from execbay_crds.meta import Manifest
from execbay_kube.backoff import Pauses
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.kinds import Kind

T = TypeVar("T")

STALE_SECONDS = 60
_SHORT_WATCH_SECONDS = 1
_LONGEST_ASKED_SECONDS = STALE_SECONDS / 2
# An API server that has just started refuses everyone for a moment, and so may one during an install.
_REFUSED_SECONDS = 10
# A refusal costs the server little, and no event tells of rights that are back.
_REFUSED_PAUSE_SECONDS = 3
_LOOK_SECONDS = 0.05

log = logging.getLogger(__name__)


class Cache(Generic[T]):
    """Holds what `convert` makes of each object, so a Secret's content need not stay in memory.

    `on_change` gets each new or departed value. With no namespaces it watches them all. A namespace in
    which Kubernetes keeps refusing it, as in one that was deleted, counts as not served until that ends.
    """

    def __init__(
        self,
        cluster: Cluster,
        kind: Kind,
        namespaces: Sequence[str],
        convert: Callable[[Manifest], T],
        on_change: Callable[[T], None] = lambda _: None,
        label_selector: str = "",
        group_by: Callable[[T], str] | None = None,
        field_selector: str = "",
    ) -> None:
        self._cluster = cluster
        self.kind = kind
        self._scopes: Sequence[str | None] = namespaces or [None]
        self._convert = convert
        self._on_change = on_change
        self.label_selector = label_selector
        self._selectors = {"labelSelector": label_selector, "fieldSelector": field_selector}
        self._group_by = group_by
        self._unserved: set[str | None] = set()
        self._objects: dict[tuple[str, str], T] = {}
        self._groups: dict[tuple[str, str], set[str]] = {}
        self._versions: dict[tuple[str, str], str] = {}
        self._contact: dict[str | None, float] = {}
        # The version from which each scope's next watch goes on. Without one, it must be listed.
        self._positions: dict[str | None, str] = {}
        self._followers: list[Callable[[T | None, T | None], None]] = []

    @property
    def scopes(self) -> list[str | None]:
        """The namespaces that are served; None stands for all."""
        return [scope for scope in self._scopes if scope not in self._unserved]

    @property
    def is_current(self) -> bool:
        return all(self.is_fresh(scope or "") for scope in self.scopes)

    async def loaded(self) -> None:
        while not self.is_current:  # noqa: ASYNC110 - it also depends on the clock
            await asyncio.sleep(_LOOK_SECONDS)

    def covers(self, namespace: str) -> bool:
        return (namespace in self._scopes or None in self._scopes) and namespace not in self._unserved

    def is_fresh(self, namespace: str) -> bool:
        return time.monotonic() < self.fresh_until(namespace)

    def fresh_until(self, namespace: str) -> float:
        """On the monotonic clock. It never goes back."""
        contact = self._contact.get(namespace) or self._contact.get(None)
        return -math.inf if contact is None else contact + STALE_SECONDS

    def get(self, namespace: str, name: str) -> T | None:
        return self._objects.get((namespace, name))

    def values(self) -> list[T]:
        return list(self._objects.values())

    def grouped(self, namespace: str, group: str) -> list[T]:
        return [self._objects[namespace, name] for name in sorted(self._groups.get((namespace, group), ()))]

    def has_reached(self, live: Manifest) -> bool:
        """Whether the cache has seen this version of an object, or a later one."""
        metadata = live["metadata"]
        held = self._versions.get((metadata["namespace"], metadata["name"]), "0")
        return int(held) >= int(metadata["resourceVersion"])

    def has_passed(self, namespace: str, version: int) -> bool:
        """Whether the cache has seen every change in the namespace up to this version."""
        return int(self._positions.get(namespace) or self._positions.get(None) or 0) >= version

    def is_following(self, namespace: str) -> bool:
        """False from the failure of a watch until the list after it has been read."""
        return namespace in self._positions or None in self._positions

    def on_transition(self, follower: Callable[[T | None, T | None], None]) -> None:
        """It gets what a name stood for before each change and after it. They may be two objects."""
        self._followers.append(follower)

    async def run(self) -> None:
        await asyncio.gather(*(self._follow(scope) for scope in self._scopes))

    async def _follow(self, scope: str | None) -> None:
        last_complaint, refused_since = None, None
        pauses = iter(Pauses())
        while True:
            asked_pause = 0.0
            try:
                if scope not in self._positions:
                    await self._load(scope)
                    last_complaint = refused_since = None
                began = time.monotonic()
                await self._watch(scope)
                # A list alone shows no recovery, and neither does a watch that is ended at once.
                if time.monotonic() - began > _SHORT_WATCH_SECONDS:
                    last_complaint, pauses = None, iter(Pauses())
                    continue
            except KubeError as error:
                if error.status != 410 and error.message != last_complaint:
                    log.warning("Watching %s in %s: %s", self.kind.plural, scope or "the cluster", error)
                    last_complaint = error.message
                refused_since = (refused_since or time.monotonic()) if error.status == 403 else None
                asked_pause = min(error.retry_after, _LONGEST_ASKED_SECONDS)
                # A server that is too busy for a watch is spared a list.
                if error.status != 429:
                    self._positions.pop(scope, None)
            except Exception as error:
                # Only its kind is logged: the rest may quote a Secret.
                if (complaint := type(error).__name__) != last_complaint:
                    log.error("Watching %s in %s: %s", self.kind.plural, scope or "the cluster", complaint)
                last_complaint, refused_since = complaint, None
                self._positions.pop(scope, None)
            if scope and refused_since and time.monotonic() - refused_since > _REFUSED_SECONDS:
                self._unserved.add(scope)
                self._keep_only(scope, set())
            pause = min(next(pauses), _REFUSED_PAUSE_SECONDS) if refused_since else next(pauses)
            await asyncio.sleep(asked_pause + pause)

    async def _load(self, scope: str | None) -> None:
        found = set()
        async for page in self._cluster.pages(self.kind, scope, **self._selectors):
            found |= set(map(self._store, page["items"]))
        self._keep_only(scope, found)
        self._unserved.discard(scope)
        self._contact[scope] = time.monotonic()
        self._positions[scope] = page["metadata"]["resourceVersion"]

    def _keep_only(self, scope: str | None, kept: set[tuple[str, str]]) -> None:
        for key in [key for key in self._versions if scope in (None, key[0]) and key not in kept]:
            self._remove(*key)

    async def _watch(self, scope: str | None) -> None:
        async for event in self._cluster.watch(self.kind, scope, self._positions[scope], **self._selectors):
            metadata = event["object"]["metadata"]
            if event["type"] == "DELETED":
                self._remove(metadata["namespace"], metadata["name"])
            elif event["type"] != "BOOKMARK":
                self._store(event["object"])
            self._positions[scope] = metadata["resourceVersion"]
            self._contact[scope] = time.monotonic()
        self._contact[scope] = time.monotonic()

    def _store(self, manifest: Manifest) -> tuple[str, str]:
        namespace, name = key = manifest["metadata"]["namespace"], manifest["metadata"]["name"]
        if self._versions.get(key) == manifest["metadata"]["resourceVersion"]:
            return key
        before = self._drop(namespace, name)
        self._versions[key] = manifest["metadata"]["resourceVersion"]
        try:
            value = self._convert(manifest)
            group = self._group_by(value) if self._group_by else None
        except Exception:
            # The error is left out: it may quote a Secret.
            log.warning("Ignoring %s %s/%s, which can't be read", self.kind.name, namespace, name)
            self._tell_followers(before, None)
            return key
        self._objects[key] = value
        if group is not None:
            self._groups.setdefault((namespace, group), set()).add(name)
        self._announce(self._on_change, value)
        self._tell_followers(before, value)
        return key

    def _remove(self, namespace: str, name: str) -> None:
        self._tell_followers(self._drop(namespace, name), None)

    def _drop(self, namespace: str, name: str) -> T | None:
        self._versions.pop((namespace, name), None)
        if (namespace, name) not in self._objects:
            return None
        value = self._objects.pop((namespace, name))
        if self._group_by:
            group = (namespace, self._group_by(value))
            self._groups[group].remove(name)
            if not self._groups[group]:
                del self._groups[group]
        self._announce(self._on_change, value)
        return value

    def _tell_followers(self, before: T | None, after: T | None) -> None:
        if before is not None or after is not None:
            for follower in self._followers:
                self._announce(follower, before, after)

    def _announce(self, listener: Callable[..., None], *values: T | None) -> None:
        try:
            listener(*values)
        except Exception as error:
            log.error("A change of a %s was not passed on: %s", self.kind.name, type(error).__name__)
