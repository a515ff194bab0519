"""Serves all that an agent can reach: the model, without its key, and DevLoop's tools.

Between asks it serves nothing.
"""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.agents.acp import wire
from devloop.agents.acp.open_ask import OpenAsk, Over
from devloop.agents.acp.tool_server import serve_tools
from devloop.agents.models.known_providers import Protocol
from devloop.agents.models.mending import whole_escapes
from devloop.agents.models.replies import APIS, Api, parsed
from devloop.agents.models.sender import BadRequest

TOOLS_PATH = "/mcp"
KEEP_ALIVE_S = 10.0
_TIME_TO_STOP_S = 1
_MAX_BODY = 32 * 2**20
_JSON, _EVENTS = "application/json", "text/event-stream"
_FILLERS = {_JSON: b"\n", _EVENTS: b": waiting\n\n"}  # what each format ignores


class Gateway:
    def __init__(self, protocol: Protocol | None, is_interrupted: Callable[[], bool]) -> None:
        self._is_interrupted = is_interrupted
        self.token = f"devloop-{secrets.token_hex(16)}"
        self.open_ask: OpenAsk[Any] | None = None
        self._app = web.Application(middlewares=[self._admit], client_max_size=_MAX_BODY)
        self._app.router.add_post(TOOLS_PATH, self._tools)
        self._app.router.add_post("/v1/messages/count_tokens", _count_tokens)
        for api in (api for api in APIS if api.provider == protocol):
            self._app.router.add_post(f"/v1{api.path}", partial(self._model, api))

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        runner = web.AppRunner(self._app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuses a request that lacks the token. With `sandbox = "none"`, the port is open to the whole machine."""
        headers = request.headers
        shown = (headers.get("x-api-key", ""), headers.get("authorization", "").removeprefix("Bearer "))
        if not any(secrets.compare_digest(each.encode(errors="replace"), self.token.encode()) for each in shown):
            return web.Response(status=401, body=_error("That is not the gateway's token."), content_type=_JSON)
        return await handler(request)

    async def _tools(self, http: web.Request) -> web.StreamResponse:
        if self.open_ask is None:
            return _no_task()
        body = whole_escapes((await http.read()).decode(errors="replace")).encode()
        return await _patiently(http, serve_tools(self.open_ask, http.headers, body), _JSON)

    async def _model(self, api: Api, http: web.Request) -> web.StreamResponse:
        if (open_ask := self.open_ask) is None:
            return _no_task()
        if self._is_interrupted():  # an agent may get one more request out before it sees that its turn is over
            await asyncio.sleep(_TIME_TO_STOP_S)
            return _no_task()
        if not (body := parsed(await http.read())):
            return web.Response(status=400, body=_error("The body is not a JSON object."), content_type=_JSON)

        async def reply() -> tuple[int, bytes]:
            try:
                return 200, await open_ask.request(api, body, http.headers)
            except BadRequest as refusal:
                return 400, refusal.body.encode()
            except Over:
                return 400, _error("The task is over.")

        return await _patiently(http, reply(), _EVENTS if body.get("stream") else _JSON)


async def _count_tokens(http: web.Request) -> web.Response:
    return web.json_response({"input_tokens": wire.estimated_tokens(parsed(await http.read()))})


async def _patiently(http: web.Request, work: Coroutine[Any, Any, tuple[int, bytes]], kind: str) -> web.StreamResponse:
    """Keeps a reply alive while its work goes on.

    A model, a back-off or a test run can take longer than an agent waits in silence.
    """
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=KEEP_ALIVE_S)
        if task.done():
            status, body = task.result()
            return web.Response(status=status, body=body, content_type=kind if status == 200 else _JSON)
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(http)
        while not task.done():
            await response.write(_FILLERS[kind])
            await asyncio.wait([task], timeout=KEEP_ALIVE_S)
        status, body = task.result()
        await response.write(b"event: error\ndata: %b\n\n" % body if status != 200 and kind == _EVENTS else body)
        return response
    finally:
        task.cancel()


def _no_task() -> web.Response:
    return web.Response(status=400, body=_error("The task is over."), content_type=_JSON)


def _error(message: str) -> bytes:
    return json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).encode()
