from datetime import UTC, datetime, timedelta

import pytest

from execbay_api.core.errors import ApiError
from execbay_api.features.workspaces.book import LIFETIME, Book, CrowdedError, Place
from execbay_crds.account import Account
from execbay_crds.meta import Metadata

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def account(**limits):
    return Account(metadata=Metadata(name="acme"), spec={"limits": limits})


def place(name, retry_id=None, size=1):
    return Place(name=name, retry_id=retry_id, storage_bytes=size, is_running=True)


@pytest.mark.parametrize("limits", [{"workspaces": 2}, {"running": 2}, {"storage": "2"}])
def test_places_and_workspaces_count_together_and_each_name_once(limits):
    book, limited, existing = Book(NOW), account(**limits), {"a": place("a")}
    book.reserve(limited, {}, place("a"))
    book.reserve(limited, existing, place("b"))

    with pytest.raises(CrowdedError):
        book.reserve(limited, existing, place("c"))
    book.release("b", 0)
    book.reserve(limited, existing, place("c"))


def test_a_full_account_is_refused_with_nothing_to_wait_for_but_a_retry_is_not():
    book, existing = Book(NOW), {"a": place("a", "key")}

    with pytest.raises(ApiError) as refusal:
        book.reserve(account(workspaces=1), existing, place("b"))
    book.reserve(account(workspaces=1), existing, place("a", "key"))

    assert (type(refusal.value), refusal.value.code, book.places) == (ApiError, "quota_exceeded", {})


def test_a_shared_place_is_as_large_as_the_larger_wish():
    book = Book(NOW)
    for size in (5, 1):
        book.reserve(account(), {}, place("a", size=size))

    assert book.places["a"][0].storage_bytes == 5


def test_one_key_makes_no_second_name():
    book = Book(NOW)
    book.reserve(account(), {}, place("a", "key"))

    with pytest.raises(ApiError, match="another body"):
        book.reserve(account(), {}, place("b", "key"))


def test_places_and_the_version_expire():
    book = Book(NOW)
    book.reserve(account(), {}, place("a"))
    book.release("b", 7)
    book.release("c", 5)

    later = [Book.parse(book.text(), NOW + age) for age in (LIFETIME / 2, LIFETIME, timedelta(minutes=1))]

    assert [(list(each.places), each.version) for each in later] == [(["a"], 7), ([], 7), ([], 0)]


@pytest.mark.parametrize("text", ["", "{", '{"places": 1}'])
def test_a_damaged_book_blocks_nothing(text):
    assert Book.parse(text, NOW) == Book(NOW)
