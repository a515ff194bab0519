"""Uses pages in Chromium as a person would, and notices script errors and missing files."""

import base64
import os
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Error, Locator, Page, Request, Response, sync_playwright

LOAD_LIMIT_MS = 30_000
ACTION_LIMIT_MS = 10_000
MAX_TEXT = 20_000

_QUIET_S, _SETTLE_LIMIT_S = 0.15, 3
_FILES = ("script", "stylesheet", "image", "font", "media")
_REFUSALS = ("Failed to load module script", "Refused to ", "Uncaught ")
_CLICKABLE = ("button", "link", "checkbox", "radio", "tab", "menuitem", "option")

Json = dict[str, Any]


class Browser:
    """Holds one Chromium, in which each case gets a profile of its own."""

    def __init__(self) -> None:
        program = os.environ["CHROMIUM_PATH"]  # it is in a sandbox already, and can't make one of its own
        self._chromium = sync_playwright().start().chromium.launch(executable_path=program, chromium_sandbox=False)
        self._tab: Tab | None = None

    def do(self, action: str, arguments: Json) -> Json:
        if action == "close":
            if self._tab:
                self._tab.page.context.close()
            self._tab = None
            return {}
        self._tab = self._tab or Tab(self._chromium.new_page(viewport={"width": 1280, "height": 800}))
        try:
            return dict(getattr(self._tab, action)(**arguments))
        except Error as error:
            lines = [line.strip(" -") for line in error.message.splitlines()]
            causes = dict.fromkeys(
                [*self._tab.problems, lines[0], *(line for line in lines if "element is not" in line)]
            )
            return {"error": "; ".join(causes)}


class Tab:
    """Is the page that a case has open."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.problems: list[str] = []
        self._url = ""  # of the release
        self._status: int | None = None  # of the last document
        self._pending: set[Request] = set()
        page.set_default_timeout(ACTION_LIMIT_MS)
        page.on("pageerror", lambda error: self.problems.append(f"script error: {error.name}: {error.message}"))
        page.on("console", self._on_message)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("request", lambda request: self._pending.add(request))
        page.on("requestfinished", lambda request: self._pending.discard(request))
        page.on("requestfailed", self._on_failure)
        page.on("response", self._on_response)

    def open(self, url: str, target: str, cookies: dict[str, str]) -> Json:
        self._url, own = url, self._cookies()
        new = {name: value for name, value in cookies.items() if own.get(name) != value}
        for name in own.keys() - cookies.keys():
            self.page.context.clear_cookies(name=name)
        self.page.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in new.items()])
        self.page.goto(url + target.removeprefix(url), timeout=LOAD_LIMIT_MS)
        return self.look()

    def fill(self, target: str, text: str) -> Json:
        page = self.page
        exact = [page.get_by_label(target, exact=True), page.get_by_placeholder(target, exact=True)]
        field = self._find(f"field labelled {target!r}", [*exact, page.get_by_label(target)])
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(text)
        else:
            field.fill(text)
        return self.look()

    def click(self, target: str) -> Json:
        exact, loose = (
            [self.page.get_by_role(role, name=target, exact=is_exact) for role in _CLICKABLE]  # type: ignore[arg-type]
            for is_exact in (True, False)
        )
        self._find(
            f"button or link named {target!r}", [*exact, self.page.get_by_text(target, exact=True), *loose]
        ).click()
        return self.look()

    def look(self) -> Json:
        """Waits until the page has stopped loading things, and reports what it shows."""
        began = quiet_since = time.monotonic()
        while (now := time.monotonic()) - quiet_since < _QUIET_S and now - began < _SETTLE_LIMIT_S:
            self.page.wait_for_timeout(25)
            if self._pending:
                quiet_since = time.monotonic()
        text = self.page.locator(":root").inner_text()[:MAX_TEXT]
        error = "; ".join(dict.fromkeys(self.problems))[:2000] or None
        return {"status": self._status, "text": text, "error": error, "cookies": self._cookies()}

    def screenshot(self) -> Json:
        return {"page": urlsplit(self.page.url).path, "png": base64.b64encode(self.page.screenshot()).decode()}

    def _find(self, what: str, candidates: list[Locator]) -> Locator:
        """Returns the first visible match of the first candidate that has one."""
        deadline = time.monotonic() + ACTION_LIMIT_MS / 1000
        while time.monotonic() < deadline and not self.problems:
            for visible in (each.filter(visible=True) for each in candidates):
                with suppress(Error):  # the page may be on its way to another
                    if visible.count():
                        return visible.first
            self.page.wait_for_timeout(100)
        raise Error(f"the page shows no {what}")

    def _cookies(self) -> dict[str, str]:
        return {each["name"]: each["value"] for each in self.page.context.cookies()}

    def _on_message(self, message: ConsoleMessage) -> None:
        if message.type == "error" and message.text.startswith(_REFUSALS):
            self.problems.append(f"script error: {message.text}")

    def _on_response(self, response: Response) -> None:
        request = response.request
        if request.is_navigation_request() and request.frame == self.page.main_frame:
            self._status = response.status
        # A server that answers every unknown path with its page hides a missing file behind a 200.
        is_page = response.ok and response.headers.get("content-type", "").startswith("text/html")
        if response.status >= 400 or is_page:
            self._missing(request, "a page" if is_page else str(response.status))

    def _on_failure(self, request: Request) -> None:
        self._pending.discard(request)
        if request.url.startswith(self._url):
            if request.failure != "net::ERR_ABORTED":
                self._missing(request, str(request.failure))
        elif request.resource_type == "script":  # a page works without another site's pictures and fonts
            self.problems.append(
                f"missing file: {request.url} is on another site, and the release must bring its scripts"
            )

    def _missing(self, request: Request, answer: str) -> None:
        path = urlsplit(request.url).path
        if request.resource_type in _FILES and path != "/favicon.ico":
            self.problems.append(f"missing file: {path} is answered with {answer}")
