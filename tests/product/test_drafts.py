"""A draft's patch is all that its author changed, and what is left out of it is told."""

import os
import shutil
from pathlib import Path

import pytest

from devloop.product import changes
from devloop.product.checkouts import Checkouts
from devloop.product.fetching import LFS_POINTER
from devloop.records.errors import Rejected
from tests.product.support import NOT_UTF8, add_submodules, changed, fetched, listing, repository, sh, texts
from tests.publish.people import git


def left_out(found):
    return {each.path: each.reason for each in found.left_out}


async def test_a_patch_gives_the_commit_that_git_itself_would_make(store, checkouts, tmp_path):
    names = "same touched edit gone mode file link-to-be folder/x remade/a remade/deep/b emptied/a one/in/x two/in/x"
    files = {name: name[:3] for name in names.split()} | {"link": Path("same"), "run": "#!", ".gitignore": "edit\n"}
    folder = repository(tmp_path / "repo", files)
    base = await fetched(store, folder)
    script = r"""
        touch touched; printf new >edit; rm gone; chmod +x mode; chmod -x run; ln -sfn /etc/hosts link
        rm file; mkdir file; echo >file/x; rm -r folder; echo >folder; ln -sf /etc link-to-be
        rm -r remade; mkdir -p remade/deep; printf rem >remade/a; rm emptied/a; rm -r two; mv one two
        printf '\0\377\r\n' >binary; echo >"$(printf 'caf\351.txt')"; echo >':(top)*'; echo >'line
break'; mkdir -p .github empty; echo >.github/ci.yml; echo >names.db; echo >sample.log"""
    git(folder, "-c", f"alias.same=!{script}", "same")
    git(folder, "add", "--all")

    async with checkouts.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, script)
        found = await draft.patch()

    head = await store.commit(base, found.patch, "A change", "coder")
    assert git(store.path, "rev-parse", f"{head}^{{tree}}") == git(folder, "write-tree")
    assert found.patch.paths == (await store.diff(base, head)).paths
    assert (NOT_UTF8 in found.patch.written, found.left_out) == (True, [])


async def test_line_endings_are_the_authors_whatever_the_attributes_say(store, checkouts, tmp_path):
    old = {".gitattributes": "* text eol=crlf\n", "same": "a\n", "edited": "a\n", "dos": "a\r\n"}
    base = await changed(store, None, old)

    async with checkouts.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, r"touch same; echo b >>edited; printf 'b\r\n' >>dos")
        head = await store.commit(base, (await draft.patch()).patch, "A change", "coder")

    assert await texts(store, head) == old | {"edited": "a\nb\n", "dos": "a\r\nb\r\n"}


async def test_what_is_left_out_is_told_and_can_be_kept(store, checkouts, tmp_path):
    rules = {".gitignore": "*.log\nbuild/\n/out/*\n!/out/wanted\n", "tests/.gitignore": "!real.log\n"}
    base = await changed(store, None, rules | {"build/tracked": "", "old.log": "", "pkg/a": ""})
    (tmp_path / "additions/pkg/made").mkdir(parents=True)
    for name in ("pkg/_version", "pkg/untouched", "pkg/deleted"):
        (tmp_path / "additions" / name).touch()

    async with checkouts.draft(store, base, tmp_path / "draft", additions=tmp_path / "additions") as draft:
        await sh(
            draft,
            "mkdir -p out pkg/__pycache__ pkg/build pkg/.git env new; mkfifo pipe; rm pkg/deleted; "
            "echo secret >new/.gitignore; echo | tee tests/sample.log tests/real.log old.log build/tracked build/new "
            "out/wanted out/other pkg/_version pkg/made/ours pkg/__pycache__/a.pyc pkg/build/a pkg/build/b "
            "pkg/.git/config env/pyvenv.cfg new/secret",
        )
        found = await draft.patch()
        await draft.keep(["/work/tests/sample.log", "./pkg/build/a", "pkg/.git"])
        kept = await draft.patch()

    counted = ["build/tracked", "new/.gitignore", "old.log", "out/wanted", "pkg/made/ours", "tests/real.log"]
    assert found.patch.paths == counted
    assert left_out(found) == {
        **dict.fromkeys(["tests/sample.log", "build/new", "out/other", "pkg/build/", "new/secret"], "ignored"),
        **dict.fromkeys(["pkg/__pycache__/", "env/"], "cache"),
        **dict.fromkeys(["pipe", "pkg/.git/"], "unfit"),
        "pkg/_version": "installed",
    }
    assert "tests/sample.log: a .gitignore file ignores it" in found.note
    assert kept.patch.paths == sorted([*counted, "pkg/build/a", "tests/sample.log"])
    assert left_out(kept)["pkg/build/b"] == "ignored"


async def test_a_change_inside_a_submodule_is_left_out(store, checkouts, tmp_path):
    pinned = git(repository(tmp_path / "data", {"a": "", "b": "", "same": ""}), "rev-parse", "HEAD")
    folder = repository(tmp_path / "repo", {"data-file": ""})
    add_submodules(folder, {"data": ("../data", pinned), "lost": ("../lost", "1" * 40)})
    base = await fetched(store, folder)

    async with checkouts.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, "echo | tee data/a data/new lost/new data-file; rm data/b; touch data/same")
        found = await draft.patch()

    assert found.patch.paths == ["data-file"]
    assert left_out(found) == dict.fromkeys(["data/a", "data/b", "data/new", "lost/new"], "submodule")


@pytest.mark.parametrize(
    ("first", "second"),
    [("overlays", "overlays"), ("overlays", "copies"), ("copies", "overlays"), ("copies", "copies")],
)
async def test_a_draft_outlasts_a_restart_and_the_cache(store, overlays, tmp_path, first, second):
    base = await changed(store, None, {".gitignore": "*.log\n", "a": "1", "old/b": "", "same": ""})
    before, after = (Checkouts(tmp_path / "cache", overlays=each == "overlays") for each in (first, second))
    (additions := tmp_path / "cache/additions").mkdir()
    (additions / "installed").touch()
    async with before.draft(store, base, tmp_path / "draft", additions=additions) as draft:
        await sh(draft, "printf 2 >>a; rm -r old; touch kept.log other.log")
        await draft.keep(["kept.log"])
        found = await draft.patch()
    shutil.rmtree(tmp_path / "cache")

    async with after.draft(store, base, tmp_path / "draft") as draft:
        assert await listing(draft) == [".gitignore", "a", "kept.log", "other.log", "same"]
        assert await draft.patch() == found
    assert found.patch.paths == ["a", "kept.log", "old/b"]


async def test_a_draft_moves_to_another_commit_with_its_changes(store, checkouts, tmp_path):
    base = await changed(store, None, {"both": "1\n2\n3\n", "rival": "1\n", "gone": "", "theirs": "x"})
    head = await changed(store, base, {"both": "1\n2\nc\n", "rival": "theirs\n", "theirs": None, "test": "y"})
    async with checkouts.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, "sed -i s/1/a/ both rival; rm gone")

    async with checkouts.draft(store, head, tmp_path / "draft", base=base) as draft:
        assert await listing(draft) == ["both", "rival", "test"]
        assert await sh(draft, "cat both; grep -v '^[<=>]' rival") == "a\n2\nc\na\ntheirs\n"
        assert ((await draft.patch()).patch.paths, draft.conflicts) == (["both", "gone", "rival"], ["rival"])


async def test_an_error_of_the_agent_passes_through_as_it_is(store, checkouts, tmp_path):
    with pytest.raises(TimeoutError):
        async with checkouts.draft(store, await changed(store, None, {"a": ""}), tmp_path / "draft"):
            raise TimeoutError


async def test_reading_a_patch_opens_only_the_files_that_were_touched(store, checkouts, tmp_path, monkeypatch):
    base = await fetched(store, repository(tmp_path / "repo", {f"{n % 5}/file-{n}": "1" for n in range(20)}))
    opened, real = [], os.open
    async with checkouts.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, "printf 2 >3/file-3")
        monkeypatch.setattr(os, "open", lambda name, *args, **more: opened.append(name) or real(name, *args, **more))

        assert (await draft.patch()).patch.paths == ["3/file-3"]

    assert [name for name in map(str, opened) if name.startswith("file-")] == ["file-3"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("touch a b c", "With c, more than 2 files"),
        ("truncate -s 60M large", "With large, .* exceed 50 MiB"),
        (f"mkdir -p {'a/' * 101}", "nested more than 100 deep"),
        ("echo real >model.bin", "model.bin is kept in Git LFS"),
    ],
    ids=["files", "bytes", "depth", "lfs"],
)
async def test_a_patch_past_a_limit_goes_back_to_its_author(store, copies, tmp_path, monkeypatch, script, words):
    monkeypatch.setattr(changes, "MAX_FILES", 2)
    base = await changed(store, None, {"model.bin": f"{LFS_POINTER}\nsize 5\n"})

    async with copies.draft(store, base, tmp_path / "draft") as draft:
        await sh(draft, script)
        with pytest.raises(Rejected, match=words):
            await draft.patch()
