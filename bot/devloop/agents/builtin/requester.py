"""Gets the built-in agent one reply: worded for its model, shown as it streams, and kept in the journal."""

from collections.abc import AsyncIterable, AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from pydantic import TypeAdapter
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from devloop.agents.builtin.parts import parts_of
from devloop.agents.builtin.replay import JournalKey
from devloop.agents.builtin.text_tools import OPENING_TAG, Dialect, Wording
from devloop.agents.models.mending import json_value, whole_escapes
from devloop.agents.models.pacing import Pacing
from devloop.agents.models.providers import ARRIVING, Connection, sdk_errors
from devloop.agents.models.replies import Reply
from devloop.agents.models.sender import BadRequest, Request, Sender, TooLong
from devloop.agents.models.usage import estimated_tokens
from devloop.api import SessionSpec

_REPLY = TypeAdapter(ModelResponse)
_NOT_STORED = cast(ModelSettings, {"openai_store": False})  # its own type would import the SDK


def replayed(place: JournalKey) -> ModelResponse | None:
    return place.recall(_REPLY)


class Requester:
    def __init__(self, connection: Connection, spec: SessionSpec, pacing: Pacing, dialect: Dialect) -> None:
        self.connection = connection
        self.spec = spec
        self._sender = Sender(connection.choice, pacing)
        self._dialect = dialect

    async def reply(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: JournalKey
    ) -> ModelResponse:
        """Returns the model's next reply. Raises TooLong where a shorter conversation may do."""
        reply = replayed(place) or await self._ask(messages, tools, place)
        self._dialect.learn(self.connection.choice, reply)
        return reply

    async def _ask(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: JournalKey
    ) -> ModelResponse:
        wording = self._dialect.word(self.connection.choice, messages, tools)
        size = estimated_tokens(wording.messages, wording.tools)
        parts = parts_of(wording.messages, wording.tools)
        send, book = partial(self._send, wording), partial(place.keep, _REPLY)
        request: Request[ModelResponse] = Request(self.connection.api, size, parts, send, book)
        try:
            return await self._sender.reply(request, self.spec)
        except TooLong:
            raise
        except BadRequest as refusal:
            if not (wording.tools and refusal.is_about_tools and self._dialect.fall_back(self.connection.choice)):
                raise
        return await self._ask(messages, tools, place)

    async def _send(self, wording: Wording, arriving: Reply) -> ModelResponse:
        is_read_by_sdk = self.connection.api is None
        ARRIVING.set(None if is_read_by_sdk else arriving)
        asking = model_request_stream(
            self.connection.model,
            wording.messages,
            model_settings=self.connection.settings | (_NOT_STORED if self._sender.takes_store else {}),
            model_request_parameters=ModelRequestParameters(function_tools=list(wording.tools)),
        )
        with sdk_errors():
            async with asking as stream:
                arriving.parts = lambda: parts_of([stream.get()])
                try:
                    await self._show(_noted(stream, arriving) if is_read_by_sdk else stream)
                finally:
                    if is_read_by_sdk:
                        arriving.note_outcome(stream.get())
        # What is kept is the reply as it was understood, so that a replay can't understand it otherwise.
        reply = wording.understood(stream.get())
        return replace(reply, parts=[_mended(part) if isinstance(part, ToolCallPart) else part for part in reply.parts])

    async def _show(self, stream: AsyncIterable[ModelResponseStreamEvent]) -> None:
        """Shows the stream in whole lines, since each chunk becomes an event on disk.

        Calls written as text are shown when they run.
        """
        unfinished, calling = "", False
        async for event in stream:
            match event:
                case (
                    PartStartEvent(part=TextPart(content=text))
                    | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                ) if not calling:
                    words, tag, _ = (unfinished + text).partition(OPENING_TAG)
                    calling = bool(tag)
                    lines, newline, unfinished = words.rpartition("\n")
                    if newline:
                        await self.spec.meter.stream(lines + newline)
        if unfinished:
            await self.spec.meter.stream(unfinished + "\n")


async def _noted(stream: StreamedResponse, arriving: Reply) -> AsyncIterator[ModelResponseStreamEvent]:
    async for event in stream:
        delta = event.delta if isinstance(event, PartDeltaEvent) else None
        arriving.note_event(str(getattr(delta, "content_delta", None) or getattr(delta, "args_delta", None) or ""))
        yield event


def _mended(call: ToolCallPart) -> ToolCallPart:
    """Mends a call whose arguments spell half a character, or are an object's JSON within a string."""
    if not isinstance(call.args, str):
        return call
    inner = json_value(call.args)
    return replace(call, args=whole_escapes(inner if isinstance(inner, str) and json_value(inner) else call.args))
