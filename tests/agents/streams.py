"""A provider that sends exactly the events that a test gives it, and the two back ends' ways to it."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import aiohttp
from aiohttp import web

from devloop.agents.acp.gateway import Gateway
from devloop.agents.acp.open_ask import OpenAsk
from devloop.agents.acp.relay import Relay
from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.pacing import Pacing
from devloop.api import Ask, Done, SessionSpec
from tests.agents.support import CALL, NotingMeter, no_problems

PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}
ANSWER = '{"summary": "Done."}'
FOR_EVER = 1e9  # among events, a number is a pause, in seconds of the provider's clock


def chunk(finish=None, usage=None, **delta):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return {
        "id": "r",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
        "usage": usage,
    }


def piece(arguments, name=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def response(status, **fields):
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": [], "status": status}
    return {"type": f"response.{'created' if status == 'in_progress' else status}", "response": body | fields}


def opening(api, cached=0):
    usage = {"input_tokens": 100, "output_tokens": 2, "cache_read_input_tokens": cached}
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return {
        "messages": [{"type": "message_start", "message": message}],
        "chat": [chunk(role="assistant")],
        "responses": [response("in_progress")],
    }[api]


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def words(api, *pieces):
    where = {"item_id": "msg", "output_index": 0, "content_index": 0}
    return {
        "messages": block(0, {"type": "text", "text": ""}, *({"type": "text_delta", "text": each} for each in pieces)),
        "chat": [chunk(content=each) for each in pieces],
        "responses": [{"type": "response.output_text.delta", "delta": each, **where} for each in pieces],
    }[api]


def call(api, *pieces, name="submit_done"):
    use = {"type": "tool_use", "id": "c", "name": name, "input": {}}
    item = {"type": "function_call", "id": "fc", "call_id": "c", "name": name, "arguments": ""}
    more = {"type": "response.function_call_arguments.delta", "item_id": "fc", "output_index": 1}
    return {
        "messages": block(1, use, *({"type": "input_json_delta", "partial_json": each} for each in pieces)),
        "chat": [piece("", name, index=0, id="c"), *(piece(each, index=0) for each in pieces)],
        "responses": [
            {"type": "response.output_item.added", "output_index": 1, "item": item},
            *(more | {"delta": each} for each in pieces),
        ],
    }[api]


def thinking(api):
    """It begins to think, and shows none of it."""
    item = {"type": "reasoning", "id": "rs", "summary": []}
    return {
        "messages": block(0, {"type": "thinking", "thinking": "", "signature": ""})[:1],
        "chat": [chunk(reasoning_content="Let me see. " * 10)],
        "responses": [{"type": "response.output_item.added", "output_index": 0, "item": item}],
    }[api]


def ending(api, reason=None, cached=0, **delta):
    """Each API counts 100 fresh tokens in, and 20 out."""
    details, stop = {"cached_tokens": cached}, {"stop_reason": reason or "end_turn", **delta}
    chat = {"prompt_tokens": 100 + cached, "completion_tokens": 20, "total_tokens": 120 + cached}
    counts = {"input_tokens": 100 + cached, "input_tokens_details": details, "output_tokens": 20}
    status = "incomplete" if reason else "completed"
    return {
        "messages": [
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}},
            {"type": "message_stop"},
        ],
        "chat": [chunk(reason or "stop", chat | {"prompt_tokens_details": details}), b"data: [DONE]\n\n"],
        "responses": [response(status, usage=counts, incomplete_details=reason and {"reason": reason})],
    }[api]


def whole(api, *middle, cached=0):
    return [*opening(api, cached), *(middle or call(api, ANSWER)), *ending(api, cached=cached)]


def error(status, message, **fields):
    return status, {"type": "error", "error": {"message": message, **fields}}


@dataclass
class Provider:
    """Its replies are lists of events, or errors. The last is repeated."""

    replies: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    urls: list = field(default_factory=list)
    compresses: bool = False
    url: str = ""
    now: float = 0

    async def serve(self, http):
        self.urls.append(http.rel_url)
        self.bodies.append(await http.json())
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, tuple):
            return web.json_response(reply[1], status=reply[0])
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if self.compresses:
            stream.enable_compression(web.ContentCoding.gzip)
        await stream.prepare(http)
        for event in reply:
            if isinstance(event, float):
                await self._pause(event)
            elif isinstance(event, bytes):
                await stream.write(event)
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                await stream.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return stream

    async def _pause(self, seconds):
        end = self.now + seconds
        while self.now < end:
            await asyncio.sleep(0.002)
            self.now += 20


class Caller:
    """Asks the provider through one back end. `got` is the answer or, through the gateway, the reply's body."""

    def __init__(self, back_end, api, provider):
        self.back_end, self.api, self.provider = back_end, api, provider
        self.meter, self.slept = NotingMeter(), []
        self.spec = SessionSpec(CALL, "You write code.", self.meter)
        self.ask = Ask("Store links.", [Done], no_problems)
        base_url = {"messages": provider.url, "chat": f"{provider.url}/v1", "responses": None}[api]
        self.choice = ModelChoice("anthropic" if api == "messages" else "openai", "m", "sk-key", "KEY", base_url)
        self.body = {"stream": True, "messages": [{"role": "user", "content": "Store links."}]}

    def given(self, **spec):
        self.spec = replace(self.spec, **spec)

    async def sleep(self, seconds):
        self.slept.append(seconds)

    async def got(self, *replies):
        self.provider.replies = list(replies)
        async with asyncio.timeout(20):
            return await (self._built_in() if self.back_end == "builtin" else self._through_the_gateway())

    async def _built_in(self):
        session = await BuiltinBackend({"coder": self.choice}, patience_s=20, sleep=self.sleep).open(self.spec)
        try:
            return (await session.ask(self.ask)).model_dump_json()
        finally:
            await session.close()

    async def _through_the_gateway(self):
        async with self.gateway() as (http, open_ask), http.post(PATHS[self.api], json=self.body) as reply:
            if open_ask.ended.is_set():
                open_ask.answer()
            return await reply.text()

    @asynccontextmanager
    async def gateway(self):
        gateway, relay = Gateway(self.choice.provider, lambda: False), Relay(self.choice, Pacing(20, self.sleep))
        gateway.open_ask = OpenAsk(self.spec, self.ask, relay)
        listener = socket.create_server(("127.0.0.1", 0))
        url, headers = f"http://127.0.0.1:{listener.getsockname()[1]}", {"x-api-key": gateway.token}
        try:
            async with gateway.serving(listener), aiohttp.ClientSession(url, headers=headers) as http:
                yield http, gateway.open_ask
        finally:
            await gateway.open_ask.wind_up()
            await relay.close()


def events_in(body):
    return [json.loads(line[5:]) for line in body.split("\n") if line.startswith("data: {")]
