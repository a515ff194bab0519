"""Gets one reply from a model: queued, admitted, streamed, metered and, where waiting can help, tried again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessage, ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.tools import ToolDefinition

from devloop.agents.dialect import Dialect, Wording
from devloop.agents.failures import back_off_s, explain, is_too_long, refuses_tools, was_free
from devloop.agents.pacing import Pacing
from devloop.agents.providers import Connection
from devloop.agents.replay import Place
from devloop.agents.text_calls import OPENING_TAG
from devloop.agents.usage import usage_of
from devloop.api import Meter, ProviderError

_REPLY = TypeAdapter(ModelResponse)


class TooLong(ProviderError):
    """The model can't read this much. A shorter conversation may do."""


def replayed(place: Place) -> ModelResponse | None:
    return place.recall(_REPLY)


@dataclass(frozen=True)
class Requester:
    connection: Connection
    meter: Meter
    pacing: Pacing
    dialect: Dialect = field(default_factory=Dialect)

    async def reply(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: Place
    ) -> ModelResponse:
        choice = self.connection.choice
        reply = replayed(place) or await self._patiently(messages, tools, place)
        self.dialect.learn(choice, reply)
        return reply

    async def _patiently(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], place: Place
    ) -> ModelResponse:
        choice, waited_s, failures = self.connection.choice, 0.0, 0
        while True:
            wording = self.dialect.word(choice, messages, tools)
            try:
                async with self.pacing.turn(self.meter):
                    return await self._metered(wording, place)
            except ModelAPIError as error:
                trouble = explain(error, choice, waited_s)
                if is_too_long(error):
                    raise TooLong(trouble) from None
                if wording.tools and refuses_tools(error) and self.dialect.fall_back(choice):
                    continue
                failures += 1
                if (delay_s := back_off_s(error, failures, self.pacing.patience_s - waited_s)) is None:
                    raise ProviderError(trouble) from None  # the cause may quote the key
            await self.pacing.back_off(self.meter, delay_s, trouble)
            waited_s += delay_s

    async def _metered(self, wording: Wording, place: Place) -> ModelResponse:
        messages, tools = wording.messages, wording.tools
        parameters = ModelRequestParameters(function_tools=list(tools))
        choice, stream = self.connection.choice, None
        try:
            request = model_request_stream(self.connection.model, messages, model_request_parameters=parameters)
            async with request as stream:
                await self._show(stream)
            # What is kept is the reply as it was understood, so that a replay can't understand it otherwise.
            reply = wording.understood(stream.get())
        except BaseException as error:
            if not (isinstance(error, ModelAPIError) and was_free(error)):
                await self.meter.record(usage_of(choice, messages, tools, stream.get() if stream else None))
            raise
        await place.keep(_REPLY, reply, usage_of(choice, messages, tools, reply))
        return reply

    async def _show(self, stream: StreamedResponse) -> None:
        """In whole lines: each chunk becomes an event on disk. Calls written as text are shown when they run."""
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
                        await self.meter.stream(lines + newline)
        if unfinished:
            await self.meter.stream(unfinished + "\n")
