"""The step record: wherever the process dies, the next start finds all of a step or none of it."""

import os
import shutil

import pytest

from devloop.store import journal

BEFORE = {
    "state.json": b"old",
    "draft/deep/left.py": b"left",
    "code/stale.py": b"stale",
    "code/part": b"a file that becomes a folder",
    "kept.txt": b"kept",
    "log.ndjson": b"1\n",
}
CHANGES = journal.Changes(
    removed=["draft", "never-there"],
    emptied=["code"],
    written={"code/part/new.py": b"\xff\0new", "run": b"#!/bin/sh\n", "state.json": b"new"},
    appended={"log.ndjson": b"2\n3\n", "logs/fresh.ndjson": b"a\n"},
)
AFTER = {
    "state.json": b"new",
    "code/part/new.py": b"\xff\0new",
    "run": b"#!/bin/sh\n",
    "kept.txt": b"kept",
    "log.ndjson": b"1\n2\n3\n",
    "logs/fresh.ndjson": b"a\n",
}


@pytest.fixture
def root(tmp_path):
    for name, content in BEFORE.items():
        path = tmp_path / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "root"


def contents(root):
    """Without the temporary files that a death leaves, which nothing reads."""
    paths = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".tmp")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def deaths_during(work, root):
    """Copies of the folder as a kill would leave it, one for each call that changes the disk."""
    copies = []

    def copying_first(call):
        def copy_and_call(*args, **kwargs):
            copies.append(shutil.copytree(root, root.with_name(f"{root.name}-{len(copies)}")))
            return call(*args, **kwargs)

        return copy_and_call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fsync", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        work(root)
    return copies


def apply(root):
    journal.apply(root, CHANGES)


def test_a_step_removes_empties_writes_and_appends(root):
    apply(root)

    assert contents(root) == AFTER


def test_a_death_at_any_write_leaves_nothing_done_or_all_of_it_to_be_finished(root):
    copies = deaths_during(apply, root)
    recorded = [(copy / "step.json").exists() for copy in copies]
    assert sum(contents(copy) not in (BEFORE, AFTER) for copy in copies) > 15

    for copy in copies:
        journal.finish(copy)

    untouched = recorded.index(True)
    assert [contents(copy) for copy in copies] == [BEFORE] * untouched + [AFTER] * (len(copies) - untouched)


def test_a_second_death_while_finishing_changes_nothing(root):
    almost_done = [copy for copy in deaths_during(apply, root) if (copy / "step.json").exists()][-1]

    copies = deaths_during(journal.finish, almost_done)
    for copy in copies:
        journal.finish(copy)

    assert len(copies) > 10
    assert all(contents(copy) == AFTER for copy in copies)


@pytest.mark.parametrize(
    ("left", "finished"),
    [(b"1\n2", b"1\n2\n3\n"), (b"1\n2\n", b"1\n2\n3\n"), (b"1\n\0\0\0\0", b"1\n2\n3\n"), (b"", b"2\n3\n")],
    ids=["mid-line", "between lines", "zeros after a power cut", "emptied by someone"],
)
def test_a_log_that_was_being_appended_to_gets_each_line_once(root, left, finished):
    copy = next(copy for copy in deaths_during(apply, root) if (copy / "step.json").exists())
    (copy / "log.ndjson").write_bytes(left)

    journal.finish(copy)

    assert contents(copy) == AFTER | {"log.ndjson": finished}


@pytest.mark.parametrize("whole", [b"", b"1\n"])
def test_a_torn_last_line_is_set_aside_before_more_is_appended(root, whole):
    (root / "log.ndjson").write_bytes(whole + b'{"half": "\xe5\x9c')

    apply(root)

    assert (root / "log.ndjson").read_bytes() == whole + b"2\n3\n"
    assert (root / "log.ndjson.torn").read_bytes() == b'{"half": "\xe5\x9c\n'


def test_emptying_keeps_the_folder_itself_and_follows_no_link(root, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/precious").write_text("precious")
    (root / "code/link").symlink_to(tmp_path / "outside")
    (root / "draft/deep/link").symlink_to(tmp_path / "outside")
    (root / "draft/deep").chmod(0o500)
    mounted = os.open(root / "code", os.O_RDONLY)

    apply(root)

    assert os.path.samestat(os.fstat(mounted), (root / "code").stat())
    os.close(mounted)
    assert contents(root) == AFTER
    assert (tmp_path / "outside/precious").read_text() == "precious"
