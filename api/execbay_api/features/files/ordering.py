"""A page of a folder in a chosen order, from a supervisor of any age."""

from execbay_api.features.files.models import Order, OrderedPage, Stat, StatPage
from execbay_api.features.files.paths import FilePath
from execbay_executor.protocol.calls.files import ListFolder, ListInOrder
from execbay_executor.protocol.errors import Refusal, RefusalError, too_old
from execbay_executor.protocol.ordering import Place, Selection
from execbay_kube.stream import Stream

# An older supervisor sends the whole folder for each page, in this many parts at most.
_PARTS = 25
_PART_ENTRIES = 2000


async def page(stream: Stream, path: FilePath, order: Order, after: bytes, limit: int) -> OrderedPage:
    call = ListInOrder(path=path.wire, after=after.hex(), limit=limit, **order._asdict())
    try:
        return OrderedPage.model_validate(await stream.call(call))
    except RefusalError as refusal:
        if refusal.code is not Refusal.RESTART_REQUIRED:
            raise
    return await _ordered_here(stream, path, order, after, limit)


async def _ordered_here(
    stream: Stream, path: FilePath, order: Order, after: bytes, limit: int
) -> OrderedPage:
    selection, last = Selection(order.search, order.descending, after, limit), b""
    held: dict[Place, Stat] = {}
    for _ in range(_PARTS):
        call = ListFolder(path=path.wire, after=last.hex(), limit=_PART_ENTRIES, properties=False)
        part = StatPage.model_validate(await stream.call(call))
        found = {
            Place.of(order.sort, each.name, each.type == "folder", each.size, each.modified): each
            for each in part.entries
        }
        selection.offer(found)
        held = {place: found.get(place) or held[place] for place in selection.page}
        if part.next is None:
            counts = {"total": selection.total, "earlier": selection.earlier}
            return OrderedPage.model_validate({"entries": [*held.values()], "next": selection.next, **counts})
        last = part.next
    raise too_old(f"ordering a folder of over {_PARTS * _PART_ENTRIES:,} entries")
