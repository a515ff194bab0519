import pytest

from devloop.testing.github import LocalGitHub


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
async def repo(github):
    return await github.create_repo("shop", collaborators={"writer": "write", "reader": "read"})
