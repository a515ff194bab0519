"""Puts the HTTP server together."""

import asyncio
import time
from functools import cache

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.github.bot import GitHubBot
from devloop.projects import Projects
from devloop.store.data_dir import PROJECT_ID
from devloop.web import dashboard, metrics, sign_in
from devloop.web.access import Access
from devloop.web.broker import Broker
from devloop.web.errors import explain_errors
from devloop.web.guard import ACCESS, add_headers, require_token
from devloop.web.metrics import METRICS, Metrics
from devloop.web.openapi import Json, describe
from devloop.web.operations import API, BOT, PROJECTS
from devloop.web.routes import calls, documents, messages, projects, streams, versions, work
from devloop.web.webhook import webhook_route

log = structlog.get_logger()

_PARTS = (projects, messages, work, versions, calls, documents, streams, metrics)
OPERATIONS = [each for part in _PARTS for each in part.operations]

_BEGAN = web.RequestKey("began", float)


def create_app(engine: Projects, bot: GitHubBot | None, access: Access | None = None) -> web.Application:
    """Make the server's application. Without `access`, the token is the data folder's own."""
    app = web.Application(middlewares=[_note_start, explain_errors, require_token])
    app[PROJECTS], app[BOT] = engine, bot
    app[ACCESS] = access or Access.of(engine.data_path)
    app[streams.BROKER] = broker = Broker()
    app[METRICS] = Metrics(engine, broker)
    engine.subscribe(broker.publish)
    engine.subscribe(app[METRICS].count_event)
    app.on_response_prepare.extend([add_headers, _note_answer])
    app.on_shutdown.append(broker.close)
    app.add_routes([web.get("/healthz", _health), webhook_route(bot), *sign_in.routes(), *dashboard.routes()])
    app.add_routes([web.get(f"{API}/openapi.json", _openapi), *(operation.route() for operation in OPERATIONS)])
    return app


async def _health(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(await asyncio.to_thread(_description))


@cache
def _description() -> Json:
    return describe(OPERATIONS)


@web.middleware
async def _note_start(request: web.Request, handler: Handler) -> web.StreamResponse:
    request[_BEGAN] = time.monotonic()
    if not (about := _about(request)):
        return await handler(request)
    with structlog.contextvars.bound_contextvars(**about):
        return await handler(request)


async def _note_answer(request: web.Request, response: web.StreamResponse) -> None:
    """Count and log an answer by its route's pattern: a query may hold a pass, and a path a stranger's text."""
    resource, now = request.match_info.route.resource, time.monotonic()
    route, status, seconds = resource.canonical if resource else "none", response.status, now - request.get(_BEGAN, now)
    request.app[METRICS].count_request(request.method, route, status, seconds)
    if status >= 400 or (request.method == "POST" and route != "/webhook"):
        log.info("request", method=request.method, route=route, status=status, **_about(request))


def _about(request: web.Request) -> dict[str, str]:
    project_id = request.match_info.get("pid", "")
    return {"project": project_id} if PROJECT_ID.fullmatch(project_id) else {}
