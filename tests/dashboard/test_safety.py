"""What a browser can be made to do by text, by a stranger, and by another site."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.async_api import expect

from devloop.records.prd.model import NoChange
from devloop.testing import greeter
from devloop.testing.driver import Driver
from tests.dashboard.support import at_step_three
from tests.support import words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended

MARKUP = '"><img class=planted src=x onerror=alert(1)>'


async def test_markup_from_people_models_and_programs_shows_as_text(dashboard, script, engine):
    script["pm/init"] = greeter.PRD.but(title=MARKUP, summary=MARKUP, background=MARKUP)
    script["pm/incremental"] = [words.revision(f"New {MARKUP}"), NoChange(reply=MARKUP)]
    script["architect/generate"] = words.design(words.unit().but(summary=MARKUP))
    script["coder"] = at_step_three([MARKUP] * 3, MARKUP, words.codes(loud=repr(MARKUP)))
    script["bug-triager"] = words.diagnosis("spec_ambiguous", UNIT).but(root_cause=MARKUP)
    project = await Driver.build(engine, MARKUP)
    for comment in (MARKUP, MARKUP, f"/bug {MARKUP}"):
        await project.say(comment)
    page = dashboard.page
    await dashboard.open()
    await expect(page.get_by_role("main").get_by_role("link")).to_contain_text(MARKUP)

    places = ["overview", "units", f"units/{UNIT}", "integration", "bugs", "documents", "documents/prd/2/since/1"]
    for place in [*places, "timeline/log", "timeline/calls", "timeline/events"]:
        await page.goto(f"{dashboard.url}/#/p/{project.id}/{place}")
        await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        await expect(page.locator(".tab")).to_contain_text("class=planted")
        await expect(dashboard.card("Conversation")).to_contain_text(MARKUP)
        assert await page.locator(".planted").count() == 0, place

    site = page.frame_locator("iframe")
    for place in ("documents/sdd/1", "documents/prd/1"):
        await dashboard.open(project, place)
        await expect(site.get_by_role("heading", level=1)).to_have_text(MARKUP)
        assert await site.locator(".planted").count() == 0, place
    await site.get_by_role("searchbox").fill("planted")
    await expect(site.get_by_role("navigation").get_by_role("listitem").first).to_contain_text("<img class=planted")
    assert await site.locator(".planted").count() == 0


async def test_without_the_token_a_browser_gets_only_the_form(dashboard, build):
    project = await build(require_approval=True)
    page, api = dashboard.page, f"/api/devloop/projects/{project.id}"

    await page.goto(f"{dashboard.url}/#/p/{project.id}")

    await expect(page.get_by_role("heading")).to_have_text("Sign in to DevLoop")
    for path in (api, f"{api}/stream", f"{api}/documents/prd/1/index.html"):
        assert (await page.goto(dashboard.url + path)).status == 401


@pytest.fixture
async def other_site():
    """On another port of the same host, which is where SameSite is no help."""

    async def blank(_):
        return web.Response(text="<!doctype html><body>", content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/", blank)])
    async with Server(app, host="127.0.0.1") as server:
        yield str(server.make_url("/"))


async def test_another_site_can_neither_post_with_the_cookie_nor_read_nor_frame(dashboard, build, context, other_site):
    project = await build(require_approval=True)
    await dashboard.open(project)
    api = f"{dashboard.url}/api/devloop/projects/{project.id}"
    messages, body = f"{api}/messages", json.dumps({"text": "/approve"})
    post = """([url, body, mode]) => fetch(url, {
        method: "POST", body, mode, credentials: "include",
        headers: { "Content-Type": "application/json", "X-DevLoop-Page-Key": localStorage["devloop-page-key"] },
    }).then(answer => answer.status, () => "refused")"""
    other = await context.new_page()
    await other.goto(other_site)

    await other.evaluate(post, [messages, body, "no-cors"])
    assert await other.evaluate(post, [messages, body, "cors"]) == "refused"
    read = "url => fetch(url, { credentials: 'include' }).then(answer => answer.text(), () => 'refused')"
    assert await other.evaluate(read, api) == "refused"
    async with other.expect_event("console", lambda said: "frame-ancestors" in said.text):
        await other.set_content(f"<iframe src='{dashboard.url}/'></iframe>")
    await other.set_content(  # a form whose plain text happens to be JSON
        f"""<form method=post enctype=text/plain action='{messages}'>
        <input name='{{"text": "/budget tokens 9M\\n' value='"}}'><button>Go</button></form>"""
    )
    async with other.expect_response(messages) as answer:
        await other.get_by_role("button").click()

    refusal = await answer.value
    assert dashboard.access.cookie_name in (await refusal.request.all_headers())["cookie"]
    assert (refusal.status, (await refusal.json())["code"]) == (403, "cross_site")
    assert len(project.folder.messages()) == 1
    assert await dashboard.page.evaluate(post, [messages, body, "cors"]) == 202, "the same post from our own page"
