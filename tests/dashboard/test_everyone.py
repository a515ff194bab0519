"""Light and dark, a phone, the keyboard and screen readers."""

import itertools

import pytest
from playwright.async_api import expect

from devloop.testing.driver import Driver
from tests.dashboard.support import PHONE, WIDE, at_step_three, audit, settled, style
from tests.engine.parts import Held
from tests.support import words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended

PLACES = ["overview", "units", f"units/{UNIT}", "integration", "bugs", "documents", "documents/prd/2/since/1"]
PLACES += ["timeline/log", "timeline/calls", "spend", "calls"]


async def test_every_view_passes_axe_and_fits_a_phone(dashboard, script, engine):
    script["coder"] = at_step_three(["One", "Two", "Three"], "Thinking.", words.codes(loud="'psst'"))
    script["bug-triager"] = words.diagnosis("spec_ambiguous", UNIT)
    script["pm/incremental"] = words.revision()
    project = await (await Driver.build(engine, "做个待办事项接口" + "W" * 70)).say("Louder.")
    page, found = dashboard.page, {}
    await dashboard.open()

    for place in ["#/", "#/new", *(f"#/p/{project.id}/{place}" for place in PLACES)]:
        await page.goto(f"{dashboard.url}/{place}")
        await expect(dashboard.connection).to_have_text("Live")
        found[place] = await audit(page)

    assert {place: problems for place, problems in found.items() if problems} == {}


async def test_forty_units_are_drawn_in_build_order_and_none_covers_another(dashboard, script, build):
    ids = [f"{first}{second}-be" for first, second in itertools.product("abcdefgh", "vwxyz")][:39]
    units = [words.unit(name, needs=ids[max(0, index - 14) : max(0, index - 12)]) for index, name in enumerate(ids)]
    units.append(words.unit(needs=ids))
    script["architect/generate"] = words.design(*units)
    page = dashboard.page
    await dashboard.open(await build(require_approval=True))

    for size in (WIDE, PHONE):
        await page.set_viewport_size(size)
        await settled(page)
        found = await page.locator(".unit").evaluate_all(
            "units => units.map(unit => [unit.hash.split('/').pop(), unit.getBoundingClientRect().toJSON()])"
        )

        boxes = dict(found)
        assert len(boxes) == 40
        assert all(box["left"] >= 0 and box["right"] <= size["width"] and box["width"] > 90 for box in boxes.values())
        assert all(boxes[need]["bottom"] < boxes[unit.id]["top"] for unit in units for need in unit.depends_on)
        for one, later in itertools.combinations(boxes.values(), 2):
            assert one["right"] < later["left"] or one["bottom"] < later["top"]


async def test_the_keyboard_reaches_a_unit_and_a_decision_and_news_is_spoken(dashboard, script, build):
    script["coder"] = coder = Held(words.codes())
    page = dashboard.page
    await dashboard.open(await build(require_approval=True))

    async def press(target):
        for _ in range(40):
            await page.keyboard.press("Tab")
            if await target.evaluate("target => target === document.activeElement"):
                return await page.keyboard.press("Enter")
        pytest.fail(f"Tab never reached {target}")

    await press(page.get_by_role("button", name="Skip to the content"))
    await expect(page.get_by_role("main")).to_be_focused()
    await press(page.get_by_role("button", name="Build it"))
    await expect(dashboard.unit(UNIT)).to_contain_text("Coding")
    await press(dashboard.unit(UNIT))
    await expect(page.locator(":focus")).to_contain_text("word-be says hi")
    coder.let_go()

    await expect(page.locator("[aria-live]")).to_have_text("Version 1 is shipped.")


async def test_the_theme_follows_the_system_until_one_is_chosen(dashboard):
    page, root = dashboard.page, dashboard.page.locator("html")
    await dashboard.open()
    light = await style(root, "backgroundColor")
    await page.emulate_media(color_scheme="dark")
    await expect(root).not_to_have_css("background-color", light)

    await dashboard.press("Theme: auto")
    await expect(root).to_have_css("background-color", light)
    await page.reload()
    await expect(page.get_by_role("button", name="Theme: light")).to_be_visible()
    await expect(root).to_have_css("background-color", light)
