"""A change to an existing repository, from its first fetch to its branch."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from devloop.product.origins import SourceDown
from devloop.publish.branch import Branch
from devloop.testing import library as slugs
from tests.engine.change.conftest import begin, cache_dir, library

__all__ = ["begin", "cache_dir", "library"]

pytestmark = pytest.mark.extended

CONFIG = ".github/devloop.yml"
OF_NEW_SOFTWARE = re.compile(r"\btag|shipped-v|final-v|\bdesign\b|contract|\bcases?\b|undefined|null", re.IGNORECASE)


@pytest.fixture
def wordy():
    """Leaves the model's replies to `begin`."""


@pytest.fixture
def files():
    return {CONFIG: "environment:\n  test: echo no-such-runner; exit 7\n"}


async def test_it_is_shown_as_it_is_at_every_stage(dashboard, begin, engine, library, script):
    page, panel, is_up, is_down = dashboard.page, dashboard.card("Next step"), asyncio.Event(), [True]

    class Source:
        async def fetch(self, *args):
            if is_down and is_down.pop():
                raise SourceDown("the forge is down")
            await is_up.wait()
            return await library.fetch(*args)

    async def shows(part, *texts):
        for text in texts:
            await expect(part).to_contain_text(text)
        assert not OF_NEW_SOFTWARE.search(await page.get_by_role("main").inner_text())

    engine.add_source(library.ORIGIN, Source())
    script["coder/implement"], script["coder"] = slugs.codes(slugs.FIXED.replace(".strip(", ".lstrip(")), slugs.codes()
    project = await begin(require_approval=True)
    await dashboard.open(project)
    await expect(dashboard.state).to_have_text("Preparing")
    await shows(dashboard.card("Waiting for the repository"), "the forge is down")

    is_up.set()
    await shows(panel, "no baseline", "environment:", "$ echo no-such-runner; exit 7\nno-such-runner")
    await expect(panel.locator("pre")).to_be_visible()
    await expect(page.locator("[aria-current=step]")).to_have_text("Stopped here: Prepare")

    library.commit(slugs.FILES, "Run the tests")
    await dashboard.press("Fetch the repository again")
    await expect(panel.get_by_role("link")).to_have_text(["the PRD"])
    await shows(dashboard.card("Base"), "2 of 2 tests passed", "run_tests.py")
    await panel.get_by_role("link").click()
    site = page.frame_locator("iframe")
    await expect(site.get_by_role("article")).to_contain_text(slugs.PLAN.summary)
    for address in await site.locator("a[href]").evaluate_all("links => links.map((link) => link.href)"):
        assert (await page.request.get(address)).ok, address

    await dashboard.say("/approve")
    await dashboard.go("Overview")
    await shows(panel, "is ready", "It has not reached the repository")
    Branch(name="devloop/issue-7", arrived=project.shipped.commit).save(project.root)
    await shows(panel, "devloop/issue-7", project.shipped.commit[:7])

    await dashboard.unit("change-be").click()
    await page.get_by_text("Attempt 1").click()
    await shows(dashboard.card("Test runs"), "Attempt 2: 3 of 3 tests", "test_ends_are_trimmed", "'draft-' != 'draft'")
    for tab, card, text in [
        ("Integration", "Integration runs", "3 of 3 tests passed"),
        ("Bugs", "Bugs", "Report a bug"),
        ("Documents", "PRD", "Revision 1"),
    ]:
        await dashboard.go(tab)
        await shows(dashboard.card(card), text)

    await dashboard.say("/sign-off")
    await dashboard.go("Overview")
    await shows(panel, "Signed off", "devloop/issue-7")
