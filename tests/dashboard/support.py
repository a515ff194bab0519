"""The dashboard as a person finds their way in it: by roles and names."""

import asyncio

from playwright.async_api import expect

from devloop.testing.scripted import ToolCall, reply
from tests.support import tools

PATIENCE_MS = 90_000
WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 340, "height": 700}
AUDIT = """async () => {
    document.querySelectorAll("details:not(.file)").forEach(fold => fold.open = true);
    const { violations } = await axe.run({ iframes: false, resultTypes: ["violations"] });
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
    return document.documentElement.scrollWidth > innerWidth ? [...found, "wider than the screen"] : found;
}"""


class Dashboard:
    def __init__(self, page, url, access):
        self.page = page
        self.url = url
        self.access = access
        self.misdeeds = []  # requests to another server, and what the content security policy had to stop
        page.on(
            "request", lambda sent: sent.url.startswith((url, "data:", f"blob:{url}")) or self.misdeeds.append(sent.url)
        )
        page.on("console", lambda said: "Content Security Policy" in said.text and self.misdeeds.append(said.text))

    async def open(self, project=None, place="overview"):
        await self.page.goto(self.access.link(self.url) + (f"#/p/{project.id}/{place}" if project else ""))
        await expect(self.connection).to_have_text("Live")

    async def go(self, tab):
        await self.page.get_by_role("navigation", name="Project").get_by_role("link", name=tab).click()

    async def press(self, name):
        await self.page.get_by_role("button", name=name).click()

    async def say(self, text):
        await self.box.fill(text)
        await self.press("Send")
        await expect(self.box).to_have_value("")

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def unit(self, unit_id):
        return self.card("Units").get_by_role("link").filter(has=self.page.get_by_text(unit_id, exact=True))

    @property
    def box(self):
        return self.page.get_by_role("textbox", name="Feedback")

    @property
    def state(self):
        return self.page.get_by_role("status", name="State")

    @property
    def connection(self):
        return self.page.get_by_role("status", name="Connection")


def at_step_three(items, text, then):
    """A model that lists its plan, ticks off two items, and goes on with `then`."""
    ticks = [ToolCall("update_todo_item", {"id": f"step-00{number}", "status": "done"}) for number in (1, 2)]
    first = reply(ToolCall("write_todolist", {"items": items}), *ticks, text=text)
    return lambda request: first if request.turn == 1 else then(request)


async def style(locator, name):
    return await locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


async def settled(page):
    """The graph is laid out again once it knows its width."""
    fits = (
        """[...document.querySelectorAll(".graph")].every(it => it.firstChild.width.baseVal.value == it.clientWidth)"""
    )
    while not await page.evaluate(fits):
        await asyncio.sleep(0.05)


async def audit(page):
    """What axe finds, and what doesn't fit: on a phone and dark, then wide and light."""
    if await page.evaluate("!window.axe"):
        axe = await asyncio.to_thread(tools.npm_package, "axe-core", "4.14.1", only=["axe.min.js"])
        await page.evaluate(f"() => {{ {(axe / 'axe.min.js').read_text()} }}")
    await expect(page.get_by_text("Loading…")).to_have_count(0)
    found = []
    for scheme, size in (("dark", PHONE), ("light", WIDE)):
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size(size)
        await settled(page)
        found += [f"{scheme}: {problem}" for problem in await page.evaluate(AUDIT)]
    return found
