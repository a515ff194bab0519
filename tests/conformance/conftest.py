import pytest

from devloop.testing.github import LocalGitHub
from tests.conformance.caller import SHOP, Caller


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
async def repo(github):
    return await github.create_repo("shop")


@pytest.fixture
async def issue(github, repo):
    return await github.open_issue(repo, "An issue")


@pytest.fixture
async def call(github, repo):
    call = Caller(github)
    await call.new_token()
    return call


@pytest.fixture
async def pull(github, repo, call):
    await github.commit(repo, {"README.md": "Shop"})
    await github.commit(repo, {"app.py": "one"}, branch="devloop/issue-1")
    assert (await call("POST", f"{SHOP}/pulls", title="Add", head="devloop/issue-1", base="main")).status == 201
    return repo.pulls[0]


@pytest.fixture
def sent(github):
    """The names of the webhooks since it was last asked."""
    names = []
    github.webhooks.observers.append(lambda d: names.append(".".join(filter(None, [d.event, d.payload.get("action")]))))

    def sent():
        taken, names[:] = names[:], []
        return taken

    return sent
