"""The messages of one ask, kept within the model's window.

Messages are only ever added, so that each request begins with the one before and a provider's cache serves it. When
the window fills, all but the prompt is replaced at once by an account of the work. Leaving out whole replies, rather
than editing them, keeps no call without its result and no signed reasoning without the text that it was bound to.
"""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from devloop.agents.account import NOTES_WANTED, account
from devloop.agents.replay import Place
from devloop.agents.requester import Requester, replayed
from devloop.agents.sender import TooLong
from devloop.agents.turn import Deed
from devloop.agents.usage import estimated_tokens
from devloop.agents.window import LEAST_FREE, Window
from devloop.api import ProviderError, trimmed

_REPLIES_WORTH_NOTES = 3
_COMPACTION = TypeAdapter(tuple[str, str])  # the model's notes, and the account that holds them
_ADVICE = "Give the model a larger context (and say so in DEVLOOP_MODEL_CONTEXT_TOKENS), or choose another."


class Conversation:
    def __init__(self, requester: Requester, window: Window, system: str, heading: str) -> None:
        self._requester = requester
        self._window = window
        self._system = system
        self._heading = heading
        self._prompt = ""
        self._tools: Sequence[ToolDefinition] = ()
        self._turns: list[Sequence[Deed]] = []
        self._notes = ""
        self.messages: list[ModelMessage] = []

    def begin(self, earlier: Sequence[ModelMessage], prompt: str, tools: Sequence[ToolDefinition]) -> None:
        self._prompt, self._tools = prompt, tools
        self._window.prompt = self._size(self._opening())
        self.messages = [*earlier, ModelRequest([UserPromptPart(prompt)])] if earlier else self._opening()

    @property
    def was_just_compacted(self) -> bool:
        return bool(self._turns) and len(self.messages) == 1

    def add(self, reply: ModelResponse, deeds: Sequence[Deed], results: Sequence[ModelRequestPart]) -> None:
        self._turns.append(deeds)
        self.messages += [_as_remembered(reply), ModelRequest(results)]

    async def reply(self, place: Place) -> ModelResponse:
        # A replay compacts where the first run did and nowhere else, whatever the window is now.
        if kept := (place / "compacted").recall(_COMPACTION):
            self._notes, self.messages = kept[0], self._opening(kept[1])
        elif not replayed(place):
            self._refuse_if_hopeless()
            if self._window.is_full(self._size(self.messages)):
                await self._compact(place)
        while True:
            try:
                reply = await self._requester.reply(self.messages, self._tools, place)
            except TooLong as refusal:
                self._window.note_overflow(self._size(self.messages))
                if not await self._compact(place):
                    raise ProviderError(f"{refusal}\nIt can't be made shorter. {_ADVICE}") from None
            else:
                self._window.note_count(self._size(self.messages), reply.usage.input_tokens)
                return reply

    def _refuse_if_hopeless(self) -> None:
        """Some servers would drop the start of the prompt without a word."""
        choice, size = self._requester.connection.choice, self._window.prompt
        if choice.context_tokens and size + LEAST_FREE > choice.context_tokens:
            raise ProviderError(
                f"The task alone takes about {size:,} tokens, and {choice} reads {choice.context_tokens:,}. {_ADVICE}"
            )

    async def _compact(self, place: Place) -> bool:
        """Says whether the conversation got shorter."""
        if not self._turns and len(self.messages) == 1:
            return False
        notes, before = await self._ask_for_notes(place / "notes") or self._notes, self._size(self.messages)
        told = self._account(notes)
        if (after := self._size(self._opening(told))) >= before:
            return False
        await (place / "compacted").keep(_COMPACTION, (notes, told))
        self._notes, self.messages = notes, self._opening(told)
        await place.meter.stream(f"Compacted the conversation from about {before:,} tokens to {after:,}.\n")
        return True

    def _account(self, notes: str) -> str:
        room = self._window.account_bytes
        told = account(self._turns, notes, room)
        # The room is in bytes, and a character may take several.
        return account(self._turns, notes, room * len(told) // len(told.encode()))

    async def _ask_for_notes(self, place: Place) -> str:
        """With the same tools and messages, so it reads from the cache. The last results, which overflowed, are cut."""
        if sum(isinstance(message, ModelResponse) for message in self.messages) < _REPLIES_WORTH_NOTES:
            return ""
        *settled, last = self.messages
        assert isinstance(last, ModelRequest)
        parts = [
            ToolReturnPart(part.tool_name, trimmed(str(part.content), 200), part.tool_call_id)
            if isinstance(part, ToolReturnPart)
            else part
            for part in last.parts
        ]
        try:
            asking = ModelRequest([*parts, UserPromptPart(NOTES_WANTED)])
            return (await self._requester.reply([*settled, asking], self._tools, place)).text or ""
        except TooLong:
            return ""

    def _opening(self, *more: str) -> list[ModelMessage]:
        text = "\n\n".join([self._heading, self._prompt, *more])
        return [ModelRequest([SystemPromptPart(self._system), UserPromptPart(text)])]

    def _size(self, messages: Sequence[ModelMessage]) -> int:
        return estimated_tokens(messages, self._tools)


def _as_remembered(reply: ModelResponse) -> ModelResponse:
    """Providers refuse a history that has an empty message, or half a tool call's arguments."""
    if not reply.tool_calls and not (reply.text or "").strip():
        return replace(reply, parts=[TextPart("(nothing)")])
    if reply.finish_reason != "length":
        return reply
    return replace(reply, parts=[replace(p, args="{}") if isinstance(p, ToolCallPart) else p for p in reply.parts])
