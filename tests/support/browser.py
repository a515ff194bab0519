"""Headless Chromium, for tests marked `extended`. One serves all the tests of a process."""

import atexit
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from playwright.async_api import async_playwright

from tests.support.tools import chromium

_OPTIONS = [
    *("--headless", "--no-sandbox", "--no-first-run", "--no-startup-window", "--remote-debugging-port=0"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *(
        "--disable-gpu",
        "--disable-extensions",
        "--disable-default-apps",
        "--disable-dev-shm-usage",
        "--hide-scrollbars",
    ),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--password-store=basic"),
    # Each window would draw its address bar's pop-ups as pages, which costs twice as much as the rest of it.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,InitialWebUI,PreloadTopChromeWebUI,"
    "OptimizationHints,MediaRouter,Translate,SpareRendererForSitePerProcess,PaintHolding",
]


@asynccontextmanager
async def browser():
    """Connects to it, since each test has an event loop of its own. The test's contexts are closed at the end."""
    async with async_playwright() as playwright:
        connected = await playwright.chromium.connect_over_cdp(_address())
        try:
            yield connected
        finally:
            await connected.close()


@cache
def _address():
    profile = Path(tempfile.mkdtemp(prefix="chromium-"))
    command = [chromium(), *_OPTIONS, f"--user-data-dir={profile}"]
    env = os.environ | {"TMPDIR": str(profile)}  # since it leaves temporary files when it is ended
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    atexit.register(_end, process, profile)
    told = profile / "DevToolsActivePort"
    while not (told.exists() and "\n" in told.read_text()):
        assert process.poll() is None, "Chromium did not start"
        time.sleep(0.02)
    return f"http://127.0.0.1:{told.read_text().split()[0]}"


def _end(process, profile):
    process.terminate()
    process.wait()
    shutil.rmtree(profile, ignore_errors=True)
