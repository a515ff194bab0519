import pytest

from tests.publish import people
from tests.publish.bench import CODE, Bench


@pytest.fixture
def remote(tmp_path):
    return people.init(tmp_path / "remote.git", "--bare")


@pytest.fixture
def ann(tmp_path, remote):
    return people.Person(tmp_path / "ann", remote)


@pytest.fixture
def bench(tmp_path, remote):
    return lambda mode, pid="p-aaaaaa", **more: Bench(tmp_path / pid, remote, mode, **more)


@pytest.fixture
async def new(bench):
    """It has the repository to itself, and its first version has arrived."""
    project = bench("linked-new")
    project.ship({"app.py": CODE})
    await project.settle()
    return project


@pytest.fixture
async def guest(bench, ann):
    """It has a branch of a repository with history, and its first version has arrived."""
    ann.commit({"README.md": "Ours"})
    project = bench("linked-existing")
    project.ship({"app.py": CODE})
    await project.settle()
    return project


@pytest.fixture(params=["new", "guest"])
async def either(request, bench, ann):
    if request.param == "guest":
        ann.commit({"README.md": "Ours"})
    project = bench("linked-existing" if request.param == "guest" else "linked-new")
    project.ship({"app.py": CODE})
    await project.settle()
    return project
