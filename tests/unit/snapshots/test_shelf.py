"""A shelf in a real folder."""

import asyncio
import contextlib
import random
from datetime import UTC, datetime

import pytest

from execbay_executor.protocol.archive import Listing, Part, Piece, digest_of
from execbay_snapshots.failure import FailedError
from execbay_snapshots.objects import Objects
from execbay_snapshots.settings import Settings
from execbay_snapshots.shelf import Index, Shelf

FOLDER = "v1/team/account.acme"
# As the first release with snapshots wrote it.
STORED_INDEX = (
    '{"version":1,"uid":"U","workspace":"demo","account":"acme","image":"debian:12",'
    '"takenAt":"2026-01-01T00:00:00Z","newBytes":3,"listing":"{\\"format\\":1,'
    '\\"system\\":{\\"pieces\\":[],\\"entries\\":0,\\"unpacked_bytes\\":0},'
    f'\\"workspace\\":{{\\"pieces\\":[[\\"{"a" * 64}\\",3]],\\"entries\\":1,\\"unpacked_bytes\\":9}},'
    '\\"root\\":{\\"pieces\\":[],\\"entries\\":0,\\"unpacked_bytes\\":0}}"}'
).encode()


@pytest.fixture
def objects(tmp_path):
    required = dict.fromkeys(("release_namespace", "deployment", "workspace_image"), "any")
    return Objects(Settings(store_url=f"file://{tmp_path}", **required))


@pytest.fixture
def shelf(objects):
    return Shelf(objects, FOLDER, "here", set())


@pytest.fixture
def files(tmp_path):
    return lambda: {path.name for path in tmp_path.rglob("*") if path.is_file()}


async def store(shelf, uid, contents, until):
    pieces = tuple(map(Piece.of, contents))
    for piece, data in zip(pieces, contents, strict=True):
        await shelf.keep(piece.digest, until)
        if not await shelf.has(piece):
            await shelf.put(piece, data)
    listing = Listing(workspace=Part(pieces)).encode().decode()
    index = Index(uid=uid, workspace="w", image="i", taken_at=datetime.now(UTC), new_bytes=0, listing=listing)
    return await shelf.add(index, until)


async def stored(shelf, uid, *contents):
    with contextlib.ExitStack() as until:
        return await store(shelf, uid, contents, until)


async def read(shelf, digest):
    return [await shelf.get(piece) for piece in (await shelf.index(digest)).contents.pieces()]


async def sweep(shelf, named):
    async def find_named():
        found = set(named)
        await asyncio.sleep(0.001)
        return found

    return await shelf.sweep(find_named)


async def test_a_piece_goes_with_the_last_snapshot_that_has_it(shelf, files):
    await stored(shelf, "first", b"both", b"first")
    second = await stored(shelf, "second", b"both", b"second")

    assert await sweep(shelf, [second])

    assert (await read(shelf, second), digest_of(b"first") in files()) == ([b"both", b"second"], False)
    await sweep(shelf, [])
    assert files() == set()


async def test_what_is_being_read_outlasts_its_resource(shelf, files):
    digest = await stored(shelf, "U", b"data")

    with contextlib.ExitStack() as until:
        await shelf.keep(digest, until)
        assert not await sweep(shelf, [])
        assert await read(shelf, digest) == [b"data"]

    assert (await sweep(shelf, []), files()) == (True, set())


async def test_a_new_installation_frees_only_what_it_has_seen_a_resource_for(objects, shelf, files):
    digest, later = await stored(shelf, "U", b"data"), Shelf(objects, FOLDER, "later", set())

    await sweep(later, [])
    assert await read(later, digest) == [b"data"]

    await sweep(later, [digest])
    await sweep(later, [])
    assert files() == set()


async def test_no_piece_is_freed_while_an_index_cant_be_read(objects, shelf, files):
    digest = await stored(shelf, "U", b"data")
    await objects.put(f"{FOLDER}/indexes/{digest}", b"{}")

    await sweep(shelf, [digest])

    assert digest_of(b"data") in files()
    with pytest.raises(FailedError, match="does not match its digest"):
        await shelf.index(digest)


@pytest.mark.parametrize("seed", range(5))
async def test_sweeps_among_takes_and_deletions_cost_no_snapshot_a_byte(seed, shelf, files):
    chance, named = random.Random(seed), {}

    async def take_and_delete(number):
        for turn in range(8):
            contents = [bytes([each]) for each in chance.sample(range(12), 3)]
            with contextlib.ExitStack() as until:
                named[digest := await store(shelf, f"{number}-{turn}", contents, until)] = contents
            await asyncio.sleep(chance.random() / 100)
            assert await read(shelf, digest) == contents
            del named[digest]

    taking = asyncio.gather(*map(take_and_delete, range(3)))
    while not taking.done():
        await sweep(shelf, named)
    await taking

    assert (await sweep(shelf, named), files()) == (True, set())


async def test_a_stored_index_opens(objects, shelf):
    await objects.put(f"{FOLDER}/indexes/{digest_of(STORED_INDEX)}", STORED_INDEX)

    index = await shelf.index(digest_of(STORED_INDEX))

    assert (index.account, index.image, list(index.contents.pieces())) == (
        "acme",
        "debian:12",
        [("a" * 64, 3)],
    )


async def test_a_write_that_was_cut_is_cleared_away(objects, shelf, files, tmp_path):
    await stored(shelf, "U", b"data")
    before = files()
    (tmp_path / FOLDER / "pieces" / f"{'a' * 64}#1").write_bytes(b"half")

    objects.clear_drafts()

    assert files() == before
