"""The publisher's git can be stopped at any moment."""

import asyncio
import time

import pytest

from devloop.publish.git import run_git


@pytest.mark.parametrize("turns", range(20))
async def test_a_stop_is_not_lost_when_git_ends_in_the_same_moment(turns):
    running = asyncio.create_task(run_git("version"))
    for _ in range(turns):
        time.sleep(0.02)  # holds the loop, so that each turn finds git as far as it can get
        await asyncio.sleep(0)

    was_running = running.cancel()
    await asyncio.wait([running])

    assert running.cancelled() == was_running
