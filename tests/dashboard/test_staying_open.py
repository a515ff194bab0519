"""A page that is left open: news takes nothing from the reader, and it outlasts what happens around it."""

import pytest
from playwright.async_api import expect

from devloop.store import layout
from devloop.testing.scripted import ToolCall, reply
from tests.engine.parts import Held
from tests.support import words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended

HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def says(word):
    note = ToolCall("timeline_append", {"kind": "note", "summary": word})
    return reply(note, text="\n".join(f"{word} {number}" for number in range(30)))


async def test_news_takes_neither_the_focus_nor_the_text_nor_the_place(dashboard, script, start):
    second, third, last = Held(says("second")), Held(says("third")), Held(words.codes())
    script["coder"] = [says("first"), second, third, last]
    page = dashboard.page
    await page.set_viewport_size({"width": 1280, "height": 500})
    await dashboard.open(await start())
    output = page.locator(f"[data-agent='coder@{UNIT}'] pre")
    await expect(output).to_contain_text("first 29")

    second.let_go()
    await expect(output).to_contain_text("second 29")
    assert await output.evaluate("log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2")

    await expect(page.locator(f"[data-agent='tester@{UNIT}']")).to_have_count(0)
    await output.click()
    await output.evaluate("log => log.scrollTop = 100")
    await dashboard.box.fill("Half a sentence")
    await dashboard.box.evaluate("box => box.setSelectionRange(5, 6)")
    place = await output.bounding_box()
    assert await page.evaluate("scrollY") > 0
    third.let_go()
    await expect(output).to_contain_text("third 29")
    assert await output.bounding_box() == place
    last.let_go()
    await expect(dashboard.card("Next step")).to_contain_text("Version 1 is shipped.")

    assert await output.evaluate("log => log.scrollTop") == 100, "the call has ended, but it was being read"
    await page.keyboard.type("my")
    await expect(dashboard.box).to_have_value("Half my sentence")
    await page.reload()
    await expect(dashboard.box).to_have_value("Half my sentence")


async def test_the_timeline_holds_still_while_it_is_read_and_goes_back_to_the_start(dashboard, build):
    project = await build(require_approval=True)
    for number in range(101):
        await project.say(f"/budget retries {number + 1}")
    page, timeline = dashboard.page, dashboard.card("Timeline")
    await dashboard.open(project, "timeline")
    await timeline.get_by_role("button", name="Show earlier").scroll_into_view_if_needed()

    await project.say("/budget retries 999")
    await expect(dashboard.card("Conversation")).to_contain_text("The limit on a unit's attempts is now 999.")
    await timeline.get_by_role("button", name="Show earlier").click()

    await expect(timeline.get_by_role("listitem").last).to_contain_text("ann created")
    await expect(timeline.get_by_text("/budget retries")).to_have_count(101)
    await page.evaluate("scrollTo(0, 0)")
    await expect(timeline).to_contain_text("/budget retries 999")

    conversation = dashboard.card("Conversation")
    for count in (60, 90, 102):
        await conversation.get_by_role("button", name="Show earlier").click()
        await expect(conversation.get_by_text("attempts is now")).to_have_count(count)
    await expect(conversation.get_by_role("article").first).to_contain_text(words.REQUIREMENT)


async def test_hidden_tabs_leave_connections_for_others_and_catch_up(dashboard, build, context):
    project = await build(require_approval=True)
    await dashboard.open(project)
    await dashboard.page.evaluate(HIDE, True)

    for _ in range(6):  # with the first, one more than a browser has connections
        tab = await context.new_page()
        await tab.goto(dashboard.page.url)
        await expect(tab.get_by_role("status", name="Connection")).to_have_text("Live")
        await tab.evaluate(HIDE, True)
    await project.say("/abandon")

    await dashboard.page.evaluate(HIDE, False)
    await expect(dashboard.state).to_have_text("Abandoned")


async def test_a_project_whose_events_are_gone_from_the_log_is_still_followed(dashboard, build):
    project = await build(require_approval=True)
    (project.root / layout.STREAM).write_bytes(b"")
    await dashboard.open(project)

    await dashboard.press("Build it")

    await expect(dashboard.card("Next step")).to_contain_text("Version 1 is shipped.")


async def test_someone_who_was_signed_out_comes_back_to_their_page_and_their_text(dashboard, build, context):
    page = dashboard.page
    project = await build(require_approval=True)
    await dashboard.open(project, "spend")
    await dashboard.box.fill("Not sent yet")
    other = await context.new_page()
    await other.goto(dashboard.url)
    await other.get_by_role("button", name="Sign out").click()
    await expect(other.get_by_label("API token")).to_be_visible()
    await other.go_back()
    await expect(other.get_by_label("API token")).to_be_visible()
    await other.goto(f"{dashboard.url}/api/devloop/projects/{project.id}/documents/prd/1/index.html")
    await expect(other.get_by_label("API token")).to_be_visible()
    await page.evaluate(HIDE, False)  # which makes it connect again

    await dashboard.press("Sign in")
    await page.get_by_label("API token").fill(dashboard.access.token)
    await page.keyboard.press("Enter")

    await expect(dashboard.card("Budgets")).to_be_visible()
    await expect(dashboard.box).to_have_value("Not sent yet")
    await other.get_by_label("API token").fill(dashboard.access.token)
    await other.keyboard.press("Enter")
    await expect(other.get_by_role("heading", name="PRD, revision 1")).to_be_visible()
