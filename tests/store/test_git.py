"""A commit holds exactly the files that it was given, whatever is around it."""

import asyncio
import shutil
import subprocess

import pytest

from devloop.git import GitError
from devloop.store.git import Repository

pytestmark = pytest.mark.usefixtures("long_way")

ODD_NAMES = ["a b.py", "-rf", ":(top)x", "*", "[id].js", "在庫 📦.txt", 'q"uote', "line\nbreak", "x" * 255]


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "data/project").mkdir(parents=True)
    return Repository(tmp_path / "data/project")


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


async def commit(repo, files, paths=None):
    put(repo.root, files)
    return await repo.commit(paths or list(files), "a subject", "coder")


async def test_the_first_commit_makes_the_repository_and_names_its_role(repo):
    sha = await commit(repo, {"file": b"1"})

    assert git(repo.root, "log", "--format=%H %an %cn %s", "main") == f"{sha} coder DevLoop a subject"


async def test_nothing_to_commit_is_no_error(repo):
    sha = await commit(repo, {"file": b"1"})
    (repo.root / "empty").mkdir()

    assert await commit(repo, {"file": b"1"}, ["file", "empty", "never/there"]) is None
    assert await repo.head() == sha


async def test_files_of_several_revisions_are_read_at_once(repo):
    await commit(repo, {"a b": b"1\n", "empty": b""})
    await commit(repo, {"a b": b"\n\0"})

    assert await repo.read("HEAD~:a b", "HEAD:empty", "HEAD:a b") == [b"1\n", b"", b"\n\0"]
    with pytest.raises(GitError, match="HEAD:gone is missing"):
        await repo.read("HEAD:a b", "HEAD:gone")


async def test_someone_elses_edits_stay_out_also_if_they_are_staged(repo):
    await commit(repo, {"ours": b"1", "edited": b"1"})
    put(repo.root, {"edited": b"2", "staged": b"2", "new/file": b"2"})
    git(repo.root, "add", "staged")

    await commit(repo, {"ours": b"2"})

    assert await repo.export("HEAD") == {"ours": b"2", "edited": b"1"}
    assert sorted(await repo.dirty_files()) == ["edited", "new/file", "staged"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"code/a": b"1", "code/b": b"2"}, {"code/b": b"2"}),
        ({"code/deep/a": b"1"}, {}),
        ({"code/a": b"same"}, {"code/b": b"same"}),
        ({"code/store": b"1"}, {"code/store/a": b"1"}),
        ({"code/store/a": b"1"}, {"code/store": b"1"}),
        ({"code/App.py": b"1"}, {"code/app.py": b"1"}),
    ],
    ids=["a file goes", "the folder goes", "renamed", "file to folder", "folder to file", "another case"],
)
async def test_a_folder_is_committed_as_it_now_is(repo, before, after):
    await commit(repo, before | {"other": b""})
    shutil.rmtree(repo.root / "code")

    assert await commit(repo, after, ["code"])

    assert await repo.export("HEAD") == after | {"other": b""}
    assert await repo.dirty_files() == []


@pytest.mark.parametrize("name", ODD_NAMES, ids=lambda name: ascii(name[:10]))
async def test_an_odd_name_is_a_name_and_no_pattern_or_option(repo, name):
    put(repo.root, {"i.js": b"", "x": b"", name: b"\r\n\0\xff"})
    await commit(repo, {"first": b""})
    assert name in await repo.dirty_files()

    await repo.commit([name], "--amend", "coder")

    assert await repo.export("HEAD") == {"first": b"", name: b"\r\n\0\xff"}
    assert git(repo.root, "log", "--format=%s").splitlines() == ["--amend", "a subject"]


async def test_inherited_git_variables_redirect_nothing(repo, tmp_path):
    git(tmp_path, "init", "other")
    inherited = {
        "GIT_DIR": tmp_path / "other/.git",
        "GIT_WORK_TREE": tmp_path / "other",
        "GIT_INDEX_FILE": tmp_path / "other/index",
        "GIT_OBJECT_DIRECTORY": tmp_path / "other/.git/objects",
        "GIT_AUTHOR_NAME": "someone",
        "GIT_AUTHOR_DATE": "not a date",
        "GIT_CONFIG_PARAMETERS": "'core.autocrlf=input'",
    }
    before = sorted((tmp_path / "other").rglob("*"))

    with pytest.MonkeyPatch.context() as patch:
        for name, value in inherited.items():
            patch.setenv(name, str(value))
        await commit(repo, {"file": b"a\r\n"})

    assert await repo.export("HEAD") == {"file": b"a\r\n"}
    assert git(repo.root, "log", "--format=%an") == "coder"
    assert sorted((tmp_path / "other").rglob("*")) == before


async def test_the_operators_own_git_settings_change_nothing(repo, tmp_path, monkeypatch):
    personal = {
        ".gitconfig": b"[commit]\ngpgsign = true\n[core]\nautocrlf = input\n",
        ".config/git/ignore": b"*.json\n",
        ".config/git/attributes": b"* text\n*.csv export-ignore\n",
    }
    put(tmp_path / "home", personal)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    files = {"code/seed.json": b"{}", "code/seed.csv": b"a\r\n"}

    await commit(repo, files, ["code"])

    assert await repo.export("HEAD") == files


async def test_no_hook_runs(repo):
    await commit(repo, {"file": b"1"})
    put(repo.root, {".git/hooks/pre-commit": b"#!/bin/sh\nexit 1\n"})
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)

    assert await commit(repo, {"file": b"2"})


async def test_a_repository_around_the_data_folder_is_left_alone(repo, tmp_path):
    git(tmp_path, "init")
    put(tmp_path, {".gitignore": b"data/\n"})

    with pytest.raises(GitError, match="not a git repository"):
        await repo.run("status")
    assert await repo.dirty_files() == []
    await commit(repo, {"file": b"1"})

    assert await repo.export("HEAD") == {"file": b"1"}
    assert git(tmp_path, "rev-list", "--all") == git(tmp_path, "ls-files") == ""


async def test_a_tag_never_moves(repo):
    first = await commit(repo, {"file": b"1"})
    assert await repo.tag("shipped-v1-1", "HEAD", "Shipped") == first
    second = await commit(repo, {"file": b"2"})

    assert await repo.tag("shipped-v1-1", "HEAD", "Shipped again") == first
    assert await repo.tag("shipped-v1-10", "HEAD", "Shipped") == second
    assert await repo.tag("final-v1", "refs/tags/shipped-v1-1", "Signed off") == first
    assert await repo.export("shipped-v1-1") == {"file": b"1"}


@pytest.mark.parametrize("command", ["status", "gc"])
async def test_refs_are_found_whether_packed_or_not(repo, command):
    sha = await commit(repo, {"file": b"1"})
    await repo.tag("final-v1", "HEAD", "Signed off")
    git(repo.root, command)

    tag = git(repo.root, "rev-parse", "final-v1")
    assert await repo.refs("HEAD", "refs/tags/final-v1") == {"HEAD": sha, "refs/tags/final-v1": tag}
    with pytest.raises(GitError) as missing:
        await repo.refs("refs/heads/none")
    assert missing.value.exit_code == 1


async def test_a_stop_waits_for_the_git_that_is_running(repo):
    await commit(repo, {"file": b"1"})
    running = asyncio.create_task(repo.run("-c", "alias.slow=!touch began; sleep 0.3; touch ended", "slow"))
    while not (repo.root / "began").exists():
        await asyncio.sleep(0.01)

    running.cancel()
    await asyncio.wait([running])

    assert (running.cancelled(), (repo.root / "ended").exists()) == (True, True)
