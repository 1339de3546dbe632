import hashlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_api.pages.screen import screen
from tests.pages import ROOT

PIECES = ["\x1b", "[", "]", "m", ";", "31", "38;5", "\x07", "\r", "\n", "<b>", '"', "\u202e", "\x9b", "a"]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("a\r\nb\r\n", "a\nb\n"),
        ("1%\r50%\r100%\ndone", "100%\ndone"),
        ("\x1b[1;31mno\x1b[0m ok", '<span class="red bold">no</span> ok'),
        ("\x1b[92ma\nb\x1b[39mc", '<span class="green">a</span>\n<span class="green">b</span>c'),
        ("\x1b[38;5;31ma\x1b[48;2;31;1;1mb", "ab"),
        ("\x1b[8;30mhidden?", "hidden?"),
        ("\x1b]8;;http://a.test\x1b\\words\x1b]8;;\x07\x1b[2K\x1b(B", "words"),
        ("\x1b]0;never closed", "\\e]0;never closed"),
        ("cut \x1b[3", "cut "),
        ("<b>\u202e\0", "&lt;b&gt;[U+202E][U+0000]"),
    ],
)
def test_output_is_shown_as_a_terminal_leaves_it(output, shown):
    assert screen(output) == shown


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_output_brings_no_markup_and_no_control_character(output):
    rest = re.sub(r'<span class="[a-z ]+">|</span>', "", str(screen(output)))

    assert not re.search(r'[<>"]|[^\n -~]', rest)


def test_the_copy_of_xterm_is_what_hack_vendor_wrote():
    sums = dict(line.split()[::-1] for line in (ROOT / "hack/vendored/SHA256SUMS").read_text().splitlines())
    files = [ROOT / "hack/vendored/package-lock.json", *ROOT.glob("api/execbay_api/pages/static/xterm/*")]

    assert {str(f.relative_to(ROOT)): hashlib.sha256(f.read_bytes()).hexdigest() for f in files} == sums
