"""What only a browser can show: the cookie, the policies, and the PRD site's scripts."""

import pytest
from aiohttp import web
from playwright.async_api import expect

from devloop.web.routes import documents
from tests.support.browser import browser
from tests.web.support import MARKUP, PROJECTS

pytestmark = pytest.mark.extended

POSTS = """async (url) => {
  const request = { method: "POST", mode: "no-cors", credentials: "include", body: '{"text": "/abandon"}' };
  await fetch(url, request).catch(() => {});
}"""


@pytest.fixture
async def page():
    async with browser() as chromium:
        page = await chromium.new_page()
        page.set_default_timeout(120_000)
        yield page


async def test_signing_in_by_the_form_keeps_the_place_that_was_asked_for(api, page):
    await page.goto(f"{api.url}/#/p/somewhere")
    for typed in ("wrong", api.access.token):
        await page.get_by_label("API token").fill(typed)
        async with page.expect_navigation():
            await page.get_by_role("button", name="Sign in").click()

    assert (page.url, await page.evaluate("document.cookie")) == (f"{api.url}/#/p/somewhere", "")


async def test_the_menu_and_search_work_in_each_revision_and_markup_is_text(api, past, page):
    await page.goto(api.access.link(api.url))
    for rev, words in ((1, "greeting is needed"), (2, "be polite")):
        await page.goto(f"{api.url}{PROJECTS}/{past.id}/documents/prd/{rev}/index.html")
        await page.get_by_role("searchbox").fill(words)
        await page.locator('.results a[href*="background"]').click()
        await page.wait_for_url(f"**/prd/{rev}/product/background.html*")
        await page.locator(".menu [aria-current=page]").wait_for()
        await page.locator('.menu a[href$="original-req.html"]').click()

        await expect(page.locator("article")).to_contain_text(MARKUP, timeout=120_000)
        assert await page.evaluate("window.ran") is None


async def test_a_page_on_another_port_can_neither_post_nor_read_with_the_cookie(api, past, page, aiohttp_server):
    project = f"{api.url}{PROJECTS}/{past.id}"

    async def neighbour(_):
        script = f'<script src="{project}/documents/prd/2/assets/search-index.js"></script>'
        return web.Response(text=script, content_type="text/html")

    site = web.Application()
    site.router.add_get("/", neighbour)
    await page.goto(api.access.link(api.url))

    await page.goto(str((await aiohttp_server(site)).make_url("/")))
    await page.evaluate(POSTS, f"{project}/messages")

    assert await page.evaluate("window.prdIndex") is None
    assert '/messages",status="403"} 1.0' in await api.get("/metrics"), "so the browser did send the cookie"
    assert len(past.folder.messages()) == 2


async def test_a_document_can_run_no_inline_script_and_send_no_request(api, past, page, monkeypatch):
    messages = f"{PROJECTS}/{past.id}/messages"
    tree = {
        "index.html": b'<script>window.inline = 1</script><script src="own.js"></script>',
        "own.js": f"window.tried = ({POSTS})({messages!r}).then(() => true)".encode(),
    }
    monkeypatch.setattr(documents, "rendered", lambda *_: tree)
    await page.goto(api.access.link(api.url))

    await page.goto(f"{api.url}{PROJECTS}/{past.id}/documents/prd/2/index.html")

    assert (await page.evaluate("window.inline"), await page.evaluate("window.tried")) == (None, True)
    assert len(past.folder.messages()) == 2
