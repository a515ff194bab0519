"""Steps: what is in memory, on disk, in git and published stays one and the same."""

import asyncio
import subprocess
from datetime import UTC, datetime

import pytest

from devloop.concurrency import uninterrupted
from devloop.git import GitError
from devloop.records.state.progress import Commit
from devloop.store.project_store import ProjectStore
from tests.support.events import any_event


def git(store, *args):
    return subprocess.run(["git", *args], cwd=store.folder.root, check=True, capture_output=True, text=True).stdout


async def commit_file(store, path, subject="code: a file"):
    async with store.step() as step:
        step.write(path, b"content")
        step.commit(Commit(kind="code", subject=subject, author="coder", paths=[path.partition("/")[0]]))


async def count(store):
    async with store.step() as step:
        await asyncio.sleep(0)
        step.set_project(token_used=step.state.project.token_used + 1)
        step.emit(any_event("counted", {}))


async def fail_halfway(store):
    """Gives the obstacle: a folder where the step wants a file."""
    obstacle = store.folder.root / "second"
    obstacle.mkdir()
    with pytest.raises(IsADirectoryError):  # noqa: PT012
        async with store.step() as step:
            step.write_tree({"first": b"1", "second": b"2"})
            step.set_project(token_used=10)
            step.emit(any_event("interrupted", {}))
    return obstacle


async def test_steps_from_many_tasks_lose_no_change(store, published):
    await asyncio.gather(*(count(store) for _ in range(10)))

    assert store.state.project.token_used == 10
    assert store.folder.snapshot() == store.state
    assert store.folder.events(after=published[0].id - 1) == published


async def test_a_step_whose_block_raises_leaves_no_trace(store, published):
    before = store.state

    with pytest.raises(ZeroDivisionError):  # noqa: PT012
        async with store.step() as step:
            step.write("file", b"")
            step.emit(any_event("never", {}))
            step.set_project(token_used=1 // 0)

    assert store.state == before == store.folder.snapshot()
    assert not (store.folder.root / "file").exists()
    assert published == []


async def test_an_event_is_on_disk_when_it_is_published(store):
    seen = []
    watched = ProjectStore(store.folder, store.state, now, lambda event: seen.append(event in store.folder.events()))

    await count(watched)

    assert seen == [True]


async def test_a_step_that_is_cancelled_while_writing_ends_first(store):
    task = asyncio.create_task(count(store))
    for _ in range(2):  # into the block, and out of it
        await asyncio.sleep(0)

    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task

    assert store.state.project.token_used == store.folder.project().token_used == 1


async def test_a_step_that_failed_halfway_is_finished_and_published_before_the_next(store, published):
    obstacle = await fail_halfway(store)
    with pytest.raises(IsADirectoryError):
        await count(store)
    assert published == []

    obstacle.rmdir()
    await count(store)

    assert obstacle.read_bytes() == b"2"
    assert store.state.project.token_used == 11
    assert [event.name for event in published] == ["interrupted", "counted"]


async def test_a_step_that_an_earlier_owner_left_unfinished_is_never_written_over(store):
    (await fail_halfway(store)).rmdir()
    successor = ProjectStore(store.folder, store.folder.snapshot(), now, lambda _: None)

    await count(successor)

    assert (store.folder.root / "second").read_bytes() == b"2"
    assert store.folder.project().token_used == 11


async def test_within_a_step_the_later_change_to_a_path_wins(store):
    async with store.step() as step:
        step.replace_folder("replaced", {"old": b""})
        step.replace_folder("replaced", {"new": b""})
        step.replace_folder("removed/inner", {"file": b""})
        step.write("removed-not", b"")
        step.remove("removed")
        step.remove("back")
        step.write("back", b"")

    root = store.folder.root
    assert [path.name for path in (root / "replaced").iterdir()] == ["new"]
    assert [name for name in ("removed", "removed-not", "back") if (root / name).exists()] == ["removed-not", "back"]


async def test_a_failed_commit_is_a_warning_and_is_made_later_in_its_turn(store, published):
    lock = store.folder.root / ".git/index.lock"
    held = lock.open("w")

    await commit_file(store, "one", "first")

    assert store.folder.timeline()[-1].kind == "git_commit_failed"
    assert [commit.subject for commit in store.folder.snapshot().progress.commits] == ["first"]
    assert published == []
    with pytest.raises(GitError, match=r"index\.lock"):
        await store.catch_up_git()

    held.close()
    await commit_file(store, "two", "second")

    assert git(store, "log", "-2", "--format=%s", "--name-only").split() == ["second", "two", "first", "one"]
    assert [event.data["sha"] for event in published] == git(store, "rev-list", "-2", "--reverse", "HEAD").split()
    assert store.folder.snapshot().progress.commits == []


@pytest.mark.parametrize("was_made", [False, True])
async def test_a_commit_that_a_kill_cut_off_holds_only_its_own_step_and_is_told_once(store, published, was_made):
    commit = store.git.commit

    async def killed(*args):
        if was_made:
            await commit(*args)
        raise InterruptedError

    store.git.commit = killed
    with pytest.raises(InterruptedError):
        await commit_file(store, "one", "first")
    reopened = ProjectStore(store.folder, store.folder.snapshot(), store.clock, published.append)

    async with reopened.step() as step:
        step.write("one", b"later")
        step.commit(Commit(kind="code", subject="second", author="coder", paths=["one"]))

    assert git(store, "log", "-2", "--format=%s").split() == ["second", "first"]
    assert (git(store, "show", "HEAD~:one"), git(store, "show", "HEAD:one")) == ("content", "later")
    assert [event.data["sha"] for event in published] == git(store, "rev-list", "-2", "--reverse", "HEAD").split()


async def test_a_commit_that_changes_nothing_is_skipped_without_an_event(store, published):
    await commit_file(store, "one")
    await commit_file(store, "one")

    assert [event.name for event in published] == ["git.committed"]
    assert store.state.progress.commits == []


async def test_a_subject_is_one_line_that_mentions_nobody_and_closes_nothing(store):
    await commit_file(store, "one", "fixes #1\n\n@org/everyone \0" + "x" * 500)

    message = git(store, "log", "-1", "--format=%B").strip()
    assert message.replace("\u2060", "") == "fixes #1 @org/everyone ".ljust(99, "x") + "…"
    assert "#1" not in message
    assert "@org" not in message


@pytest.mark.parametrize("name", ["project.json", "data/seed.csv", "history/log.py"])
async def test_a_units_file_is_committed_though_its_name_is_ignored_elsewhere(store, name):
    paths = [f"units/notes-be/code/{name}", f"units/notes-be/tests/{name}"]

    for path in paths:
        await commit_file(store, path)

    assert git(store, "ls-files", "units").split() == paths


def now():
    return datetime.now(UTC)


async def test_a_stop_outlasts_the_failure_of_the_work_that_it_waited_for():
    async def work():
        stopped.cancel()
        await asyncio.sleep(0)
        raise GitError("refused")

    stopped = asyncio.create_task(uninterrupted(work()))
    await asyncio.wait([stopped])

    assert stopped.cancelled()


async def test_deferred_events_outlast_a_failed_step_and_go_ahead_of_the_next_ones_own(store):
    last = store.state.progress.last_event_id
    store.emit_with_next_step(any_event("first", {}))
    store.emit_with_next_step(any_event("second", {}))
    with pytest.raises(ZeroDivisionError):
        async with store.step() as step:
            step.set_project(token_used=1 // 0)
    assert store.folder.events(last) == []

    await count(store)
    await count(store)

    assert [event.name for event in store.folder.events(last)] == ["first", "second", "counted", "counted"]
