"""Reading tasks as people save them."""

import shutil

import pytest

from devloop.evaluation.tasks import load_tasks
from devloop.records.errors import UsageError
from tests.evaluation.support import write_task

MANIFEST = b'kind = "service"\ntest = "true"\ncount = 1\n'


def test_a_byte_order_mark_crlf_and_caches_make_no_other_task(task):
    (task / "requirement.md").write_text("Greet.\n\nPolitely.\n")
    [clean] = load_tasks(task)
    for name in ("requirement.md", "task.toml"):
        (task / name).write_bytes(b"\xef\xbb\xbf" + (task / name).read_bytes().replace(b"\n", b"\r\n"))
    for cache in ("__pycache__", ".pytest_cache"):
        (task / "tests" / cache).mkdir()
        (task / "tests" / cache / "left").touch()

    assert load_tasks(task) == [clean]


def test_the_tenth_round_comes_after_the_ninth(task):
    rounds = [f"Round {number}" for number in range(1, 12)]

    assert load_tasks(write_task(task, feedback=rounds))[0].words.feedback == rounds


def test_a_task_is_chosen_by_its_name_or_its_path_and_the_others_are_not_read(task, monkeypatch):
    (write_task(task.parent / "broken") / "task.toml").unlink()
    (task.parent / "notes").mkdir()
    monkeypatch.chdir(task)

    assert [each.name for each in load_tasks(task.parent, ["greeter", "tasks/greeter/"])] == ["greeter"]
    assert [each.name for each in load_tasks(task.relative_to(task))] == ["greeter"]
    with pytest.raises(UsageError, match=r"has no task 'greet'\. It has: broken, greeter\."):
        load_tasks(task.parent, ["greet"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("requirement.md", None, "No such file"),
        ("requirement.md", b" \n", "is empty"),
        ("requirement.md", "Greet".encode("utf-16"), "not UTF-8"),
        ("requirement.md", b"x" * 200_001, "longer than the limit"),
        ("task.toml", None, "No such file"),
        ("task.toml", b"kind = service", "not valid TOML: Invalid value (at line 1"),
        ("task.toml", MANIFEST.replace(b"count", b"cont"), "There is no key `cont`. Did you mean `count`?"),
        ("task.toml", MANIFEST.replace(b'test = "true"', b""), "`test` is missing"),
        ("task.toml", MANIFEST.replace(b"true", b" "), "`test` is empty"),
        ("task.toml", MANIFEST.replace(b"service", b"web"), "`kind`: Input should be 'service', 'command', "),
        ("task.toml", MANIFEST + b'packages = "requests"', "`packages`: Input should be a valid list"),
        ("feedback-1.md", b"", "is empty"),
        ("feedback-2.md", b"More.", "the next round is feedback-1.md"),
        ("feedback.md", b"More.", "named feedback-1.md"),
        ("tests", None, "missing or has no files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_task_is_refused_with_the_file_and_the_cause(task, name, content, cause):
    if content is not None:
        (task / name).write_bytes(content)
    elif name == "tests":
        shutil.rmtree(task / name)
    else:
        (task / name).unlink()

    with pytest.raises(UsageError) as refusal:
        load_tasks(task.parent)

    assert str(task / name) in str(refusal.value)
    assert cause in str(refusal.value)


def test_a_folder_with_no_task_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no task"):
        load_tasks(tmp_path)
    with pytest.raises(UsageError, match=r"Can't read .*nowhere: No such file"):
        load_tasks(tmp_path / "nowhere")
