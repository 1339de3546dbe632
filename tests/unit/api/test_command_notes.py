import shlex

import pytest

from execbay_api.features.vault.command_notes import TEXT_BYTES, masked_text
from execbay_api.features.vault.patterns import Patterns, forms_of
from execbay_crds import keys

SECRET = "it's hunter2"
PATTERNS = Patterns(forms_of(SECRET.encode()))


def test_arguments_keep_their_bounds():
    argv = ["sh", "-c", "echo 'a  b'\n", "", "é"]

    assert shlex.split(masked_text(argv, PATTERNS)["text"]) == argv


def test_a_secret_is_masked_before_quoting_changes_it():
    assert masked_text(["login", SECRET], PATTERNS) == {"text": "login '***'", "truncated": False}


@pytest.mark.parametrize("mint", [keys.mint, keys.mint_for_account])
def test_a_minted_key_is_masked(mint):
    command = f"curl -H 'Authorization: Bearer {mint('team-a', 'demo')}' x"

    assert masked_text(command, Patterns())["text"] == "curl -H 'Authorization: Bearer ***' x"


@pytest.mark.parametrize("more", [0, 1])
def test_the_limit_is_exact(more):
    kept = masked_text("." * (TEXT_BYTES + more), PATTERNS)

    assert kept == {"text": "." * TEXT_BYTES, "truncated": bool(more)}


@pytest.mark.parametrize("inside", range(1, len(SECRET)))
def test_the_limit_leaves_no_part_of_a_secret(inside):
    padding = "." * (TEXT_BYTES - inside)

    assert masked_text(padding + SECRET, PATTERNS) == {"text": padding, "truncated": True}
