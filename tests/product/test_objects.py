"""Commits are made, read and merged with no working tree."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import pytest

from devloop.git import GitError
from devloop.product import commit_files, objects, plumbing
from devloop.product.objects import Conflict, Match, ObjectStore
from devloop.records.change.patch import File, Patch
from devloop.records.errors import Rejected
from tests.product.support import NOT_UTF8, add_submodules, changed, commit, fetched, repository, texts
from tests.publish.people import git


async def test_a_difference_committed_again_gives_the_same_tree(store):
    old = await changed(store, None, {"a": "1", "gone": "2", "file": "3", "folder/x": "4"})
    files = {"a": "5", "file/x": "6", "folder": "7", NOT_UTF8: "8", "-x\n*": "9"}
    new = await changed(store, old, {"gone": None, "file": None, "folder/x": None, **files})

    again = await store.commit(old, await store.diff(old, new), "Again", "coder")

    assert await texts(store, again) == files
    assert await store.diff(new, again) == Patch()
    assert git(store.path, "fsck", "--strict", "--no-dangling") == ""


async def test_a_commit_has_its_author_and_message_and_can_be_repeated(store):
    args = (None, Patch(), "--amend\n\n# Why", "Ann Lee <ann@example.org>")
    first, second = [await store.commit(*args, when=datetime(2020, 1, 1, tzinfo=UTC)) for _ in range(2)]

    assert first == second
    assert git(store.path, "log", "--format=%an|%ae|%cn|%as|%B", first) == (
        "Ann Lee|ann@example.org|Ann Lee|2020-01-01|--amend\n\n# Why"
    )


async def test_a_patch_whose_content_is_missing_makes_no_commit(store):
    with pytest.raises(GitError, match="lacks aaaa"):
        await store.commit(None, Patch(written={"a": File(blob="a" * 40)}), "A change", "coder")


async def test_reading_follows_links_only_inside_the_repository(store, tmp_path, monkeypatch):
    (secret := tmp_path / "secret").write_text("canary")
    links = {"CLAUDE.md": Path("docs/AGENTS.md"), "out": secret, "up": Path("../secret"), "loop": Path("loop")}
    folder = repository(tmp_path / "repo", {"docs/AGENTS.md": "Rules", "large": "123456", **links})
    files = await store.files(await fetched(store, folder))
    monkeypatch.setattr(commit_files, "MAX_READ_BYTES", 5)

    assert [await files.read(path) for path in ("CLAUDE.md", "./docs/AGENTS.md")] == [b"Rules"] * 2
    for path in ("out", "up", "loop", "docs", "missing", "../secret", str(secret), ""):
        assert await files.read(path) is None
    with pytest.raises(Rejected, match="too large"):
        await files.read("large")


async def test_reads_that_wait_together_share_a_process_and_outlive_a_cancelled_one(store, monkeypatch):
    contents = {f"file{number}": f"text {number % 40}" for number in range(50)}
    files, reading, started = await store.files(await changed(store, None, contents)), plumbing.reading, []
    monkeypatch.setattr(plumbing, "reading", lambda git: started.append(git) or reading(git))
    reads = [asyncio.create_task(files.read(path)) for path in contents]
    await asyncio.sleep(0)
    reads[1].cancel()
    reads[0].cancel()

    assert [each.decode() for each in await asyncio.gather(*reads[2:])] == list(contents.values())[2:]
    assert len(started) <= 2


async def test_search_finds_lines_of_text_files(store):
    head = await changed(store, None, {"a.py": "x\nid = 12\n", f"b/{NOT_UTF8}": "ID = 3", "c": "\0id = 4"})

    assert await store.search(head, r"id = \d+") == [Match("a.py", 2, "id = 12")]
    assert await store.search(head, "id", paths=["*.txt"], ignore_case=True) == [Match(f"b/{NOT_UTF8}", 1, "ID = 3")]
    assert await store.search(head, "--nothing") == []
    with pytest.raises(Rejected, match="parenthesis"):
        await store.search(head, "(")


async def test_attributes_hide_nothing_of_a_diff_and_a_long_one_says_that_it_is_cut(store, monkeypatch):
    old = await changed(store, None, {".gitattributes": "* -diff\n", "a": "old\n"})
    new = await changed(store, old, {"a": "new\n"})

    assert (await store.diff_text(old, new)).endswith("-old\n+new\n")
    monkeypatch.setattr(objects, "MAX_TEXT_BYTES", 10)
    assert await store.diff_text(old, new) == "diff --git\n[The rest of the diff is left out.]\n"


async def test_merging_is_three_way_and_names_what_conflicts(store):
    base = await changed(store, None, {NOT_UTF8: "1\n2\n3\n"})
    ours, theirs, rival = [await changed(store, base, {NOT_UTF8: t}) for t in ("a\n2\n3\n", "1\n2\nc\n", "b\n2\n3\n")]

    merged = await store.merge(ours, theirs, "Merge", "devloop")

    assert await texts(store, merged) == {NOT_UTF8: "a\n2\nc\n"}
    assert [await store.merge(*pair, "Merge", "devloop") for pair in [(ours, merged), (merged, theirs)]] == [merged] * 2
    with pytest.raises(Conflict) as conflict:
        await store.merge(ours, rival, "Merge", "devloop")
    assert conflict.value.paths == [NOT_UTF8]


async def test_a_kept_name_is_written_past_the_lock_of_a_killed_git(store):
    first = await changed(store, None, {"a": "1"})
    second = await changed(store, first, {"a": "2"})
    await store.keep("p-1/head", first)
    (store.path / "refs/kept/p-1/head.lock").touch()

    await store.keep("p-1/head", second)

    assert (await store.kept("p-1/head"), await store.kept("p-2/head")) == (second, None)


async def test_a_bundle_carries_trees_with_their_submodules_and_version(store, tmp_path):
    inner = commit(repository(tmp_path / "data", {"old": "0"}), {"cases": "1"})
    folder = repository(tmp_path / "repo", {"large": bytes(range(256)).hex() + str(list(range(3000)))})
    git(folder, "tag", "v1.0")
    add_submodules(folder, {"data": ("../data", inner)})
    base = await fetched(store, folder)
    head = await changed(store, base, {"new": "2"})
    worker = ObjectStore(tmp_path / "worker.git")
    assert not await worker.has(base)

    await store.bundle([base], tmp_path / "whole")
    await store.bundle([head], tmp_path / "rest", have=[base])
    for name in ("whole", "rest"):
        await worker.unbundle(tmp_path / name)

    assert await worker.has(head)
    assert await texts(worker, head) == await texts(store, head)
    assert "data/cases" in (await worker.files(head)).paths
    assert await worker.describe(head) == f"v1.0-2-g{head[:7]}"
    assert (tmp_path / "rest").stat().st_size < 1000 < (tmp_path / "whole").stat().st_size
