"""The caller's side of taking and restoring a snapshot. It checks every piece, and unpacks none."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from typing import NamedTuple

from execbay_executor.protocol.archive import (
    LISTING_BYTES,
    PIECE_BYTES,
    PIECES,
    Listing,
    Piece,
    invalid,
    too_large,
)
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import StreamError


class Restored(NamedTuple):
    # The container takes no more work, and its pod should be replaced.
    needs_restart: bool


async def receive_snapshot(
    channel: Channel,
    known: Mapping[str, int],
    max_bytes: int,
    keep: Callable[[Piece, bytes], Awaitable[None]],
) -> Listing:
    """Follows `TakeSnapshot`. `known` has the sizes, by digest, of pieces that need not be sent."""
    sizes = dict(list(known.items())[:PIECES])
    await channel.send_block(b"".join(map(bytes.fromhex, sizes)))
    channel.close()
    count = received = 0
    while (await channel.receive_reply()).get("next") == "piece":
        data = await channel.receive_block(PIECE_BYTES)
        count, received = count + 1, received + len(data)
        if count > PIECES or received > max_bytes:
            raise too_large(f"it passes {max_bytes} bytes or {PIECES} pieces")
        piece = await asyncio.to_thread(Piece.of, data)
        sizes[piece.digest] = piece.size
        await keep(piece, data)
    listing = Listing.decode(await channel.receive_block(LISTING_BYTES))
    if any(sizes.get(piece.digest) != piece.size for piece in listing.pieces()):
        raise invalid("its listing names a piece that was not sent")
    if listing.stored_bytes > max_bytes:
        raise too_large(f"it passes {max_bytes} bytes")
    return listing


async def send_snapshot(channel: Channel, listing: Listing, pieces: AsyncIterable[bytes]) -> Restored:
    """Follows `RestoreSnapshot`. `pieces` has the bytes of each of `listing.pieces()`, in that order."""
    await channel.send_block(listing.encode())
    reply = await channel.receive_reply()
    if reply.get("next") == "pieces":
        try:
            async for data in pieces:
                await channel.send_block(data)
        except StreamError:
            # A supervisor that gives up has first said why.
            await channel.receive_reply()
            raise
        channel.close()
        reply = await channel.receive_reply()
    return Restored(needs_restart=reply.get("needs_restart") is True)
