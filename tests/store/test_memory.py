from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import frontmatter
import pytest
from structlog.testing import capture_logs

from devloop.records.errors import Rejected
from devloop.store.memory import Memory

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def record(folder, topic, content="Use REST.", relevance=0.9, project="p-aaaaaa", private=False, days_ago=0):
    at = NOW - timedelta(days=days_ago)
    Memory(folder).record("architect", topic, content, relevance, project_id=project, private=private, now=at)


def recall(folder, private=False):
    return Memory(folder).recall("architect", private=private, now=NOW)


def topics(section):
    return [line.removeprefix("### ") for line in section.splitlines() if line.startswith("### ")]


def test_with_no_memory_there_is_no_section(tmp_path):
    assert recall(tmp_path / "missing") == ""


def test_a_lesson_is_recalled_for_its_role_alone(tmp_path):
    record(tmp_path, "API style")
    assert recall(tmp_path) == "## Memory (from prior projects)\n### API style\n```\nUse REST.\n```"
    assert Memory(tmp_path).recall("pm", private=True, now=NOW) == ""


def test_the_same_topic_is_replaced_and_keeps_its_count(tmp_path):
    record(tmp_path, "API style")
    recall(tmp_path)
    record(tmp_path, " api  Style", "---\nUse RPC.", project="p-bbbbbb")
    recall(tmp_path)
    [path] = (tmp_path / "architect").iterdir()
    post = frontmatter.loads(path.read_text())
    assert (path.name, post.content) == ("api-style.md", "---\nUse RPC.")
    assert (post["agent"], post["hits"], post["project_refs"]) == ("architect", 2, ["p-aaaaaa", "p-bbbbbb"])


def test_five_are_chosen_by_relevance_and_recency(tmp_path):
    lessons = {"a": (1, 400), "b": (0.5, 0), "c": (0.9, 0), "d": (0.9, 30), "e": (1, 200), "f": (0.8, 0), "g": (0.4, 0)}
    for topic, (relevance, days_ago) in lessons.items():
        record(tmp_path, topic, relevance=relevance, days_ago=days_ago)
    assert topics(recall(tmp_path)) == ["c", "f", "d", "b", "e"]
    assert "hits: 0" in (tmp_path / "architect/g.md").read_text()


def test_any_topic_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    awkward = ["C++", "C#", "../../up", "..", "认证方式", "📦", "a\0b", "𠮷" * 119 + "a", "𠮷" * 119 + "b"]
    for topic in awkward:
        record(tmp_path / "memory", topic)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.parent for path in files] == [tmp_path / "memory/architect"] * len(awkward)
    assert "认证方式.md" in [path.name for path in files]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"content": "字" * 2800}, "8 KB"),
        ({"content": " "}, "content"),
        ({"topic": ""}, "topic"),
        ({"topic": "t" * 121}, "120"),
        ({"relevance": 1.5}, "relevance"),
        ({"relevance": float("nan")}, "relevance"),
    ],
)
def test_a_bad_lesson_is_rejected_and_the_old_one_stays(tmp_path, changes, reason):
    record(tmp_path, "style")
    with pytest.raises(Rejected, match=reason):
        record(tmp_path, **{"topic": "style", "content": "New.", **changes})
    assert "Use REST." in recall(tmp_path)


def test_what_a_private_project_taught_never_reaches_a_public_one(tmp_path):
    record(tmp_path, "style")
    record(tmp_path, "style", "Secret.", project="p-secret", private=True)
    assert "Secret." in recall(tmp_path, private=True)
    assert recall(tmp_path) == ""
    record(tmp_path, "style", "Open.")
    assert "Open." in recall(tmp_path)
    assert "secret" not in (tmp_path / "architect/style.md").read_text().lower()


def test_a_file_that_a_person_wrote_is_read_as_private_and_keeps_their_fields(tmp_path):
    (tmp_path / "architect").mkdir()
    path = tmp_path / "architect/mine.md"
    text = "\ufeff---\nagent: architect\ntopic: Mine\nlast_updated: 2026-02-01T10:00:00Z\nby: Ada\n---\nUse tabs.\n"
    path.write_bytes(text.replace("\n", "\r\n").encode())
    assert recall(tmp_path) == ""
    assert topics(recall(tmp_path, private=True)) == ["Mine"]
    assert "by: Ada" in path.read_text()


@pytest.mark.parametrize(
    "damage", [b"", b"\xff\xfe", b"---\ntopic: [\n---\nx", b"---\n1: 2\n---\nx", b"x" * 9000], ids=len
)
def test_a_damaged_file_is_skipped_and_logged(tmp_path, damage):
    record(tmp_path, "good")
    (tmp_path / "architect/bad.md").write_bytes(damage)
    with capture_logs() as logs:
        assert topics(recall(tmp_path)) == ["good"]
    assert logs[0]["path"].endswith("bad.md")


def test_no_hit_is_lost_between_threads(tmp_path):
    record(tmp_path, "style")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(recall, [tmp_path] * 20))
    assert "hits: 20" in (tmp_path / "architect/style.md").read_text()
