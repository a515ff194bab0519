"""Deleting a project: what is refused, what goes with it, and what an interruption leaves."""

import asyncio
import subprocess

import pytest
from typer.testing import CliRunner

from devloop.cli.main import app
from devloop.cli.wiring import running_engine
from devloop.engine import catalog_scan
from devloop.engine.deletion import Deletions
from devloop.github.state import thread_index
from devloop.product.objects import ObjectStore
from devloop.product.plumbing import EMPTY_TREE
from devloop.records.prd.model import Question
from devloop.records.state.project import NewProject, Origin
from devloop.store import files
from devloop.testing.driver import Driver
from tests.web.support import PROJECTS, serving


@pytest.fixture(autouse=True)
def _the_pm_asks(script, monkeypatch, tmp_path):
    script["pm/init"] = Question.model_validate({"question": "Which?"})
    monkeypatch.chdir(tmp_path)


async def delete(data, project_id, *flags):
    return await asyncio.to_thread(CliRunner().invoke, app, ["delete", project_id, "--data-dir", str(data), *flags])


def traces(data, project_id):
    paths = [path for path in data.rglob("*") if project_id in path.name or path.is_file()]
    return [path for path in paths if project_id in path.name or project_id.encode() in path.read_bytes()]


async def abandoned(engine, number):
    """It has all that a change from GitHub has outside its folder."""
    created = await engine.create(NewProject(text="Greet.", owner="ann", origin=Origin(key=f"issue {number}")))
    project = await (await Driver(engine, created.id).rest()).say("/abandon")
    thread_index.remember(engine.data_path, 1, number, thread_index.Owned(project_id=project.id, kind="project"))
    files.replace(project.root / "project.json", project.state.project.but(repository="shop").to_file())
    store = engine.object_store(project.state.project.but(repository="shop"))
    await store.kept("none")
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    commit = subprocess.check_output(["git", *identity, "commit-tree", "-m", "A", EMPTY_TREE], cwd=store.path)
    await store.keep(f"{project.id}/head", commit.decode().strip())
    return project


async def test_a_running_server_deletes_only_what_has_ended_or_is_paused(engine):
    data, project, other = engine.data_path, await Driver.build(engine), await abandoned(engine, 1)

    async with serving(engine) as api:
        async with api.http.delete(f"{PROJECTS}/{project.id}") as refusal:
            assert (refusal.status, (await refusal.json())["code"]) == (409, "project_active")
        assert "first say /abandon" in (await delete(data, project.id, "--yes")).output
        await project.say("/abandon")
        assert ((unasked := await delete(data, project.id)).exit_code, "--yes" in unasked.output) == (2, True)
        assert project.root.exists()

        assert (await delete(data, project.id, "--yes")).exit_code == 0
        assert [each["id"] for each in await api.all(PROJECTS)] == [other.id]
        for status in (200, 404):
            async with api.http.delete(f"{PROJECTS}/{other.id}") as answer:
                assert answer.status == status

    assert (traces(data, project.id), traces(data, other.id), engine.count()) == ([], [], 0)


@pytest.mark.parametrize("finisher", ["the command", "the next start"])
async def test_an_interrupted_deletion_is_finished_and_spares_the_others(finisher, services, tmp_path, monkeypatch):
    async def killed(*_):
        raise KeyError

    async with running_engine(data := tmp_path / "data", services) as engine:
        project, other = await abandoned(engine, 1), await abandoned(engine, 2)
    with monkeypatch.context() as patch:
        patch.setattr(ObjectStore, "forget", killed)
        assert isinstance((await delete(data, project.id, "--yes")).exception, KeyError)
    assert (engine.data.project_ids(), Deletions(engine.data).unfinished()) == ([other.id], [project.id])

    if finisher == "the command":
        assert (await delete(data, project.id, "--yes")).exit_code == 0
    else:
        async with running_engine(data, services):
            pass

    assert traces(data, project.id) == []
    assert await engine.object_store(other.state.project.but(repository="shop")).kept(f"{other.id}/head")
    assert (thread_index.look_up(data, 1, 2).project_id, engine.find("issue 2")) == (other.id, other.id)


async def test_a_paused_project_leaves_the_catalogs_file_too(services, tmp_path, monkeypatch):
    async with running_engine(data := tmp_path / "data", services) as engine:
        project = await Driver.start(engine)
        assert (await project.say("/pause")).outcome == "paused"
    monkeypatch.setattr(catalog_scan, "SETTLED_AFTER_NS", 0)
    catalog_scan.scan_catalog(engine.data)
    assert data / "catalog.json" in traces(data, project.id)

    assert (await delete(data, project.id, "--yes")).exit_code == 0
    assert traces(data, project.id) == []
