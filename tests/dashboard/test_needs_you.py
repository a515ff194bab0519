"""A project that was answered, or whose issue is closed, waits for nobody."""

import pytest
from playwright.async_api import expect

from devloop.records.prd.model import Question
from devloop.testing.scripted import ToolCall, reply

pytestmark = pytest.mark.extended


async def test_a_closed_issue_leaves_needs_you_until_it_is_reopened(dashboard, script, build):
    script["pm/init"] = Question(question="Which word?")
    project = await build()
    await dashboard.open()
    group = dashboard.page.get_by_role("heading", level=2)
    await expect(group).to_contain_text("Needs you")

    await project.say("Closed.", "closed")
    await expect(group).to_contain_text("On hold", timeout=10_000)

    await project.say("Reopened.", "reopened")
    await expect(group).to_contain_text("Needs you")


async def test_an_answer_is_shown_and_a_button_asks_for_a_build(dashboard, script, build):
    script["pm/init"] = [reply(ToolCall("submit_answer", {"reply": "Port 80."})), Question(question="Build what?")]
    project = await build()
    assert project.outcome == "answered"
    await dashboard.open()
    await expect(dashboard.page.get_by_role("heading", level=2)).to_contain_text("Nothing to build")

    await dashboard.open(project)
    await expect(dashboard.card("Conversation")).to_contain_text("Port 80.")
    await dashboard.press("Build it after all")

    await expect(dashboard.state).to_have_text("Has a question")
