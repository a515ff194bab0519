"""What a killed git leaves behind."""

import subprocess

import pytest

from devloop.git import GitError
from devloop.store import git_locks
from tests.store.test_git import commit, git, repo

__all__ = ["repo"]


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(git_locks, "_SECOND_LOOK_S", 0)


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock", "refs/tags/v1.lock"])
async def test_a_stale_lock_heals(repo, lock):
    await commit(repo, {"file": b"1"})
    (repo.root / ".git" / lock).touch()

    sha = await commit(repo, {"file": b"2"})

    assert await repo.tag("v1", "HEAD", "A tag") == sha


async def test_the_lock_of_a_live_git_is_kept_until_it_dies(repo):
    sha = await commit(repo, {"file": b"1"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git", "update-ref", "--stdin"], cwd=repo.root, **pipes) as holder:
        holder.stdin.write(f"start\nupdate refs/heads/main {sha}\nprepare\n")
        holder.stdin.flush()
        assert [holder.stdout.readline() for _ in range(2)] == ["start: ok\n", "prepare: ok\n"]

        with pytest.raises(GitError, match=r"\.lock"):
            await commit(repo, {"file": b"2"})
        holder.kill()

    assert (repo.root / ".git/refs/heads/main.lock").exists()
    assert await commit(repo, {"file": b"2"})


@pytest.mark.parametrize(
    "made",
    [{}, {"HEAD.lock": ""}, {"HEAD": "ref: refs/heads/main\n", "config.lock": ""}],
    ids=["bare", "head", "config"],
)
async def test_half_an_init_is_completed(repo, made):
    (repo.root / ".git/refs/heads").mkdir(parents=True)
    for name, content in made.items():
        (repo.root / ".git" / name).write_text(content)

    assert await repo.dirty_files() == []
    assert await commit(repo, {"file": b"1"}) == git(repo.root, "rev-parse", "main")
