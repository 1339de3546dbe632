"""Output is exact, paged and bounded."""

import base64
import hashlib

from tests.cluster.agent import ok, refused

KIB, MIB = 1024, 1024 * 1024


def test_invalid_utf8_nul_and_no_last_newline(agent):
    result = agent.run(r"printf 'a\xff\x00b\xe2\x82'")

    assert result["bytes"] == b"a\xff\0b\xe2\x82"
    assert result["output"] == "a\ufffd\0b\ufffd"


def test_a_character_split_between_two_writes(agent):
    session = agent.start(r"printf '\xe2\x82'; read; printf '\xac'")
    first = agent.read(session, wait=20)
    assert (first["output"], first["next_offset"]) == ("", 2)

    ok(agent.input(session, text="\n"))

    assert agent.finish(first)["output"] == "€"


def test_pages_hold_256_kib_and_split_no_character(agent):
    pages = list(agent.pages(ok(agent.exec("python -c \"print('€' * 200000, end='')\""))))

    assert [page["next_offset"] for page in pages] == [256 * KIB, 512 * KIB, 600_000]
    assert "".join(page["output"] for page in pages) == "€" * 200_000


def test_only_the_last_4_mib_are_kept(agent):
    first = ok(agent.exec("head -c 6000000 /dev/urandom | tee random"))
    assert (first["truncated"], first["offset"]) == (True, 6_000_000 - 4 * MIB)

    result = agent.finish(first)

    assert not result["truncated"]
    assert (
        hashlib.sha256(result["bytes"]).hexdigest() == agent.sh(f"tail -c {4 * MIB} random | sha256sum")[:64]
    )


def test_an_offset_past_the_end_is_refused(agent):
    session = agent.run("echo hi")

    assert "offset" in refused(agent.get(f"v1/sessions/{session['id']}?offset=4"), 422, "invalid_request")


def test_a_1_mib_heredoc_runs(agent):
    text = "a line with 'quotes', $dollars and ü\n" * 30_000
    assert len(text) > MIB

    assert agent.sh(f"sha256sum <<'END'\n{text}END")[:64] == hashlib.sha256(text.encode()).hexdigest()


def test_split_keeps_stdout_and_stderr_apart(agent):
    script = "import sys\nfor _ in range(3000):\n print('é' * 50); print('€' * 50, file=sys.stderr)"
    pages = list(agent.pages(ok(agent.exec(argv=["python", "-c", script], split=True))))

    assert len(pages) > 2
    assert "".join(page["stdout"] for page in pages) == ("é" * 50 + "\n") * 3000
    assert (
        b"".join(base64.b64decode(page["stderr_base64"]) for page in pages).decode()
        == ("€" * 50 + "\n") * 3000
    )


def test_output_of_a_process_substitution_is_not_cut_off(agent):
    assert agent.sh("echo late > >(cat)") == "late"
