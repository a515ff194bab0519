"""The limits in docs/limits.md. Those on units, drafts and output are also tested beside their code."""

import io
from pathlib import Path

import aiohttp
import pytest

from devloop.agents.workspace_tools import PAGE_CHARACTERS
from devloop.engine.inbox import actions
from devloop.github.inbound.webhook import MAX_PAYLOAD_BYTES
from devloop.records.design.checks import MAX_UNITS
from devloop.records.errors import UsageError
from devloop.records.messages import MAX_MESSAGE_CHARACTERS
from devloop.sandbox import process, trees
from devloop.testing.driver import Driver
from tests.github.conftest import github, site

__all__ = ["github", "site"]


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]


@pytest.fixture
async def full(engine, stand_ins, monkeypatch):
    """A project at work, with as many comments waiting as it may have."""
    monkeypatch.setattr(actions, "MAX_WAITING_MESSAGES", 1)
    stand_ins.may_code.clear()
    project = await Driver.start(engine)
    await project.until(lambda: project.calls("coder"))
    await project.send("Wave")
    return project


@pytest.mark.parametrize(
    "stated",
    [
        f"| A webhook's body | {MAX_PAYLOAD_BYTES >> 20} MiB",
        f"comment | {MAX_MESSAGE_CHARACTERS:,} characters",
        f"| {actions.MAX_WAITING_MESSAGES}, or {actions.MAX_WAITING_CHARACTERS:,} characters",
        f"design | {MAX_UNITS} |",
        f"{trees.MAX_FILES:,} files, {trees.MAX_BYTES >> 20} MiB and {trees.MAX_DEPTH} folders",
        f"| {process.MAX_OUTPUT >> 20} MiB, of which an agent sees {PAGE_CHARACTERS // 2:,}",
    ],
)
def test_the_manual_states_the_limit(stated):
    assert stated in (Path(__file__).parents[1] / "docs/limits.md").read_text()


async def test_a_body_past_the_limit_is_refused_and_not_stored(site, github):
    body = io.BytesIO(bytes(MAX_PAYLOAD_BYTES + 1))
    async with aiohttp.ClientSession() as session, session.post(github.webhooks.url, data=body) as response:
        assert (response.status, site.stored_deliveries()) == (413, [])


async def test_text_past_the_limit_is_refused_and_not_stored(engine):
    longest = "ab " * (MAX_MESSAGE_CHARACTERS // 3) + "ab"
    project = await Driver.build(engine, longest)

    for refused in (Driver.start(engine, longest + "c"), project.send(longest + "c")):
        with pytest.raises(UsageError, match="200,000 characters"):
            await refused
    assert (engine.data.project_ids(), [m.text for m in project.folder.messages()]) == ([project.id], [longest])


@pytest.mark.parametrize("extra", ["Dance", "/bug It dances"])
async def test_a_comment_too_many_is_refused_while_pause_and_resume_get_through(full, stand_ins, extra):
    assert (await full.say("/pause")).outcome == "paused"
    assert "This was not taken" in (await full.say(extra)).told

    stand_ins.may_code.set()
    assert (await full.say("/resume")).outcome == "shipped"
    assert [each.text for each in full.state.prd.content.requirements[1:]] == ["Wave"]
    assert extra in [message.text for message in full.folder.messages()]


async def test_abandon_gets_through_also_beside_words_that_do_not(full):
    assert (await full.say("Enough.\n\n/abandon")).outcome == "abandoned"


async def test_waiting_comments_are_limited_in_size_too(full, monkeypatch):
    await full.say("/pause")
    monkeypatch.setattr(actions, "MAX_WAITING_MESSAGES", 200)
    monkeypatch.setattr(actions, "MAX_WAITING_CHARACTERS", len("WaveNod"))

    assert "not taken" in (await full.say("Dance")).told
    assert "Noted" in (await full.say("Nod")).told
