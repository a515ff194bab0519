"""The inbox, the timeline and the event stream."""

import json
import subprocess
import sys
from datetime import UTC, datetime

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from devloop.records.messages import Message
from devloop.store import journal
from devloop.store.folder import ProjectFolder
from devloop.store.step import Step
from tests.support.events import any_event

AT = datetime(2026, 5, 13, tzinfo=UTC)
SENDER = """
import sys
from pathlib import Path
from devloop.records.messages import Message
from devloop.store.folder import ProjectFolder

folder, name = ProjectFolder(Path(sys.argv[1])), sys.argv[2]
print(flush=True)
sys.stdin.read()
for number in range(25):
    for id in (f"{name}-{number}", f"both-{number}"):
        if folder.deliver(Message(id=id, kind="comment", author=name, text="x" * 10_000, at="2026-05-13T00:00:00Z")):
            print(id)
"""

any_text = st.text(st.characters(exclude_categories=[]) | st.sampled_from('\n\r\u2028\x85"\\📦庫'))
long_text = st.builds(lambda text, times: text * times, any_text, st.sampled_from([1, 40, 400]))
on_one_project = settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])


def message(message_id, text="Hello"):
    return Message(id=message_id, kind="comment", author="ann", text=text, at=AT)


def written(store, change):
    state = store.folder.snapshot()
    step = Step(state, AT)
    change(step)
    journal.apply(store.folder.root, step.changes(state))
    return step


def test_a_repeated_id_is_dropped_and_the_first_text_stands(tmp_path):
    folder = ProjectFolder(tmp_path / "new")
    first = message("1", "one\r\ntwo\u2028三\x85")

    assert [folder.deliver(each) for each in (first, message("2"), message("1", "other"))] == [True, True, False]
    assert folder.messages() == [first, message("2")]


def test_a_torn_message_is_not_read_and_can_be_sent_again(tmp_path):
    folder = ProjectFolder(tmp_path)
    (tmp_path / "inbox.ndjson").write_bytes(message("1").to_line() + message("2").to_line()[:20])
    assert folder.messages() == [message("1")]

    assert folder.deliver(message("2"))

    assert folder.messages() == [message("1"), message("2")]
    assert (tmp_path / "inbox.ndjson.torn").read_bytes() == message("2").to_line()[:20] + b"\n"


def test_two_processes_deliver_each_message_once_and_in_their_order(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", SENDER, tmp_path, "ann"], **pipes) as ann,
        subprocess.Popen([sys.executable, "-c", SENDER, tmp_path, "bob"], **pipes) as bob,
    ):
        for sender in (ann, bob):
            sender.stdout.readline()
        for sender in (ann, bob):
            sender.stdin.close()
        accepted = ann.stdout.read().split() + bob.stdout.read().split()

    ids = [each.id for each in ProjectFolder(tmp_path).messages()]
    assert sorted(accepted) == sorted(ids)
    for name in ("ann", "bob", "both"):
        assert [each for each in ids if each.startswith(name)] == [f"{name}-{number}" for number in range(25)]


@on_one_project
@given(kind=long_text, summary=long_text, ref=long_text, detail=st.text().map(lambda text: text * 100))
@example(kind="📦" * 99, summary="📦" * 999, ref="📦" * 999, detail="")
@example(kind="", summary='"' * 999, ref="\\" * 999, detail="\0" * 999)
def test_a_timeline_entry_is_one_line_of_at_most_1_kb_for_any_text(store, kind, summary, ref, detail):
    timeline = store.folder.root / "timeline.ndjson"
    before = timeline.read_bytes()

    written(store, lambda step: step.log("coder", kind, summary, ref, detail=detail))

    added = timeline.read_bytes().removeprefix(before)
    assert len(added) <= 1024
    assert len(added.decode().splitlines()) == 1
    assert json.loads(added)["summary"] == store.folder.timeline()[-1].summary


def test_a_summary_that_fits_is_kept_whole(store):
    written(store, lambda step: step.log("tester", "unit_failed", "庫" * 280, "unit/todo-be"))

    assert store.folder.timeline()[-1].summary == "庫" * 280


@on_one_project
@given(text=st.text(st.characters(codec="utf-8") | st.sampled_from('\n\r\u2028\x85"\\: ')))
@example(text="\n\nid: 99\nevent: project.shipped\ndata: {}\n\n")
@example(text="a file name that is not UTF-8: \\\udcff")
def test_an_event_is_read_back_as_it_was_for_any_text(store, text):
    [event] = written(
        store, lambda step: step.emit(any_event("agent.stream", {"chunk": text, "more": [{"text": text}]}))
    ).events

    assert store.folder.events(after=event.id - 1) == [event]


def test_readers_pass_over_a_line_that_is_still_being_written(store):
    folder = store.folder
    before = folder.events(), folder.timeline(), folder.snapshot()

    for name, start in {"stream.log": 'id: 9\nevent: x\ndata: {"a', "timeline.ndjson": "{", "bugs.ndjson": "{"}.items():
        with (folder.root / name).open("a") as log:
            log.write(start)

    assert (folder.events(), folder.timeline(), folder.snapshot()) == before
