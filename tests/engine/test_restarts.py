"""A project whose engine went away in the middle, and one whose folder someone edited."""

import pytest

from devloop.cli.wiring import running_engine
from devloop.testing.driver import Driver
from devloop.testing.scripted import reply, write
from tests.engine.parts import Held, wrong
from tests.support import words
from tests.support.words import UNIT, codes

PAGE = "sdd.html"


@pytest.fixture
async def interrupted(wordy, script, services, tmp_path):
    """Its Coder had written one file when the engine was left."""
    waiting = Held()
    script["coder"] = [reply(write("half.py", "DONE = 0.5")), waiting, codes()]
    async with running_engine(tmp_path, services) as engine:
        project = await Driver.start(engine, words.REQUIREMENT)
        await project.until(lambda: waiting.asked and project.state.units[UNIT].suite)
    async with running_engine(tmp_path, services) as engine:
        await engine.pick_up()
        yield await Driver(engine, project.id).rest()


async def test_it_waits_for_a_person_then_goes_on_from_the_draft_and_applies_feedback_once(interrupted, script):
    project, agent = interrupted, interrupted.state.agents[f"coder@{UNIT}"]
    assert (project.outcome, agent.status, bool(agent.resume_token)) == ("recovery", "paused", True)
    assert project.events("resume_decision_needed") == [
        {
            "agent": agent.key,
            "call_id": agent.call_id,
            "last_step": 0,
            "total": 1,
            "options": ["resume_from_step", "restart_fresh", "abort"],
        }
    ]

    script["pm/incremental"] = words.revision()
    assert (await project.say("One thing.")).outcome == "recovery"
    await project.say("/resume")

    assert (project.tags, project.file("half.py")) == (["shipped-v2-2"], "DONE = 0.5")
    assert project.state.prd.peoples_words == f"{words.REQUIREMENT}\nOne thing."
    assert project.calls("tester") == [("write", UNIT)]


async def test_restart_fresh_archives_the_draft_and_starts_empty(interrupted):
    project = await interrupted.say("/resume restart_fresh")

    assert "half.py" not in project.product("ls-tree", project.shipped)
    assert len(list(project.root.glob(f"history/removed/{UNIT}-*/draft/**/half.py"))) == 1


async def test_abort_blocks_the_interrupted_unit(interrupted):
    project = await interrupted.say("/resume abort")

    assert (project.outcome, "its work was aborted" in project.told) == ("unit_blocked", True)
    assert (await project.say("/resume")).outcome == "shipped"


async def test_a_unit_that_passed_under_another_contract_goes_back_to_l1(wordy, script, integrator, services, tmp_path):
    integrator.mishaps = [wrong]
    script["bug-triager"] = words.diagnosis("spec_ambiguous")
    async with running_engine(tmp_path, services) as engine:
        project = await Driver.build(engine, words.REQUIREMENT)
    file, current = project.root / "units.json", project.state.units[UNIT].contract_hash
    file.write_text(file.read_text().replace(current, "sha256:" + "0" * 16))

    async with running_engine(tmp_path, services) as engine:
        project = await Driver(engine, project.id).say("/resume")

    assert (project.outcome, project.state.units[UNIT].contract_hash) == ("shipped", current)
    assert project.moves(UNIT)[2:] == ["passed", "pending", "coding", "testing", "passed"]


@pytest.fixture
async def edited(build):
    """It had shipped, and a comment woke it after someone had edited its folder."""
    project = await build()
    (project.root / PAGE).write_text("<p># mine</p>")
    (project.root / "NOTES").write_text("mine")
    return await project.say("Thanks!")


async def test_edits_stop_the_project_until_the_person_has_looked_and_cleaned_up(edited):
    assert edited.events("recovery_dirty_tree") == [
        {"files": [PAGE, "NOTES"], "options": ["commit_as_wip", "reset_hard", "manual_inspect"]}
    ]
    for text in ("/resume manual_inspect", "/resume"):
        assert (await edited.say(text)).outcome == "dirty_tree"
    assert "# mine" in (edited.root / PAGE).read_text()

    edited.git("checkout", "--", PAGE)
    (edited.root / "NOTES").unlink()
    assert ((await edited.say("/resume")).outcome, edited.tags) == ("shipped", ["shipped-v1-1"])


async def test_reset_hard_sets_the_edits_aside_without_losing_them(edited):
    await edited.say("/resume reset_hard")

    assert (edited.outcome, edited.tags, edited.git("status", "--porcelain")) == ("shipped", ["shipped-v1-1"], "")
    assert edited.git("stash", "show", "--include-untracked", "--name-only").split() == ["NOTES", PAGE]


async def test_committed_edits_stay_in_the_record_and_change_no_contract_or_code(edited):
    shipped = edited.shipped

    await edited.say("/resume commit_as_wip")

    assert (edited.outcome, edited.tags, edited.shipped) == ("shipped", ["shipped-v1-1"], shipped)
    assert (edited.git("show", f"HEAD:{PAGE}"), len(edited.calls("coder"))) == ("<p># mine</p>", 1)
