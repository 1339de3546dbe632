import asyncio
import gzip

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.core.errors import ApiError
from execbay_api.e2b.inside.uploads import Form, gunzipped

contents = st.lists(st.sampled_from([b"\r\n", b"--", b"edge", b"\r\n--edg", b"\0"]), max_size=6).map(b"".join)
files = st.lists(st.tuples(st.text('aé/"; \n', min_size=1, max_size=6), contents), min_size=1, max_size=3)
TYPE = "multipart/form-data; boundary=edge!"


async def cut(data, size):
    for start in range(0, len(data), size):
        yield data[start : start + size]


def form_of(files):
    parts = [("file", each) for each in files]
    return httpx.Request("POST", "/", files=parts, headers={"Content-Type": TYPE}).read()


async def take_apart(body, size, whole):
    form = Form(cut(body, size), TYPE)
    while part := await form.next_part():
        whole.append((part.file_name, b"".join([each async for each in form.content()])))


@given(files, st.integers(1, 200))
def test_a_form_gives_its_files_however_it_is_cut(files, size):
    asyncio.run(take_apart(form_of(files), size, found := []))

    assert found == files


@given(files, st.integers(1, 200), st.floats(0, 1))
def test_a_form_that_breaks_off_gives_no_half_of_a_file(files, size, share):
    body = form_of(files)

    with pytest.raises(ApiError, match="malformed"):
        asyncio.run(take_apart(body[: int(share * (len(body) - 3))], size, found := []))

    assert found == files[: len(found)]


@pytest.mark.parametrize("size", [1, 1000, 2**20])
async def test_gzip_comes_in_small_pieces_however_much_it_holds(size):
    body = gzip.compress(bytes(3 * 2**20)) + gzip.compress(b"a second member")

    pieces = [each async for each in gunzipped(cut(body, size))]

    assert b"".join(pieces) == bytes(3 * 2**20) + b"a second member"
    assert 0 < min(map(len, pieces)) <= max(map(len, pieces)) <= 2**18
