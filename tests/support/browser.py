"""Headless Chromium, for tests marked `extended`."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support.tools import chromium

_NO_NETWORK_OF_ITS_OWN = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@asynccontextmanager
async def browser():
    async with async_playwright() as playwright:
        running = await playwright.chromium.launch(executable_path=chromium(), args=_NO_NETWORK_OF_ITS_OWN)
        try:
            yield running
        finally:
            await running.close()
