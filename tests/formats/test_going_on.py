"""Projects that d738fac stored go on to a new version, in the real sandbox."""

from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from devloop.cli.wiring import running_engine
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.script import DONE
from devloop.testing.scripted import reply
from tests.engine.parts import requests
from tests.formats.stored import checks, codes, git, roots
from tests.github.site import Site
from tests.support import words

pytestmark = pytest.mark.extended

FOLDER = "devloop-issue-1-folder"


@asynccontextmanager
async def opened(data, services):
    """The engine's clock goes on from when the data was written, so that no call has expired."""
    written = max((root / "project.json").stat().st_mtime for root in roots(data).values())
    since = datetime.now(UTC) - datetime.fromtimestamp(written, UTC)
    async with running_engine(data.path, replace(services, clock=lambda: datetime.now(UTC) - since)) as engine:
        await engine.pick_up()
        yield engine


async def test_one_that_was_killed_in_mid_build_goes_on_from_its_drafts(unpack, services, script):
    data = unpack("Interrupted")
    script["coder"] = codes("hi")

    async with opened(data, services) as engine:
        project = await Driver(engine, roots(data)["Interrupted"].name).say("/resume")

    assert project.tags == ["shipped-v1-1"], project.told
    assert [unit for _, unit in project.calls("coder")] == ["first-be", words.UNIT, words.UNIT]
    assert len(project.calls("tester")) == 2, "both suites were written before the migration"
    assert (project.root / "product/units/word-be/code/half.py").read_text() == "DONE = 0.5\n"
    shipped = project.folder.read(layout.shipment("shipped-v1-1"), Shipment).change
    assert [each.status for each in shipped.criteria] == ["proven", "proven"]
    assert "sdd.json" not in git(project.root / "product", "ls-files")


async def test_a_blocked_one_reads_the_feedback_that_waited(unpack, services, script, model):
    data = unpack("Blocked")
    script["pm/incremental"], script["architect"] = words.revision(), words.patch()
    script["coder"] = codes("hi")

    async with opened(data, services) as engine:
        project = await Driver(engine, roots(data)["Blocked"].name).rest()

    assert project.tags == ["shipped-v2-2"], project.told
    assert project.state.prd.feedback[0].text == "Try again."
    assert "test_ac1_says" in requests(model, "coder")[-1].prompt, "the earlier failure is handed on"


async def test_github_gets_nothing_twice_and_then_a_version_on_top(unpack, services, script, model, tmp_path):
    data = unpack("Folder", "Root")
    more = words.unit("more-be", "yo").but(paths=[])
    script["pm/incremental"] = words.revision("Say more.")
    script["architect"] = words.patch(more, words.unit(needs=[more.id]).but(paths=[]))
    script["coder"] = words.by_unit(lambda _: codes("yo", more.id, FOLDER), word_be=lambda _: codes("hi", root=FOLDER))
    script["tester"] = words.by_unit(lambda _: checks("yo", more.id, FOLDER), word_be=lambda _: reply(DONE))

    async with opened(data, services) as engine, LocalGitHub(tmp_path / "github") as github:
        site, repos = Site(github, engine), [github.find_repo(name) for name in ("empty", "shop")]
        shop, issue = repos[1], repos[1].issues[0]

        async def posted():
            counts = [[len(each.comments) for each in repo.issues] + [len(repo.releases)] for repo in repos]
            return counts, [(await github.tags(repo), await github.branches(repo)) for repo in repos]

        before, tip = await posted(), (await github.branches(shop))["devloop/issue-1"]
        await site.restart()
        for repo in repos:
            await site.settle(repo.issues[0])
        assert await posted() == before

        await github.comment(issue, "Say more.")
        project = Driver(engine, (await site.settle(issue)).id)
        await site.stop()

        assert project.state.project.shipped_tag == "shipped-v3-3", project.told
        shipment = project.folder.read(layout.shipment("shipped-v3-3"), Shipment)
        assert (await github.branches(shop))["devloop/issue-1"] == shipment.change.commit
        assert len(shop.pulls) == 1
    objects = data.objects(project.state.project)
    assert git(objects, "merge-base", tip, shipment.change.commit) == tip
    assert git(objects, "ls-tree", "--name-only", shipment.change.commit).split() == ["NOTES.md", FOLDER]
    assert (shipment.tried_on_old_data, shipment.cases_passed) == (True, ["shouts", "stores"])
    assert [each.status for each in shipment.change.criteria] == ["proven", "proven"]
    assert "Short words." in requests(model, "pm")[0].system
