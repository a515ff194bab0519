"""`python -m tests.dashboard.screenshot` makes docs/dashboard.png: the demo, held while a Coder tries again."""

import asyncio
import tempfile
from pathlib import Path

from playwright.async_api import expect

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.serve import listening
from devloop.cli.settings import load_settings
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.records.roles.agent_state import ROLES
from devloop.testing.demo.story import RECORDING
from devloop.testing.model_server import ModelServer
from devloop.testing.recording import Recording
from devloop.web.access import Access
from tests.dashboard.support import PATIENCE_MS, Dashboard
from tests.support.browser import browser

PICTURE = Path(__file__).parents[2] / "docs" / "dashboard.png"


async def answer(request):
    if (request.call.mode, request.turn) == ("retry", 2):
        await asyncio.Event().wait()
    return await Recording(RECORDING)(request)


async def main(data_dir):
    async with ModelServer(answer) as model:
        backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
        async with (
            running_engine(data_dir, assemble(backend, load_settings().cache_dir, Options())) as engine,
            listening(engine, None, "127.0.0.1", 0) as url,
            browser() as chromium,
        ):
            page = await chromium.new_page(viewport={"width": 1200, "height": 1030})
            dashboard = Dashboard(page, url, Access.of(engine.data_path))
            await dashboard.open()
            await page.get_by_label("What should be built?").fill(Recording(RECORDING).requirement)
            await dashboard.press("Start building")
            await expect(dashboard.unit("links-db")).to_contain_text("Passed")
            await expect(dashboard.card("Last test run of urls-mw")).to_be_visible()
            await expect(page.locator("[data-agent]")).to_have_count(1)
            await page.screenshot(path=PICTURE, animations="disabled")


if __name__ == "__main__":
    expect.set_options(timeout=PATIENCE_MS)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
