"""Serves the dashboard: static files that read the REST API and the event stream, and hold no project's data."""

from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

_STATIC = Path(__file__).with_name("static")
# The machine's own table may call a module plain text, which a browser then refuses to run.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def routes() -> list[web.RouteDef]:
    files = (path for path in sorted(_STATIC.rglob("*")) if path.suffix in _TYPES)
    return [web.get(_address(path), _serving(path)) for path in files]


def _address(path: Path) -> str:
    return "/" if path.name == "index.html" else f"/static/{path.relative_to(_STATIC).as_posix()}"


def _serving(path: Path) -> Handler:
    async def serve(_: web.Request) -> web.FileResponse:
        caching = "no-store" if path.suffix == ".html" else "no-cache"  # so that Back asks who is signed in
        headers = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8", "Cache-Control": caching}
        return web.FileResponse(path, headers=headers)

    return serve
