import json
import os
import resource

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_executor.commands.output import Output
from execbay_executor.protocol.limits import RECORDS, TAIL_BYTES
from execbay_executor.shell.kept_records import Ended, KeptRecords


def record(number, *writes, split=False, capacity=100_000, text=b"echo"):
    output = Output(split, capacity)
    for data, from_stderr in writes:
        output.append(data, from_stderr)
    names = {"id": f"{number:x}", "owner": "me", "token": "", "fingerprint": ""}
    summary = {**names, "error": None, "ended_at": number, "available_offset": output.ring.end}
    return Ended(summary, output, text)


@settings(deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.binary(max_size=20), st.booleans())),
    st.booleans(),
    st.integers(1, 50),
    st.integers(0, 100),
    st.integers(1, 30),
)
def test_a_kept_page_is_the_page_in_memory(tmp_path_factory, writes, split, capacity, offset, size):
    kept = KeptRecords(tmp_path_factory.mktemp("records"))
    summary, output, _ = ended = record(1, *writes, split=split, capacity=capacity)
    offset = min(offset, output.ring.end)

    assert kept.keep([ended]) == ["1"]

    start = max(offset, output.ring.start)
    assert kept.page("1", offset, size) == (summary, start, output.page(start, size))


def test_a_peek_has_the_whole_command_and_the_end_of_its_output(tmp_path):
    kept, text = KeptRecords(tmp_path), "é\n".encode() * 20_000
    kept.keep([ended := record(1, (b"x" * 70_000, False), (b"end", True), split=True, text=text)])

    assert kept.peek("1") == (ended.summary, text, b"x" * (TAIL_BYTES - 3) + b"end")
    assert kept.peek("2") is None


def test_a_record_from_before_commands_were_kept_whole_still_opens(tmp_path):
    summary = record(1, (b"old", False)).summary
    (tmp_path / "1").write_text(json.dumps({"summary": summary, "held_bytes": 3, "split": False}) + "\nold")

    assert KeptRecords(tmp_path).peek("1") == (summary, b"", b"old")


def test_the_records_that_ended_first_go_first(tmp_path):
    kept = KeptRecords(tmp_path)
    kept.keep([record(number) for number in reversed(range(RECORDS + 5))])

    assert [each["ended_at"] for each in kept.summaries()] == list(range(5, RECORDS + 5))
    assert len(os.listdir(tmp_path)) == RECORDS


def test_past_the_size_limit_old_output_goes_and_its_result_stays(tmp_path):
    kept = KeptRecords(tmp_path, most_bytes=110_000)
    for number in range(4):
        kept.keep([record(number, (b"x" * 50_000, False))])

    assert [kept.page(str(number), 0).offset for number in range(4)] == [50_000, 50_000, 0, 0]
    assert [each["id"] for each in kept.summaries()] == ["0", "1", "2", "3"]


def test_a_write_that_the_disk_cuts_short_keeps_the_result(tmp_path):
    kept, limits = KeptRecords(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        whole = kept.keep([record(1, (b"x" * 50_000, False)), record(2, (b"small", False))])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert whole == ["2"]
    assert kept.page("1", 0)[1:] == (50_000, [(b"", b"")])


def test_a_folder_that_cannot_be_made_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    kept = KeptRecords(tmp_path / "file")

    assert (kept.keep([record(1)]), kept.summaries(), kept.page("1", 0)) == ([], [], None)


@pytest.mark.parametrize(
    "make",
    [
        os.mkfifo,
        os.mkdir,
        lambda path: path.symlink_to("1"),
        lambda path: path.write_bytes(b"\xff\n"),
        lambda path: path.write_text("[" * 10_000),
        lambda path: path.write_text('{"summary": {}, "held_bytes": 0, "split": false}\n'),
    ],
)
def test_what_is_no_record_is_passed_over(tmp_path, make):
    kept = KeptRecords(tmp_path)
    kept.keep([record(1)])
    make(tmp_path / "2")

    assert kept.page("2", 0) is None
    assert [each["id"] for each in kept.summaries()] == ["1"]
