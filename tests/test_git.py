"""The git runner: its time limit, its stops, and what it keeps from git."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

import pytest

from devloop.git import Git, GitError, GitTimeout

pytestmark = pytest.mark.usefixtures("long_way")

HANG = ("-c", "alias.hang=!echo $$ >pid.new; mv pid.new pid; exec sleep 600", "hang")


def is_running(pid):
    with suppress(OSError):
        return Path("/proc", pid, "stat").read_text().split()[2] != "Z"
    return False


async def test_a_stop_ends_git_and_what_it_started(tmp_path):
    running = asyncio.create_task(Git(tmp_path).run(*HANG))
    while not (tmp_path / "pid").exists():
        await asyncio.sleep(0.01)

    running.cancel()
    await asyncio.wait([running])

    assert running.cancelled()
    async with asyncio.timeout(30):
        while is_running((tmp_path / "pid").read_text().strip()):
            await asyncio.sleep(0.01)


async def test_a_git_that_hangs_is_ended(tmp_path):
    with pytest.raises(GitTimeout, match=r"longer than 0\.05 seconds"):
        await Git(tmp_path, timeout_s=0.05).run(*HANG)


async def test_git_is_given_none_of_our_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "canary")
    monkeypatch.setenv("GIT_DIR", "canary")

    seen = await Git(tmp_path, {"GIVEN": "this"}).text("-c", "alias.env=!env", "env")

    assert "GIVEN=this" in seen
    assert "canary" not in seen
    assert "HOME=" not in seen


async def test_a_missing_folder_is_an_error_and_not_the_current_one(tmp_path):
    with pytest.raises(GitError, match="cannot change to"):
        await Git(tmp_path / "gone").run("rev-parse", "--git-dir")


async def test_more_than_a_pipe_holds_goes_in_and_out(tmp_path):
    content = os.urandom(2**20)

    assert await Git(tmp_path).run("-c", "alias.both=!tee /dev/stderr", "both", stdin=content) == content


def test_endless_output_is_cut(tmp_path):
    assert Git(tmp_path).call("-c", "alias.yes=!yes", "yes", max_bytes=6) == b"y\ny\ny\n"
