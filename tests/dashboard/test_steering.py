"""The list, the forms and the buttons."""

import re

import pytest
from playwright.async_api import expect

from devloop.records.prd.model import Question
from devloop.testing import greeter
from tests.engine.parts import Held
from tests.support import words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended


async def test_a_plan_is_asked_for_questioned_approved_and_signed_off(dashboard, script, engine):
    script["pm/init"] = [Question(question="Which *word*?"), greeter.PRD]
    page = dashboard.page
    await dashboard.open()
    await page.get_by_role("link", name="New project").click()
    await expect(page.get_by_label("What should be built?")).to_be_focused()
    await page.keyboard.type("  ")
    await dashboard.press("Start building")
    await expect(page.get_by_role("alert")).to_have_text("Write something first.")
    await expect(page.get_by_label("Repository")).to_have_count(0)
    await page.get_by_label("What should be built?").fill(words.REQUIREMENT)
    await page.get_by_label("Name").fill("Words")
    await page.get_by_label("Show me the plan before building").check()
    await dashboard.press("Start building")

    await expect(dashboard.card("Next step").locator("em")).to_have_text("word")
    await dashboard.press("Answer it")
    await page.keyboard.type("Hi.")
    await page.keyboard.press("Control+Enter")
    await dashboard.press("Build it")
    await dashboard.press("Accept this version as final")
    await expect(page.get_by_role("dialog")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(page.locator("dialog")).to_have_count(0)
    await dashboard.press("Accept this version as final")
    await dashboard.press("Sign off")

    await expect(dashboard.card("Next step")).to_contain_text("Signed off: shipped-v1-1 is now also final-v1.")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Words")
    await expect(dashboard.box).to_have_count(0)
    await expect(dashboard.card("Progress")).to_contain_text("Shipfinal-v1")
    [folder] = engine.data.folders()
    assert [message.text for message in folder.messages()] == [words.REQUIREMENT, "Hi.", "/approve", "/sign-off"]
    await page.get_by_role("link", name="All projects", exact=True).click()
    await expect(page.get_by_role("link", name="Words")).to_contain_text("final-v1")


async def test_every_field_outlives_a_reload_and_a_new_project_empties_its_form(dashboard, build, engine):
    project, page = await build(require_approval=True), dashboard.page
    fields = {
        "#/": {"Filter projects": "word"},
        f"#/p/{project.id}/spend": {"New budget: Tokens": "8M", "New budget: Agent time": "1h", "Feedback": "Hm"},
        "#/new": {"What should be built?": words.REQUIREMENT, "Name": "Words"},
    }
    plan = page.get_by_label("Show me the plan")
    await dashboard.open()
    await page.get_by_role("link", name="New project").click()
    await plan.check()

    for place, values in reversed(fields.items()):
        await page.goto(f"{dashboard.url}/{place}")
        for label, value in values.items():
            await page.get_by_label(label).fill(value)
        await page.reload()
        for label, value in values.items():
            await expect(page.get_by_label(label)).to_have_value(value)
    await page.get_by_role("link", name="New project").click()
    await dashboard.press("Start building")

    await expect(page.get_by_role("heading", level=1)).to_have_text("Words")
    await expect(dashboard.state).to_have_text("Awaits approval")
    await page.get_by_role("link", name="New project").click()
    await expect(plan).not_to_be_checked()
    for label in fields["#/new"]:
        await expect(page.get_by_label(label)).to_have_value("")


async def test_on_a_shipped_project_a_budget_is_no_feedback_and_only_the_version_seen_is_signed_off(
    dashboard, build, script
):
    script["pm/incremental"], script["architect"] = words.revision("Be polite."), words.patch(readme="Polite.")
    project, page = await build(), dashboard.page
    await dashboard.open(project, "spend")
    await page.get_by_label("New budget: Agent time").fill("1 hour 30 minutes")
    await dashboard.press("Set Agent time")
    await expect(dashboard.card("Budgets")).to_contain_text("1 h 30 min for each call")
    await expect(dashboard.card("Conversation")).to_contain_text("The time for an agent's call is now 90m.")
    assert len(project.calls("pm")) == 1

    await dashboard.go("Overview")
    await dashboard.press("Accept this version as final")
    await project.say("Be polite.")
    await dashboard.press("Sign off")

    await expect(dashboard.card("Conversation")).to_contain_text("The project has moved on")
    assert (project.outcome, len(project.tags)) == ("shipped", 2)


async def test_a_first_project_from_elsewhere_leaves_the_form_to_the_one_who_is_writing(dashboard, build):
    page = dashboard.page
    await dashboard.open()
    await page.get_by_label("What should be built?").fill("Half a")

    await build(require_approval=True)

    await expect(page.get_by_role("heading", level=1)).to_have_text("New project")
    await page.keyboard.type(" thought")
    await expect(page.get_by_label("What should be built?")).to_have_value("Half a thought")


async def test_the_list_follows_every_project_and_a_row_that_moves_keeps_the_focus(dashboard, script, start):
    script["pm/init"] = asked = Held(Question(question="Which word?"))
    page = dashboard.page
    await dashboard.open()
    await expect(page.get_by_role("heading", level=1)).to_have_text("No projects yet")

    paused, asking = await start(), await start()
    await paused.until(lambda: asked.asked == 2)
    await paused.say("/pause")
    await expect(page.get_by_role("heading", level=2)).to_have_text(["At work1", "On hold1"])
    row = page.locator(f"a[href$='{asking.id}']")
    await row.focus()
    asked.let_go()

    await expect(page.get_by_role("heading", level=2)).to_have_text(["Needs you1", "On hold1"])
    await expect(row).to_contain_text(re.compile(r"Has a question.*[\d.]+K tokens"))
    await expect(row).to_be_focused()
    await expect(page).to_have_title("(1) Projects · DevLoop")
    await page.get_by_label("Filter projects").fill(paused.id.upper())
    await expect(page.get_by_role("main").get_by_role("link")).to_contain_text(["Paused"])
    await expect(row).to_have_count(0)


@pytest.fixture
def damaged(tmp_path):
    root = tmp_path / "data/companies/local/projects/p-broken"
    root.mkdir(parents=True)
    (root / "project.json").write_text("{")


async def test_a_damaged_project_is_listed_and_an_unknown_one_is_named(damaged, dashboard):
    await dashboard.open()
    await expect(dashboard.page.get_by_role("main")).to_contain_text(re.compile("p-broken.*project.json.*Unreadable"))

    await dashboard.page.goto(f"{dashboard.url}/#/p/p-nosuch")
    await expect(dashboard.page.get_by_role("alert")).to_contain_text("There is no project p-nosuch")


async def test_a_spent_budget_is_raised_and_a_bad_amount_is_explained(dashboard, build):
    project = await build(token_budget=100)
    page = dashboard.page
    await dashboard.open(project, "spend")
    await expect(dashboard.state).to_have_text("Out of tokens")

    await page.get_by_label("New budget: Tokens").fill("1,5M")
    await dashboard.press("Set Tokens")
    await expect(page.get_by_role("button", name="Dismiss").locator("..")).to_contain_text("write a number such as 8M")
    await page.get_by_label("New budget: Tokens").fill("8M")
    await dashboard.press("Set Tokens")
    await expect(dashboard.card("Budgets")).to_contain_text("of 8,000,000 used")
    await page.get_by_label("New budget: Cost").fill("$7.50")
    await dashboard.press("Set Cost")
    await expect(dashboard.card("Budgets")).to_contain_text("$7.50, but the model's price is not known")
    await dashboard.press("Raise the budget")

    await expect(dashboard.state).to_have_text("Shipped")
    state = project.state.project
    assert state.token_budget == 8_000_000
    for name, tokens in {"Coder": state.usage[f"coder@{UNIT}"].tokens, "In all": state.token_used}.items():
        row = dashboard.card("By role").get_by_role("row", name=name)
        await expect(row).to_contain_text(f"{name}{tokens:,}unknown")  # a model with no price is not shown as free


async def test_a_unit_that_is_blocked_while_others_go_on_is_resumed_alone(dashboard, script, start):
    entry = words.unit(needs=["bad-be", "slow-be"])
    script["architect/generate"] = words.design(words.unit("bad-be"), words.unit("slow-be"), entry)
    script["coder"] = words.by_unit(Held(), bad_be=words.codes(word="'bye'"))
    project = await start(retry_budget=1)
    await dashboard.open(project)
    await expect(dashboard.unit("bad-be")).to_contain_text("Blocked")
    script["coder"] = words.codes()

    await dashboard.press("Resume this unit")

    await expect(dashboard.unit("bad-be")).to_contain_text("Passed")
    await expect(dashboard.unit("slow-be")).to_contain_text("Coding")
    await dashboard.unit("bad-be").click()
    runs = dashboard.card("Test runs").locator("summary", has_text="Attempt")
    await expect(runs).to_contain_text(["2 of 2 tests passed", "1 of 2 tests passed"])
    await dashboard.press("Pause")
    await expect(dashboard.state).to_have_text("Paused")
    await expect(dashboard.card("Next step")).to_be_focused()
    await dashboard.press("Go on")
    await expect(dashboard.state).to_have_text("Running")
    await expect(dashboard.page.locator("main :focus")).to_contain_text("Overview")


async def test_a_failed_case_is_shown_with_its_triage_and_its_bug_can_be_waived(dashboard, script, build):
    script["coder"] = words.codes(loud="'psst'")
    script["bug-triager"] = words.diagnosis("spec_ambiguous", UNIT)
    project = await build()
    page, [bug] = dashboard.page, project.state.bugs

    await dashboard.open(project, "integration")
    await expect(page.get_by_role("figure")).to_have_text(
        [re.compile('^Expected.*"HI"', re.DOTALL), re.compile("psst")]
    )
    await expect(dashboard.card("Integration runs")).to_contain_text("Triage: the requirement is unclear 90% confident")
    await expect(dashboard.card("Integration runs")).to_contain_text("loud() does not give the word in capitals.")

    await dashboard.go("Bugs")
    await dashboard.card("Bugs").get_by_text(bug).click()
    await expect(page.get_by_role("figure").last).to_contain_text("psst")
    await dashboard.press("Won't fix")
    await page.keyboard.type("A whisper will do.\n/abandon")
    await page.reload()
    await page.get_by_role("dialog").get_by_role("button", name="Send").click()

    await expect(dashboard.card("Bugs")).to_contain_text(re.compile("Won't fix, by operator.*A whisper will do."))
    assert (project.state.bugs[bug].status, project.state.project.ended) == ("wontfix", False)
    await expect(page.locator("dialog")).to_have_count(0)


async def test_a_comment_whose_answer_was_lost_is_kept_and_counts_once(dashboard, build):
    project = await build(require_approval=True)
    page = dashboard.page
    await dashboard.open(project)

    async def lose_the_answer(route):
        await route.fetch(headers=await route.request.all_headers() | {"origin": dashboard.url})
        await route.abort()

    await page.route("**/messages?", lose_the_answer, times=1)
    await dashboard.box.fill("Thanks.")
    await dashboard.press("Send")
    await expect(page.get_by_role("alert")).to_have_text("DevLoop can't be reached. Your text is kept.")
    assert len(project.folder.messages()) == 2
    await page.reload()
    await dashboard.press("Send")

    await expect(dashboard.box).to_have_value("")
    assert [message.text for message in project.folder.messages()[1:]] == ["Thanks."]
    await dashboard.say("Thanks.")
    assert len(project.folder.messages()) == 3
