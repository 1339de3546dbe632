"""Users keep these in Secrets, in Git and in sent mail, so the values here must work in every release."""

import pytest

from execbay_crds.link import ShareLink
from execbay_crds.passwords import Hash

STORED = "$scrypt$ln=15,r=8,p=3$Klz9xcIk5nHda1M+fHNMLw$xA7ITIP8IOcqBNvbbecuCYtGdLkM9VxMXX/GzPB1tlg"


def test_a_stored_hash_opens_however_the_accent_is_typed():
    stored = Hash.parse(STORED)

    assert str(stored) == STORED
    assert stored.matches("caf\N{LATIN SMALL LETTER E WITH ACUTE} au lait")
    assert stored.matches("cafe\N{COMBINING ACUTE ACCENT} au lait")
    assert not stored.matches("cafe au lait")


@pytest.mark.parametrize("cost", ["ln=20,r=8,p=3", "ln=10,r=8,p=3", "ln=15,r=1,p=3", "ln=15,r=8,p=9"])
def test_a_hash_that_is_too_weak_or_too_costly_is_no_hash(cost):
    assert Hash.parse(STORED.replace("ln=15,r=8,p=3", cost)) is None


def test_a_link_keeps_its_url():
    link = ShareLink.model_validate(
        {"metadata": {"name": "report", "uid": "L"}, "spec": {"workspace": "demo", "path": "out/a.pdf"}}
    )

    assert link.url("", "key") == "/v1/links/report/106576caabeefc8a78325170fa6de7fafb540b72/a.pdf"
