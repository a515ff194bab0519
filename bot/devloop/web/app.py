"""The HTTP server's routes."""

from aiohttp import web

from devloop.engine.engine import Engine
from devloop.github.bot import GitHubBot
from devloop.web.webhook import webhook_route

ENGINE = web.AppKey("engine", Engine)


def create_app(engine: Engine, bot: GitHubBot | None) -> web.Application:
    app = web.Application()
    app[ENGINE] = engine
    app.add_routes([web.get("/healthz", _health), webhook_route(bot)])
    return app


async def _health(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})
