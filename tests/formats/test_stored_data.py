"""Data that a released version wrote opens, whole, and its projects go on."""

import tarfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from devloop.cli.wiring import running_engine
from devloop.store.data_dir import DataDir
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from tests.engine.parts import requests
from tests.github.site import Site
from tests.support import words

FIXTURES = ["format-1.tar.gz"]


@pytest.fixture(params=FIXTURES)
def data(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(request.param)) as archive:
        archive.extractall(tmp_path, filter="data")
    return DataDir(tmp_path / "data")


@pytest.fixture
def ids(data):
    return {data.folder(project_id).project().name: project_id for project_id in data.project_ids()}


@pytest.fixture
async def engine(data, ids, services, script):
    """Its clock goes on from when the data was written, so that the resume token holds."""
    script["architect"], script["coder"], script["tester"] = words.patch(), words.codes(), words.checks()
    script["pm/incremental"] = words.revision("Something else is different.")
    since = datetime.now(UTC) - data.folder(ids["Interrupted"]).project().updated_at
    async with running_engine(data.path, replace(services, clock=lambda: datetime.now(UTC) - since)) as engine:
        await engine.pick_up()
        yield engine


def test_every_record_and_log_is_read(data, ids):
    folder = data.folder(ids["Shipped"])
    state = folder.snapshot()

    assert (state.progress.tags, state.prd.feedback[0].text) == (["shipped-v1-1", "shipped-v2-2"], "Say why.")
    assert [(bug.test_name, bug.status) for bug in state.bugs.values()] == [("shouts", "verified")]
    assert [message.kind for message in folder.messages()] == ["requirement", "comment"]
    assert [notice.tag for notice in folder.notices() if notice.tag] == state.progress.tags
    assert [entry.rev for entry in folder.changelog() if entry.kind == "prd_rev"] == [1, 2]
    assert (len(folder.events()), folder.timeline()[0].kind) == (state.progress.last_event_id, "project_created")


async def test_a_blocked_and_an_interrupted_project_go_on_to_a_tag(engine, ids, model):
    interrupted = await Driver(engine, ids["Interrupted"]).say("/resume")
    blocked = await Driver(engine, ids["Blocked"]).say("/resume")

    assert (interrupted.tags, blocked.tags) == (["shipped-v2-2"], ["shipped-v1-1"])
    assert "DONE = 0.5" in interrupted.git("show", f"HEAD:units/{words.UNIT}/code/half.py")
    assert interrupted.state.prd.feedback[0].text == "A comment that waits."
    assert "test_ac1_says" in requests(model, "coder")[-1].prompt, "the earlier failure is handed on"


async def test_a_shipped_project_repeats_nothing_on_github_and_takes_feedback(engine, model, tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        repo, site = github.find_repo("shop"), Site(github, engine)
        issue = repo.issues[0]
        before = (len(issue.comments), len(repo.issues), await github.tags(repo))
        await site.restart()
        await site.settle(issue)
        assert (len(issue.comments), len(repo.issues), await github.tags(repo)) == before

        await github.comment(issue, "Say more.")
        project = await site.settle(issue)
        await site.stop()

        assert await github.tags(repo) == before[2], "beside other files, the old tags stay and no more come"
        assert project.shipped_tag == "shipped-v3-3"
        assert (await github.branches(repo))["devloop/issue-1"] in repo.pulls[-1].body
    assert "Short words." in requests(model, "pm")[0].system
    assert not requests(model, "coder"), "no contract's hash has changed"
