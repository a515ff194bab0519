"""Stands in for a model provider, on loopback. It replaces only the model: clients and HTTP are real."""

from functools import partial
from typing import Self

import structlog
from aiohttp import web

from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.known_providers import Protocol
from devloop.testing.model_formats import AnthropicMessage, ChatCompletion, error_body, parse_request
from devloop.testing.scripted import Answer, ModelReply, ModelRequest, ToolCall

__all__ = ["ModelReply", "ModelRequest", "ModelServer", "ToolCall"]

log = structlog.get_logger()

Format = ChatCompletion | AnthropicMessage


class ModelServer:
    """Serves a model inside `async with`. If the client hangs up, `answer` is cancelled."""

    def __init__(self, answer: Answer) -> None:
        self.requests: list[ModelRequest] = []
        self._answer = answer
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", partial(self._serve, ChatCompletion))
        app.router.add_post("/v1/messages", partial(self._serve, AnthropicMessage))
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def url(self) -> str:
        """Gives the base URL for `openai`."""
        return f"{self._origin}/v1"

    def choice(self, provider: Protocol = "openai") -> ModelChoice:
        base_url = self.url if provider == "openai" else self._origin
        return ModelChoice(provider, "stand-in", "stand-in-key", f"{provider.upper()}_API_KEY", base_url)

    async def _serve(self, format_: type[Format], http: web.Request) -> web.StreamResponse:
        try:
            request = parse_request(await http.json(), http.headers)
            self.requests.append(request)
            reply = await self._answer(request)
        except Exception as error:  # as a 500, a fault in a script would be waited out in silence
            log.exception("the stand-in model failed")
            return _refusal(ModelReply(f"The stand-in model failed: {error!r}", status=400))
        if reply.status != 200:
            return _refusal(reply)
        exchange = format_(request, reply)
        if reply.reports_usage and not reply.dropped:
            request.tokens = exchange.tokens_in + exchange.tokens_out
        return await _stream(exchange, http) if request.body.get("stream") else web.json_response(exchange.whole())


def _refusal(reply: ModelReply) -> web.Response:
    headers = {} if reply.retry_after_s is None else {"Retry-After": f"{reply.retry_after_s:g}"}
    return web.json_response(error_body(reply), status=reply.status, headers=headers)


async def _stream(exchange: Format, http: web.Request) -> web.StreamResponse:
    events = list(exchange.events())
    if not exchange.reply.dropped:
        return web.Response(text="".join(events), content_type="text/event-stream")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)
    await response.write("".join(events[:-2]).encode())
    if http.transport:
        http.transport.close()
    return response
