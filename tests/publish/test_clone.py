"""`product/`, the clone of a project that has no linked repository."""

import shlex

import pytest

from devloop.publish.clone import catching_up, update_clone
from devloop.store import files
from tests.publish import people
from tests.publish.bench import CODE, Bench, edited


@pytest.fixture
async def project(tmp_path, remote):
    project = Bench(tmp_path, remote, is_new=True)
    people.init(project.root)  # the record, which git must not take for the clone
    await project.build("data\n", path=".gitignore")
    project.versions, project.clone = {}, project.root / "product"
    await ship(project, CODE)
    return project


async def ship(project, text, path="app.py"):
    """Returns what a person is then told to do, if anything."""
    await project.build(text, path=path)
    project.versions[tag := f"v{len(project.versions) + 1}"] = project.change.head
    snapshot = project.snapshot()
    await update_clone(project.store, snapshot.but(project=snapshot.project.but(repository=None)), project.versions)
    return catching_up(project.snapshot().project, tag)


async def test_it_follows_each_version_around_a_persons_files_and_is_made_anew_if_removed(project):
    theirs = {"data": b"Stored", "NOTES": b"Mine", ".gitignore": b"data\n.env\n"}
    for name, content in theirs.items():
        (project.clone / name).write_bytes(content)

    assert await ship(project, edited(1)) is None

    assert files.read_folder(project.clone).items() >= {*theirs.items(), ("app.py", edited(1).encode())}
    files.remove(project.clone)
    assert await ship(project, edited(2)) is None
    assert people.refs(project.clone) == project.versions | {"main": project.change.head}


@pytest.mark.parametrize("path", ["app.py", "data", "NOTES"], ids=["edited", "ignored", "untracked"])
async def test_it_stays_as_it_is_rather_than_overwrite_a_file(project, path):
    (project.clone / path).write_text("Mine")

    advice = await ship(project, "Generated", path)

    assert ("changes of yours" in advice, (project.clone / path).read_text()) == (True, "Mine")
    assert people.git(project.clone, "show", f"v2:{path}") == "Generated"


async def test_a_persons_commits_stay_and_the_command_that_is_given_merges_the_version(project):
    people.commit(project.clone, {"app.py": edited(30)})

    advice = await ship(project, edited(1))

    people.git(project.root, *shlex.split(advice.partition("To take v2: git")[2]))
    assert (project.clone / "app.py").read_text() == edited(1, 30)
    assert catching_up(project.snapshot().project, "v2") is None


async def test_a_folder_that_is_no_longer_a_clone_is_left_alone_and_so_is_the_record(project):
    files.remove(project.clone / ".git")

    assert "Move it away" in await ship(project, edited(1))
    assert ((project.clone / "app.py").read_text(), people.refs(project.root)) == (CODE, {})
