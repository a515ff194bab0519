"""New project, in a repository that the App is installed on."""

import pytest
from playwright.async_api import expect

from devloop.cli.serve import listening
from devloop.testing import library as slugs
from devloop.web.access import Access
from tests.dashboard.support import Dashboard
from tests.engine.change.conftest import cache_dir, plugins
from tests.github.conftest import github, site

__all__ = ["cache_dir", "github", "plugins", "site"]

pytestmark = pytest.mark.extended


async def test_a_change_is_started_from_the_form_and_becomes_a_pull_request(github, site, engine, script, context):
    slugs.script_the_fix(script)
    repo = await github.create_repo("slugs")
    await github.commit(repo, slugs.FILES)
    async with listening(engine, site.bot, "127.0.0.1", 0) as url:
        page = await context.new_page()
        dashboard, field = Dashboard(page, url, Access.of(engine.data_path)), page.get_by_label("Repository")
        await dashboard.open()
        await expect(page.locator("datalist option")).to_have_attribute("value", f"{repo.owner}/slugs")
        await page.get_by_label("What should be built?").fill(slugs.ISSUE)
        await field.fill(f"{repo.owner}/other")
        await dashboard.press("Start building")
        await expect(page.get_by_role("alert")).to_contain_text("that the App is installed there")
        await field.fill(f" {repo.owner}/Slugs.git ")
        await dashboard.press("Start building")

        panel = dashboard.card("Next step")
        await expect(panel.get_by_role("link", name="#2")).to_be_visible()
        await panel.get_by_role("link", name="Changes").click()
        await expect(dashboard.card("Changes").locator("ins").first).to_contain_text(".strip(")
        await page.get_by_role("link", name="Get and run").click()
        await expect(dashboard.card("Get and run")).to_contain_text("git clone http")
        await page.close()

    [issue] = repo.issues
    await github.comment(issue, "/status")
    assert issue.body == slugs.ISSUE
    assert await site.heard(issue) == [("requirement", slugs.ISSUE), ("comment", "/status")]
