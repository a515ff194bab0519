"""Reading a part of a long log."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devloop.records.logs import Event
from devloop.store import stream, tail
from devloop.store.stream import event_frame, next_events
from devloop.store.tail import last_lines


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "log"


def event(number, text):
    return Event(project_id="p", id=number, name="notice", data={"text": text})


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/thread-self/io").read_text())[1])


@given(st.lists(st.text("a库\r", max_size=9).map(str.encode)), st.sampled_from([b"", b"torn"]), st.integers(1, 5))
def test_pages_from_the_end_hold_each_whole_line_once(log, lines, torn, count):
    log.write_bytes(b"".join(line + b"\n" for line in lines) + torn)
    found = []

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tail, "_BLOCK", 4)
        while page := last_lines(log, count, found[-1][0] if found else None):
            assert len(page) == min(count, len(lines) - len(found))
            found += page

    assert [line for _, line in found] == lines[::-1]


@given(
    st.lists(st.sampled_from(["", "\nid: 99\n\n", "库" * 30])), st.integers(0, 20), st.integers(1, 150), st.booleans()
)
def test_batches_hold_each_event_after_an_id_once(log, texts, after, batch_bytes, is_torn):
    events = [event(number, text) for number, text in enumerate(texts, start=5)]
    log.write_bytes(b"".join(map(event_frame, events)) + event_frame(event(1000, "torn"))[:-5] * is_torn)
    found = []

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_BATCH_BYTES", batch_bytes)
        while batch := next_events(log, "p", found[-1].id if found else after):
            found += batch

    assert found == [each for each in events if each.id > after]


def test_the_end_of_a_long_log_is_served_without_reading_it_all(log):
    log.write_bytes(b"".join(event_frame(event(number, "x" * 1000)) for number in range(1, 20_001)))
    before = bytes_read()

    lines, events = last_lines(log, 100), next_events(log, "p", 19_990)

    assert (len(lines), [each.id for each in events]) == (100, list(range(19_991, 20_001)))
    assert bytes_read() - before < log.stat().st_size / 20
