import asyncio
import base64
import itertools
import json
import random
import sys
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.features.jobs.output import Output
from execbay_api.features.vault.masking import Masker
from execbay_api.features.vault.pattern_cache import PatternCache
from execbay_api.features.vault.patterns import Patterns, forms_of, lines_of

SECRET = b"s3cr3t/t+ken=with spaces&\xc3\xa9?>~~~"
LONG = bytes(range(33, 127)) * 3
LINES = b"first line of it\r\nsecond line of it\n}\n"
LARGEST = random.Random(1).randbytes(64 * 1024)
KEY_LINE = base64.b64encode(LONG)[:70]


def masked(text, *secrets, size=None, beside=()):
    patterns = Patterns({*beside, *(form for each in secrets for form in forms_of(each))})
    masker, size = Masker(patterns), size or len(text) or 1
    pieces = [masker.feed(text[start : start + size]) for start in range(0, len(text), size)]
    return b"".join(pieces) + masker.feed(b"", is_last=True)


@pytest.mark.parametrize("secret", [SECRET, LONG, b"abc"])
@pytest.mark.parametrize(
    "encode",
    [
        bytes,
        base64.b64encode,
        base64.urlsafe_b64encode,
        lambda value: base64.b64encode(value + b"\n"),
        lambda value: quote(value, safe="").encode(),
        lambda value: quote_plus(value).encode(),
        lambda value: json.dumps(value.decode())[1:-1].encode(),
    ],
)
@pytest.mark.parametrize("size", [1, 7, None])
def test_every_form_becomes_one_mask(secret, encode, size):
    assert masked(b"( " + encode(secret) + b" )", secret, size=size) == b"( *** )"


@pytest.mark.parametrize("user", [b"x:", b"me:", b"you:"])
def test_base64_inside_a_longer_text(user):
    shown = masked(base64.b64encode(user + SECRET + b" and on"), SECRET)

    before, after = shown.split(b"***")
    assert (len(before), len(after)) <= (len(user) * 4 // 3 + 2, 14)


def test_wrapped_base64():
    assert masked(base64.encodebytes(LONG), LONG).split() == [b"***"] * 5


def test_one_line_of_several():
    assert masked(b"got: second line of it\n}\n", LINES) == b"got: ***\n}\n"


def test_text_that_only_starts_like_a_secret_is_delayed_and_not_lost():
    masker = Masker(Patterns(forms_of(SECRET)))

    assert [masker.feed(b"prompt$ "), masker.feed(b"s3cr"), masker.feed(b"ap.")] == [
        b"prompt$ ",
        b"",
        b"s3crap.",
    ]


def test_a_private_key_can_not_be_guessed_piece_by_piece():
    key = b"-----BEGIN KEY-----\n" + b"A" * 69 + b"B\nshort\n-----END KEY-----\n"

    assert lines_of(key) == {b"A" * 69 + b"B"}


@pytest.mark.parametrize("holds_words", [True, False])
def test_what_is_held_back_does_not_show_whether_a_guess_at_a_private_key_is_right(holds_words):
    shown = {
        len(Masker(Patterns(key_lines=[KEY_LINE]), holds_words).feed(b"> " + KEY_LINE[:5] + last))
        for last in (KEY_LINE[5:6], b"z")
    }

    assert len(shown) == 1


async def test_a_job_masks_a_private_key_however_it_is_split_and_loses_no_last_word():
    output = Output(Patterns(key_lines=[KEY_LINE]))
    for byte in KEY_LINE + b"\n" + KEY_LINE[:5]:
        await output.append(bytes([byte]))

    assert (output.so_far(), output.finish(is_whole=False)[0]) == ("***\n", f"***\n{KEY_LINE[:5].decode()}")


async def turns_during(work):
    task, turns = asyncio.create_task(work), -1
    while not task.done():
        turns += 1
        await asyncio.sleep(0)
    return turns, task.result()


async def test_other_calls_are_served_while_the_largest_secret_is_prepared_and_masked():
    cache, secrets = PatternCache(), (frozenset([LARGEST]), frozenset())

    turns, patterns = await turns_during(cache.of(*secrets))
    assert (turns > 0, await cache.of(*secrets) is patterns) == (True, True)

    output = Output(patterns)
    turns, _ = await turns_during(output.append(b"( " + LARGEST + b" )"))
    assert (turns >= 4, output.finish(is_whole=True)) == (True, ("( *** )", False))


def test_the_output_is_not_searched_once_for_each_piece_of_a_large_secret():
    masker, calls = Masker(Patterns(forms_of(LARGEST))), []

    sys.setprofile(lambda frame, event, function: calls.append(event))
    try:
        masker.feed(b"ordinary text\n" * 1000)
    finally:
        sys.setprofile(None)

    assert len(calls) < 2000


TEXT = st.text("ab\n", max_size=60).map(str.encode)


@given(st.lists(st.text("ab", min_size=1, max_size=9).map(str.encode), max_size=3), TEXT, st.integers(1, 9))
def test_where_the_stream_is_cut_is_irrelevant(secrets, text, size):
    whole = masked(text, *secrets)

    assert masked(text, *secrets, size=size) == whole
    assert not any(secret in whole for secret in secrets)
    assert masked(text, *secrets, size=size, beside=[b"other %d" % each for each in range(300)]) == whole


@given(st.lists(st.sampled_from([b"a", b"b", b"\xc3", b"\xa9", b"\xff", b"." * 65530])), st.booleans())
def test_output_that_is_followed_only_grows(pieces, is_whole):
    async def seen():
        output, texts = Output(Patterns(forms_of(b"abba"))), []
        for piece in pieces:
            await output.append(piece)
            texts.append(output.so_far())
        return [*texts, output.finish(is_whole)[0]]

    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(asyncio.run(seen())))


@pytest.mark.parametrize("room", range(0, len(SECRET) + 2, 3))
async def test_the_cut_leaves_no_part_of_a_secret(room):
    output = Output(Patterns(forms_of(SECRET)))
    await output.append(b"." * (65536 - room) + SECRET + b"." * 100)

    text, truncated = output.finish(is_whole=True)

    assert (set(text) <= {".", "*"}, len(text), truncated) == (True, 65536, True)


@pytest.mark.parametrize(
    ("data", "length", "truncated"),
    [
        (b"." * 65536, 65536, False),
        (b"." + "é".encode() * 40000, 65535, True),
        (b"\xff" * 30000, 65535, True),
    ],
    ids=["exactly full", "inside a character", "not text"],
)
async def test_output_never_passes_64_kib(data, length, truncated):
    output = Output(Patterns())
    await output.append(data)

    text, was_cut = output.finish(is_whole=True)

    assert (len(text.encode()), was_cut) == (length, truncated)
