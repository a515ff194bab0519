"""All that a person sees of a version before accepting it."""

import asyncio
import io
import re
import zipfile
from pathlib import Path

import pytest
from playwright.async_api import expect

from devloop.engine.product.product import Product
from devloop.records.integration.cases import KeptScreenshot
from devloop.records.roles.review import Defect, Objection, ShippedReview
from devloop.records.state.shipment import Shipment
from devloop.store import files, layout
from tests.dashboard.support import at_step_three, audit
from tests.engine.parts import Held
from tests.support import words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended

MARKUP = "<img class=planted src=x>"
OBJECTION = Objection(problem=f"It whispers. {MARKUP}", path="run", command="./run loud.py", shows="psst")
DEFECT = Defect(reviewer="auditor", objection=OBJECTION, commit="0" * 40, new_output="psst", old_output="HI")
REVIEW = ShippedReview(reviewers=["auditor"], defects=[DEFECT], remarks=["It is short."])


def amend(project, tag, change):
    path = layout.shipment(tag)
    files.replace(project.root / path, change(project.folder.read(path, Shipment)).to_file())


async def test_a_version_shows_its_proof_code_diff_screenshots_and_download(dashboard, script, build):
    script["coder"] = words.codes(preamble=f"# {MARKUP}", loud="'HI'")
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit(word="yo"))
    project, page = await (await build()).say("Say yo."), dashboard.page
    assert project.tags == ["shipped-v1-1", "shipped-v2-2"], project.told
    png, shot = await page.screenshot(), KeptScreenshot(case="shouts", page="/home", name="1.png")

    def with_more(shipment):
        files.replace(project.root / layout.screenshot(shipment.integration_run, shot.name), png, verbatim=True)
        return shipment.but(screenshots=[shot], change=shipment.change.but(review=REVIEW))

    amend(project, "shipped-v2-2", with_more)

    async def view(name):
        await page.get_by_role("navigation", name="Version").get_by_role("link", name=name).click()

    await dashboard.open(project)
    await view("Proof")
    await expect(dashboard.card("Criteria")).to_contain_text(re.compile(f"says yo.*{words.id_of()}.*Proven"))
    await expect(page.get_by_role("img", name="The page /home")).to_have_js_property("naturalWidth", 1280)
    assert await audit(page) == []

    await expect(dashboard.card("Proof")).to_contain_text(re.compile("Not all proven.*Not fixedIt whispers."))
    await view("Review")
    await expect(dashboard.card("Review")).to_contain_text(re.compile(f"By the Auditor.*{MARKUP}.*Not fixed.*loud.py"))
    await expect(page.get_by_role("figure")).to_have_text(["On the old codeHI", "With the faultpsst"])
    await expect(dashboard.card("Remarks")).to_contain_text("It is short.")

    await view("Changes")
    code = page.locator("details", has_text=words.code_file())
    await expect(code.locator("del")).to_have_text("    return 'hi'")
    await expect(code.locator("ins .is-string")).to_have_text("'yo'")
    assert await audit(page) == []
    await page.get_by_role("link", name="From the start").click()
    await page.get_by_label("Filter files").fill("SRC/")
    await expect(code.locator("ins").first).to_have_text(f"# {MARKUP}")

    await page.get_by_role("combobox", name="Version").select_option("shipped-v1-1")
    await view("Files")
    await expect(dashboard.card("README.md").locator("pre").last).to_have_text("./test")
    for name in words.tests_file().split("/"):
        await dashboard.card("Files").get_by_role("link", name=name, exact=True).click()
    await expect(dashboard.card("Files")).to_contain_text("assert word() == 'hi'")

    await view("Get and run")
    await expect(dashboard.card("Get and run")).to_contain_text(re.compile(r"unzip p-.*\./run SCRIPT", re.DOTALL))
    async with page.expect_download() as started:
        await dashboard.press("Download")
    archive = await asyncio.to_thread(Path.read_bytes, await (await started.value).path())
    source = zipfile.ZipFile(io.BytesIO(archive)).read(f"{project.id}-shipped-v1-1/{words.code_file()}")
    assert (b"return 'hi'" in source, await page.locator(".planted").count()) == (True, 0)

    await dashboard.go("Calls")
    await page.get_by_role("link", name="PM").last.click()
    request = dashboard.card("Request 1")
    await expect(request).to_contain_text(re.compile(f"System prompt.*{words.REQUIREMENT}.*Reply.*Called", re.DOTALL))
    assert await audit(page) == []
    await dashboard.go("Timeline")
    await expect(dashboard.card("Timeline")).to_contain_text(f"Coder of {UNIT} started")
    await expect(dashboard.card("Timeline")).not_to_contain_text("unit=")


async def test_a_second_version_says_what_is_tested_again_and_shows_no_old_count(
    dashboard, script, build, engine, monkeypatch
):
    script["architect/generate"] = words.design(words.unit("base-be"), words.unit(needs=["base-be"]))
    script["pm/incremental"], script["architect"] = words.revision(), words.patch(words.unit("base-be", word="yo"))
    borrows = words.codes(word="base()", preamble="from words.base_be import word as base")
    script["coder"] = words.by_unit(words.codes(), word_be=borrows)
    project, stages = await build(), dashboard.card("Progress")
    script["coder"] = words.codes()
    await dashboard.open(project)
    await expect(stages).to_contain_text("1 of 1 case")
    verdict, retested, integrated = Product.verdict, asyncio.Event(), asyncio.Event()

    async def held(product, *args):
        if engine.phase(project.id) == "integrate":
            await integrated.wait()
        elif product.change.built[UNIT].is_stale:
            await retested.wait()
        return await verdict(product, *args)

    monkeypatch.setattr(Product, "verdict", held)
    await project.send("Say yo.")

    await expect(dashboard.card("At work")).to_contain_text(f"DevLoop is running the tests of {UNIT}.")
    await expect(dashboard.unit(UNIT)).to_contain_text("Testing again")
    await expect(stages.locator("[aria-current]")).to_have_text("Under way: Build1 of 2 units")
    retested.set()
    await expect(stages.locator("[aria-current]")).to_have_text("Under way: Integrate")
    integrated.set()
    await expect(dashboard.state).to_have_text("Shipped")
    await expect(stages).to_contain_text("1 of 1 case")


async def test_comments_are_markdown_and_can_be_withdrawn_and_an_ended_project_deleted(
    dashboard, script, start, engine, context
):
    script["coder"] = at_step_three(["One", "Two", "Three"], "\x1b[31mred\x1b[0m, #x1B[1;32mgreen", Held())
    project, page, said = await start(), dashboard.page, dashboard.card("Conversation")
    await dashboard.open(project)
    await expect(dashboard.card("At work")).to_contain_text("red, green")

    await dashboard.say(f"# Plan\n\n- **Bold** in __init__.py\n- [there](https://example.com) {MARKUP} ![a](/b.png)")
    post = said.get_by_role("article").last
    await expect(post.get_by_role("listitem")).to_have_text(["Bold in __init__.py", f"there {MARKUP} !a"])
    await expect(post.get_by_role("link")).to_have_attribute("href", "https://example.com")
    await dashboard.press("Withdraw")
    await expect(said).to_contain_text("Withdrawn: “# Plan")
    assert project.state.progress.feedback == []

    await dashboard.say("Something else.")
    await expect(said).to_contain_text("1 comment will go into the next revision.")
    await context.set_offline(True)
    await dashboard.press("Pause")
    await dashboard.box.fill("Unsent")
    await dashboard.press("Send")
    await expect(page.get_by_role("alert")).to_contain_text(["can't be reached"] * 2)
    await context.set_offline(False)
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # which makes it connect again
    await expect(page.get_by_text("can't be reached")).to_have_count(0)

    await project.say("/abandon")
    await expect(dashboard.state).to_have_text("Abandoned")
    await expect(said).not_to_contain_text("next revision")
    await dashboard.press("Delete…")
    await page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("No projects yet")
    assert engine.data.project_ids() == []
