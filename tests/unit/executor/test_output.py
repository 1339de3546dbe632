from hypothesis import given
from hypothesis import strategies as st

from execbay_api.features.commands.replies import as_text
from execbay_executor.commands.output import Output, Ring

awkward_bytes = st.one_of(st.binary(max_size=8), st.text("aé€😀", max_size=6).map(str.encode))


@given(st.lists(st.binary(max_size=40)), st.integers(1, 30), st.integers(-3, 300), st.integers(0, 60))
def test_a_ring_reads_like_the_end_of_everything_written(writes, capacity, start, count):
    ring, everything = Ring(capacity), b"".join(writes)
    for data in writes:
        ring.append(data)

    assert (ring.start, ring.end) == (max(0, len(everything) - capacity), len(everything))
    assert ring.read(start, start + count) == everything[max(start, ring.start) : max(0, start + count)]


@given(st.lists(awkward_bytes), st.lists(awkward_bytes), st.integers(1, 9), st.randoms())
def test_pages_add_up_to_the_exact_bytes_and_text_of_each_stream(stdout, stderr, page_size, random):
    streams = [b"".join(stdout), b"".join(stderr)]
    output, unwritten, combined = Output(split=True), list(streams), b""
    while any(unwritten):
        origin, size = random.randrange(2), random.randint(1, 5)
        origin = origin if unwritten[origin] else 1 - origin
        output.append(unwritten[origin][:size], from_stderr=bool(origin))
        combined += unwritten[origin][:size]
        unwritten[origin] = unwritten[origin][size:]

    offsets = range(0, len(combined), page_size)
    pages = [(output.page(offset, page_size), offset == offsets[-1]) for offset in offsets]

    for index, whole in enumerate([combined, *streams]):
        assert b"".join(page[index].data for page, _ in pages) == whole
        assert "".join(as_text(*page[index], is_last) for page, is_last in pages) == whole.decode(
            errors="replace"
        )
