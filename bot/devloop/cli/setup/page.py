"""Serves the loopback page that hands the manifest to GitHub, and takes the code that GitHub sends back."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from html import escape

from aiohttp import web

from devloop.github.api.manifest import Manifest
from devloop.records.errors import UsageError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
_STYLE = "body{font:1.1rem/1.5 system-ui;max-width:40rem;margin:4rem auto;padding:0 1rem}button{font:inherit}"


class NotYet(Exception):
    """The registration could not be finished, but reloading the page may do it."""


class SetupPage:
    def __init__(self, target: str, home: str, suffix: str, finish: Callable[[str], Awaitable[str]]) -> None:
        """Sets up the page. `finish` takes the code, and gives what the last page says."""
        self.finished = asyncio.Event()
        self._target = target
        self._home = home
        self._suffix = suffix
        self._finish = finish
        self._manifest = Manifest.load()
        # The first page needs it too, or any user of this machine could read it there and slip in an App of theirs.
        self._state = secrets.token_urlsafe(24)
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def served(self, port: int) -> AsyncIterator[str]:
        app = web.Application()
        app.add_routes([web.get("/", self._form), web.get("/registered", self._registered, allow_head=False)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError:
                raise UsageError(f"Can't listen on 127.0.0.1:{port}. Choose another --port.") from None
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/?state={self._state}"
        finally:
            await runner.cleanup()  # lets an exchange that is under way store its secrets

    async def _form(self, request: web.Request) -> web.Response:
        if not self._is_ours(request):
            return _page(403, "<p>Open the whole address that <code>devloop setup</code> printed.</p>")
        # As the browser calls us, which through a forwarded port is not as we listen.
        back = f"{request.url.origin()}/registered"
        manifest = json.dumps(self._manifest.filled_in(self._suffix, self._home, back))
        asked = "".join(f"<li>{name}: {level}</li>" for name, level in self._manifest.default_permissions.items())
        return _page(
            200,
            f"<p>The App will send its webhooks to <code>{escape(self._home)}/webhook</code>, "
            f"and ask for these permissions:</p><ul>{asked}</ul>"
            f'<form method="post" action="{escape(self._target)}?state={self._state}">'
            f'<input type="hidden" name="manifest" value="{escape(manifest)}">'
            "<button autofocus>Continue on GitHub</button></form><p>You can change the App's name there.</p>",
        )

    async def _registered(self, request: web.Request) -> web.Response:
        if not self._is_ours(request) or not (code := request.query.get("code")):
            return _page(403, "<p>This is not the registration that <code>devloop setup</code> is waiting for.</p>")
        async with self._turn:
            if self.finished.is_set():
                return _page(409, "<p>The App is already registered. Go back to the terminal.</p>")
            try:
                said = await self._finish(code)
            except NotYet as trouble:
                return _page(503, f"<p>{escape(str(trouble))}</p>")
            self.finished.set()
        return _page(200, f"<p>{escape(said)}</p>")

    def _is_ours(self, request: web.Request) -> bool:
        return secrets.compare_digest(request.query.get("state", "").encode(errors="replace"), self._state.encode())


def _page(status: int, body: str) -> web.Response:
    head = f'<!doctype html><html lang="en"><title>Set up DevLoop</title><style>{_STYLE}</style>'
    text = f"{head}<h1>Set up DevLoop</h1>{body}</html>"
    return web.Response(status=status, text=text, content_type="text/html", headers=_HEADERS)
