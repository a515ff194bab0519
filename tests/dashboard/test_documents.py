"""The PRD site, the design and their revisions, in a browser."""

import pytest
from playwright.async_api import expect

from devloop.testing import greeter
from tests.support import words

pytestmark = pytest.mark.extended


async def use_menu_and_search(site):
    menu = site.get_by_role("navigation")
    await menu.get_by_role("link", name="Scope", exact=True).click()
    await expect(site.get_by_role("heading", level=1)).to_have_text("Scope")
    await expect(menu.locator("[aria-current]")).to_have_text("Scope")

    await site.get_by_role("searchbox").fill("ｇｒｅｅｔ／ANN")
    await menu.get_by_role("link", name="GET /greet/Ann").last.click()
    await expect(site.get_by_role("heading", level=1)).to_have_text("Calls")
    await site.get_by_role("searchbox").fill("问候")
    await expect(menu.get_by_role("listitem")).to_contain_text(["需要问候。"])
    await site.get_by_role("searchbox").fill("zebra")
    await expect(menu.get_by_role("listitem")).to_have_count(0)


async def test_the_prd_site_has_its_menu_and_search_in_the_dashboard_and_from_a_clone(
    dashboard, script, build, context
):
    script["pm/init"] = greeter.PRD.but(background="需要问候。")
    project = await build(require_approval=True)
    await dashboard.open(project)

    await dashboard.page.get_by_role("link", name="the PRD").click()
    site = dashboard.page.frame_locator("iframe")
    await dashboard.press("Theme: auto")
    await dashboard.press("Theme: light")
    await use_menu_and_search(site)
    await expect(site.locator("body")).to_have_css("background-color", "rgb(17, 21, 27)")

    from_disk = await context.new_page()
    await from_disk.goto((project.root / "prd/index.html").as_uri())
    await use_menu_and_search(from_disk)


async def test_a_new_revision_leaves_the_reader_in_the_old_one_and_shows_what_changed(dashboard, script, build):
    script["pm/incremental"] = words.revision("A farewell is needed.")
    script["architect"] = words.patch(words.unit(word="yo"))
    project = await build(require_approval=True)
    page, site = dashboard.page, dashboard.page.frame_locator("iframe")
    await dashboard.open(project, "documents")
    await page.get_by_role("link", name="Read PRD revision 1").click()
    await site.get_by_role("navigation").get_by_role("link", name="Background").click()

    await dashboard.say("Say yo, and farewell.")

    await expect(page.get_by_role("link", name="There is a newer revision")).to_be_visible()
    await expect(site.get_by_role("article")).to_contain_text("A greeting is needed.")
    await dashboard.go("Documents")
    await page.get_by_role("link", name="Changes in PRD revision 2").click()
    await expect(page.locator("del", has_text="A greeting is needed.").locator("mark")).to_have_text("greeting")
    await expect(page.locator("ins", has_text="A farewell is needed.").locator("mark")).to_have_text("farewell")

    await dashboard.go("Documents")
    await expect(dashboard.card("Design")).to_contain_text("Units changed: word-be")
    for rev, word in {1: "hi", 2: "yo"}.items():
        await page.get_by_role("link", name=f"Read Design revision {rev}").click()
        await expect(site.get_by_role("article")).to_contain_text(f"word-be says {word}")
        await page.go_back()
