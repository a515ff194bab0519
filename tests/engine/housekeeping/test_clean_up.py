"""What the nightly clean-up does."""

import asyncio
import gzip
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from devloop.api import hookimpl
from devloop.sandbox.scratch import scratch_folder
from devloop.store import files, journal, layout
from devloop.testing.driver import Driver
from tests.github.conftest import github, repo, site
from tests.support.events import any_event

__all__ = ["github", "repo", "site"]


async def test_a_project_is_marked_thirty_days_after_shipping_until_it_is_woken(engine, days_later):
    shipped, waiting = await Driver.build(engine), await Driver.build(engine, "Which?")
    await days_later(29)
    assert not (shipped.root / ".archived").exists()

    await days_later(1)
    assert [(each.root / ".archived").exists() for each in (shipped, waiting)] == [True, False]
    assert shipped.git("status", "--porcelain") == ""

    assert (await shipped.say("Wave too")).outcome == "shipped"
    await days_later(1)
    assert not (shipped.root / ".archived").exists()


@pytest.mark.parametrize("asked_by", ["project", "operator"])
async def test_old_output_is_compressed_where_that_is_asked_for(engine, days_later, asked_by):
    project = await Driver.build(engine)
    [output] = project.root.glob("integration/runs/*/stdout.txt")
    output.write_text("what ran")
    await days_later(13, compress_all=True)
    await days_later(2)
    assert output.exists()

    async with engine.borrowed(project.id) as store, store.step() as step:
        step.set_project(compress_old_runs=asked_by == "project")
    await days_later(1, compress_all=asked_by == "operator")

    assert gzip.decompress(output.with_name("stdout.txt.gz").read_bytes()) == b"what ran"
    assert not output.exists()
    assert project.git("status", "--porcelain") == ""


async def test_a_week_of_events_is_kept_and_ids_go_on_rising(engine, days_later):
    project = await Driver.build(engine)
    old = project.folder.events()
    await days_later(0)
    await days_later(6)
    assert project.folder.events() == old

    await project.say("/status")
    recent = project.folder.events(after=old[-1].id)
    await days_later(1)
    assert project.folder.events() == recent != []

    await days_later(7)
    assert project.folder.events() == []
    assert (await project.say("/status")).folder.events()[0].id == recent[-1].id + 1


async def test_an_unfinished_step_is_finished_before_its_log_is_trimmed(engine, days_later, monkeypatch):
    def disk_full(*_, **__):
        raise OSError("No space left on device")

    project = await Driver.build(engine)
    await days_later(0)
    with monkeypatch.context() as patch:
        patch.setattr(files, "append", disk_full)
        with pytest.raises(OSError, match="No space"):
            async with engine.borrowed(project.id) as store, store.step() as step:
                step.emit(any_event("late", {}))

    await days_later(7)

    assert not journal.is_unfinished(project.root)
    assert [event.name for event in project.folder.events()] == ["late"]


async def test_no_event_is_lost_to_a_clean_up_beside_a_build(engine, days_later):
    project = await Driver.build(engine)
    await days_later(0)
    await project.send("Wave too")
    await asyncio.gather(days_later(7), project.rest())

    await project.say("/status")
    ids = [event.id for event in project.folder.events()]
    assert ids == list(range(ids[0], project.state.progress.last_event_id + 1))
    assert ids[0] > 1


async def test_old_snapshots_go_but_not_those_that_an_agent_names(engine, days_later):
    project = await (await Driver.build(engine)).say("Wave too")
    named = {ref for agent in project.state.agents.values() for ref in (agent.last_input_ref, agent.last_output_ref)}

    def stored():
        return {str(path.relative_to(project.root)) for path in project.root.glob(layout.call_snapshot("*", "*"))}

    await days_later(29)
    assert stored() > named
    await days_later(2)
    assert stored() == named


async def test_what_a_kill_left_is_removed_but_nothing_in_use(engine, days_later):
    project = await Driver.build(engine)
    left = [project.root / ".0a1b2c3d.tmp", engine.data.path / ".0a1b2c3d.tmp"]
    for path in left:
        path.touch()
    left.append(Path(tempfile.mkdtemp(prefix="devloop-job-")))
    (left[-1] / "work").touch()
    demo = Path(tempfile.mkdtemp(prefix="devloop-demo-"))
    await days_later(0)
    assert all(path.exists() for path in left)

    async with scratch_folder() as in_use:
        await days_later(2)
        assert [path.exists() for path in (*left, in_use, demo)] == [False, False, False, True, True]


async def test_forgotten_deliveries_change_nothing_when_they_come_again(site, github, repo, days_later):
    issue = await github.open_issue(repo, "Greeter", "Greet people.")
    await github.comment(issue, "Wave too")
    await site.settle(issue)
    heard = await site.heard(issue)

    await days_later(9, chores={"deliveries": site.bot.forget_deliveries})
    assert site.stored_deliveries() == []
    for delivery in list(reversed(github.webhooks.deliveries)):
        await github.redeliver(delivery)
    await site.settle(issue)

    assert (len(site.projects()), await site.heard(issue)) == (1, heard)


class Hooks:
    def __init__(self):
        self.seen = []

    @hookimpl
    def devloop_cleanups(self):
        async def fail(_):
            raise RuntimeError("broken")

        async def note(snapshot):
            self.seen.append(snapshot.project.id)

        return [SimpleNamespace(name="bad", clean_up=fail), SimpleNamespace(name="good", clean_up=note)]


class TestHooks:
    @pytest.fixture
    def plugins(self, stand_ins):
        return [stand_ins, Hooks()]

    async def test_one_that_fails_harms_nothing_else(self, engine, plugins, days_later):
        projects = sorted([(await Driver.build(engine)).id for _ in range(2)])

        await days_later(30)

        assert plugins[1].seen == projects
        assert len(list(engine.data.path.rglob(".archived"))) == 2
        failed = json.loads((engine.data.path / "housekeeping.json").read_text())["failed"]
        assert failed == [f"{project_id} bad" for project_id in projects]
