"""A folder's order, from a present supervisor and from one that is too old to order it."""

import asyncio
import os
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_api.features.files import ordering
from execbay_api.features.files.models import Order
from execbay_api.features.files.paths import FilePath
from execbay_executor.files import entries, paths
from execbay_executor.protocol.calls.files import ListFolder
from execbay_executor.protocol.errors import RefusalError, too_old
from execbay_executor.protocol.ordering import Place, Selection
from tests.linux import needs_linux


class Supervisor:
    """The real handlers, with no stream in between."""

    def __init__(self, is_old):
        self.is_old = is_old

    async def call(self, call):
        if isinstance(call, ListFolder):
            return entries.list_page(call)
        if self.is_old:
            raise too_old()
        return entries.list_in_order(call)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "WORKSPACE", str(tmp_path))
    monkeypatch.setattr(ordering, "_PART_ENTRIES", 2)
    for name, size, modified in [
        ("file10", 1, 30),
        ("File2", 3, 10),
        ("e\u0301te\u0301", 2, -5),
        ("a", 2, 20),
    ]:
        (tmp_path / name).write_bytes(bytes(size))
        os.utime(tmp_path / name, (0, modified))
    (tmp_path / "zoo").mkdir()
    return tmp_path


def listed(order, ages):
    """Each page comes from a supervisor of the next age."""
    names, after = [], b""
    while after is not None:
        stream = Supervisor(ages[len(names) // 2 % len(ages)])
        page = asyncio.run(ordering.page(stream, FilePath(), order, after, 2))
        assert page.earlier == len(names)
        names, after = names + [each.name.decode()[0] for each in page.entries], page.next
    assert page.total == len(names)
    return "".join(names)


@needs_linux
@pytest.mark.parametrize("ages", [[False], [True], [True, False]], ids=["present", "old", "restarted"])
@pytest.mark.parametrize(
    ("order", "initials"),
    [
        (Order(), "zaeFf"),
        (Order(descending=True), "zfFea"),
        (Order("size"), "zfaeF"),
        (Order("modified", descending=True), "zfaFe"),
        (Order(search="FILE"), "Ff"),
        (Order(search="\u00c9T"), "e"),
        (Order(search="absent"), ""),
    ],
)
def test_the_pages_are_in_one_order(folder, order, initials, ages):
    assert listed(order, ages) == initials


@needs_linux
def test_an_old_supervisor_is_not_asked_for_ever(folder, monkeypatch):
    monkeypatch.setattr(ordering, "_PARTS", 2)

    with pytest.raises(RefusalError, match="too old for ordering a folder of over 4 entries"):
        listed(Order(), [True])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(
        st.builds(Place, st.booleans(), st.integers(0, 2), st.binary(min_size=1, max_size=3)), unique=True
    ),
    st.booleans(),
    st.integers(1, 4),
)
def test_paging_gives_each_entry_once(places, descending, limit):
    seen, cursor = [], ""
    while cursor is not None:
        selection = Selection("", descending, bytes.fromhex(cursor), limit)
        selection.offer(places)
        seen, cursor = seen + selection.page, selection.next

    assert sorted(seen) == sorted(places)


def test_memory_does_not_grow_with_the_folder():
    selection = Selection("", True, b"", 100)
    tracemalloc.start()
    selection.offer(Place(False, 0, b"file%d" % number) for number in range(10_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (selection.page[0].name, selection.total) == (b"file9999", 10_000)
    assert peak < 200_000
