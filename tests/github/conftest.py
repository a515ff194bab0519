import asyncio

import pytest

from devloop.testing import greeter
from devloop.testing.github import LocalGitHub
from tests.github.site import Site


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
async def repo(github):
    return await github.create_repo("shop", collaborators={"writer": "write", "reader": "read"})


@pytest.fixture
async def site(github, engine, remembered_jobs):
    site = Site(github, engine)
    await site.restart()
    yield site
    await site.stop()


@pytest.fixture
def held_build(script):
    """The PM doesn't answer until this event is set."""
    go_on = asyncio.Event()

    async def answer(_):
        await go_on.wait()
        return greeter.PRD

    script["pm/init"] = answer
    return go_on
