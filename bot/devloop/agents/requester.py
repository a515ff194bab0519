"""Gets one reply from a model: queued, admitted, streamed, metered and, where waiting can help, tried again."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog
from pydantic import TypeAdapter
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessage, ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.tools import ToolDefinition

from devloop.agents.failures import back_off_s, explain, was_free
from devloop.agents.providers import Connection
from devloop.agents.replay import Place
from devloop.agents.usage import usage_of
from devloop.api import Meter, ProviderError

log = structlog.get_logger()

Sleep = Callable[[float], Awaitable[object]]

_REPLY = TypeAdapter(ModelResponse)


@dataclass(frozen=True)
class Requester:
    connection: Connection
    meter: Meter
    slots: asyncio.Semaphore
    patience_s: float
    sleep: Sleep

    async def reply(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: Place
    ) -> ModelResponse:
        if replayed := place.recall(_REPLY):
            return replayed
        waited_s, failures = 0.0, 0
        while True:
            try:
                return await self._in_turn(messages, tools, place)
            except ModelAPIError as error:
                failures += 1
                trouble = explain(error, self.connection.choice, waited_s)
                if (delay_s := back_off_s(error, failures, self.patience_s - waited_s)) is None:
                    raise ProviderError(trouble) from None  # the cause may quote the key
            await self._back_off(delay_s, trouble)
            waited_s += delay_s

    async def _back_off(self, delay_s: float, trouble: str) -> None:
        log.warning("model request failed", trouble=trouble, retry_in_s=delay_s)
        await self.meter.stream(f"The model is unavailable. Trying again in {delay_s:g} s.\n")
        with self.meter.waiting():
            await self.sleep(delay_s)

    async def _in_turn(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: Place
    ) -> ModelResponse:
        with self.meter.waiting():
            await self.slots.acquire()
        try:
            await self.meter.admit()
            return await self._metered(messages, tools, place)
        finally:
            self.slots.release()

    async def _metered(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: Place
    ) -> ModelResponse:
        parameters = ModelRequestParameters(function_tools=list(tools))
        choice, stream = self.connection.choice, None
        try:
            request = model_request_stream(self.connection.model, messages, model_request_parameters=parameters)
            async with request as stream:
                await self._show(stream)
            reply = stream.get()
        except BaseException as error:
            if not (isinstance(error, ModelAPIError) and was_free(error)):
                await self.meter.record(usage_of(choice, messages, tools, stream.get() if stream else None))
            raise
        await place.keep(_REPLY, reply, usage_of(choice, messages, tools, reply))
        return reply

    async def _show(self, stream: StreamedResponse) -> None:
        """In whole lines: each chunk becomes an event on disk."""
        unfinished = ""
        async for event in stream:
            match event:
                case (
                    PartStartEvent(part=TextPart(content=text))
                    | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                ):
                    lines, newline, unfinished = (unfinished + text).rpartition("\n")
                    if newline:
                        await self.meter.stream(lines + newline)
        if unfinished:
            await self.meter.stream(unfinished + "\n")
