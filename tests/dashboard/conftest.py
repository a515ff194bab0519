"""Chromium, on the real server and engine. Only the model is scripted: it builds one library that says a word."""

import pytest
from playwright.async_api import expect

from devloop.cli.serve import listening
from devloop.web.access import Access
from tests.dashboard.support import PATIENCE_MS, Dashboard
from tests.engine.conftest import build, extras, integrator, logs, plugins, sandboxed, start, wordy
from tests.support.browser import browser

__all__ = ["build", "extras", "integrator", "logs", "plugins", "sandboxed", "start", "wordy"]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
async def context():
    """It fails the test if a script throws."""
    errors = []
    async with browser() as chromium:
        context = await chromium.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: errors.append(event.error.stack))
        yield context
    assert errors == []


@pytest.fixture
async def dashboard(wordy, engine, context):
    async with listening(engine, None, "127.0.0.1", 0) as url:
        dashboard = Dashboard(await context.new_page(), url, Access.of(engine.data_path))
        yield dashboard
        await dashboard.page.close()
    assert dashboard.misdeeds == []
