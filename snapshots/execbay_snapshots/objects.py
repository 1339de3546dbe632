"""Named bytes in a folder or a bucket."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from execbay_crds.snapshot import Failure
from execbay_snapshots.failure import FailedError
from execbay_snapshots.settings import Settings

if TYPE_CHECKING:
    from obstore.store import ClientConfig, RetryConfig, S3Config

# The layout's version.
ROOT = "v1"

_RETRIES: "RetryConfig" = {"max_retries": 6, "retry_timeout": timedelta(seconds=20)}
_FULL = ("No space left", "quota exceeded", "QuotaExceeded", "Insufficient Storage", "StorageFull")

log = logging.getLogger(__name__)


class Objects:
    def __init__(self, settings: Settings, guard: Callable[[], None] = lambda: None) -> None:
        """`guard` is asked just before each deletion, which it stops by raising."""
        self._guard = guard
        self._store: LocalStore | S3Store
        self._folder: Path | None = None
        if settings.store_url.startswith("file://"):
            self._folder = Path(settings.store_url.removeprefix("file://"))
            self._store = LocalStore(self._folder)
            return
        config: S3Config = {"endpoint": settings.endpoint.rstrip("/")} if settings.endpoint else {}
        client: ClientConfig = {"allow_http": (settings.endpoint or "").startswith("http://")}
        if settings.ca_bundle_file:
            client["root_certificate"] = settings.ca_bundle_file.read_bytes()
        self._store = S3Store.from_url(
            settings.store_url, config=config, client_options=client, retry_config=_RETRIES
        )

    async def probe(self) -> None:
        """A store that is full will do, since only the worker can free it."""
        try:
            await self.put(f"{ROOT}/probe", b"")
        except FailedError as error:
            if error.reason != Failure.STORE_FULL:
                raise

    def clear_drafts(self) -> None:
        """A write that was cut leaves `name#1` in a folder, which the library never lists."""
        for draft in self._folder.glob(f"{ROOT}/**/*#*") if self._folder else ():
            draft.unlink()

    async def put(self, name: str, data: bytes) -> None:
        """Whole or not at all. Its name is safe from a crash only after `flush`."""
        with _as_failure():
            await self._store.put_async(name, data, use_multipart=False)
            if self._folder:
                await asyncio.to_thread(_sync, self._folder / name)

    async def flush(self, *folders: str) -> None:
        if root := self._folder:
            with _as_failure():
                for each in {part for name in folders for part in (Path(name), *Path(name).parents)}:
                    with contextlib.suppress(FileNotFoundError):
                        await asyncio.to_thread(_sync, root / each)

    async def get(self, name: str) -> bytes | None:
        with _as_failure(), contextlib.suppress(FileNotFoundError):
            return bytes(await (await self._store.get_async(name)).bytes_async())
        return None

    async def size(self, name: str) -> int | None:
        with _as_failure(), contextlib.suppress(FileNotFoundError):
            return (await self._store.head_async(name))["size"]
        return None

    async def delete(self, name: str) -> None:
        self._guard()
        with _as_failure(), contextlib.suppress(FileNotFoundError):
            await self._store.delete_async(name)

    async def names(self, folder: str) -> AsyncIterator[str]:
        with _as_failure():
            async for page in self._store.list(folder):
                for each in page:
                    yield each["path"].rpartition("/")[2]

    async def folders(self, folder: str) -> list[str]:
        with _as_failure():
            listed = await self._store.list_with_delimiter_async(folder)
        return [each.rstrip("/").rpartition("/")[2] for each in listed["common_prefixes"]]


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _as_failure() -> Iterator[None]:
    """A status is for tenants, so the library's words, which name the bucket, go only to the log."""
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("The store failed: %s", str(error).partition("\n\nDebug source")[0])
        if any(sign in str(error) for sign in _FULL):
            message = "The snapshot store is full. Delete snapshots, or have an administrator enlarge it."
            raise FailedError(Failure.STORE_FULL, message) from None
        message = "The snapshot store can't be reached, or refused. The snapshot worker's log has the cause."
        raise FailedError(Failure.STORE_FAILED, message) from None
