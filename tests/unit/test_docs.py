import itertools
import re

import pytest

from devenv import references
from tests.pages import PAGES, ROOT


def anchors(page):
    titles = (text.content for tag, text in itertools.pairwise(PAGES[page]) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each that stays in the repository."""
    for token in (child for each in PAGES[page] for child in each.children or ()):
        if (target := token.attrGet("href") or token.attrGet("src")) and "://" not in target:
            path, _, anchor = target.partition("#")
            file = (ROOT / page).parent / path if path else ROOT / page
            yield str(file.resolve().relative_to(ROOT)), anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    assert [
        (file, anchor)
        for file, anchor in links(page)
        if not (ROOT / file).exists() or (anchor and anchor not in anchors(file))
    ] == []


def test_every_page_is_linked():
    assert PAGES.keys() - {file for page in PAGES for file, _ in links(page) if file != page} == {"README.md"}


def test_every_promise_names_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text()))
    sources = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))

    assert named
    assert named - set(re.findall(r"def (test_\w+)", sources)) == set()


def test_the_references_are_current():
    assert {file: file.read_text() for file in references.pages()} == references.pages(), "run hack/generate"
