"""Holds the messages of one ask, and keeps them within what the model can read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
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

from devloop.agents.builtin.replay import JournalKey
from devloop.agents.builtin.requester import Requester, replayed
from devloop.agents.builtin.summary import NOTES_WANTED, summarize
from devloop.agents.builtin.turn import ToolResult
from devloop.agents.models.sender import BadRequest, TooLong
from devloop.agents.models.usage import BYTES_PER_TOKEN, estimated_tokens
from devloop.api import trimmed
from devloop.records.roles.images import Image, without_images

UNKNOWN_WINDOW = 128_000
LARGEST_WINDOW = 200_000  # every request pays for all that it holds, so a larger one is used only if asked for
LEAST_FREE = 1000  # with less, an agent would work blind

# Shares of what the prompt leaves free. The gap between the first two lets a cached prefix last many requests.
_FULL = 0.7
_SUMMARY = 0.3
_PAGE = 0.25
_REPLIES_WORTH_NOTES = 3
_COMPACTION = TypeAdapter(tuple[str, str])  # the model's notes, and the summary that holds them
_FLAG = TypeAdapter(bool)
_ADVICE = "Give the model a larger context (and say so in DEVLOOP_MODEL_CONTEXT_TOKENS), or choose another."


@dataclass
class Window:
    """Measures how much the model can read. Sizes other than `tokens` are as estimated from bytes."""

    tokens: int
    prompt: int = 0  # what is never cut: the tools, the system prompt and the task
    density: float = 1  # the tokens that the server counts for each that was estimated

    @classmethod
    def of(cls, given: int | None, known: int | None) -> "Window":
        return cls(given or min(known or UNKNOWN_WINDOW, LARGEST_WINDOW))

    @property
    def page_characters(self) -> int:
        return int(self._free * _PAGE * BYTES_PER_TOKEN)

    @property
    def summary_bytes(self) -> int:
        return int(self._free * _SUMMARY * BYTES_PER_TOKEN)

    def is_full(self, size: int) -> bool:
        return size - self.prompt > self._free * _FULL

    def note_count(self, size: int, counted: int) -> None:
        self.density = max(counted / max(size, 1), 1)

    def note_overflow(self, size: int) -> None:
        self.tokens = min(self.tokens, int(size * self.density))

    @property
    def _free(self) -> float:
        return max(self.tokens / self.density - self.prompt, LEAST_FREE)


class Conversation:
    def __init__(self, requester: Requester, window: Window, system: str, heading: str) -> None:
        self._requester = requester
        self._window = window
        self._system = system
        self._heading = heading
        self._prompt = ""
        self._tools: Sequence[ToolDefinition] = ()
        self._turns: list[Sequence[ToolResult]] = []
        self._notes = ""
        self._earlier: Sequence[ModelMessage] = ()
        self._images: Sequence[Image] = ()
        self.shown: Sequence[Image] = ()  # those of them that the model gets
        self.messages: list[ModelMessage] = []

    def begin(
        self, earlier: Sequence[ModelMessage], prompt: str, tools: Sequence[ToolDefinition], images: Sequence[Image]
    ) -> None:
        self._prompt, self._tools, self._images, self._earlier = prompt, tools, images, earlier
        can_see = self._requester.connection.model.profile.get("supports_image_input", True)
        self._show([each for each in images if can_see and each.can_be_shown])

    def _show(self, images: Sequence[Image]) -> None:
        """Starts the conversation with these of its images."""
        self.shown, earlier = images, self._earlier
        self._window.prompt = self._size(self._opening())
        self.messages = [*earlier, ModelRequest([self._with_images(self._prompt)])] if earlier else self._opening()

    @property
    def was_just_compacted(self) -> bool:
        return bool(self._turns) and len(self.messages) == 1

    def add(
        self, reply: ModelResponse, tool_results: Sequence[ToolResult], results: Sequence[ModelRequestPart]
    ) -> None:
        self._turns.append(tool_results)
        self.messages += [_as_remembered(reply), ModelRequest(results)]

    async def reply(self, place: JournalKey) -> ModelResponse:
        """Returns the next reply. If the first request is refused, it is made again without its images.

        No list says which models can see, and providers share no words for an image that they won't take.
        """
        if self.shown and not self._turns:
            if not (place / "blind").recall(_FLAG):
                with suppress(BadRequest):
                    return await self._reply(place)
                await (place / "blind").keep(_FLAG, value=True)
                await place.meter.stream("The model did not take the images, and is asked without them.\n")
            self._show([])
        return await self._reply(place)

    async def _reply(self, place: JournalKey) -> ModelResponse:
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
                    raise TooLong(f"{refusal}\nIt can't be made shorter. {_ADVICE}", refusal.body) from None
            else:
                self._window.note_count(self._size(self.messages), reply.usage.input_tokens)
                return reply

    def _refuse_if_hopeless(self) -> None:
        """Refuses a prompt that the window has no room for.

        Some servers would drop the start of the prompt without a word.
        """
        choice, size = self._requester.connection.choice, self._window.prompt
        if choice.context_tokens and size + LEAST_FREE > choice.context_tokens:
            raise TooLong(
                f"The task alone takes about {size:,} tokens, and {choice} reads {choice.context_tokens:,}. {_ADVICE}",
                "",
            )

    async def _compact(self, place: JournalKey) -> bool:
        """Compacts the conversation, and says whether it got shorter."""
        if not self._turns and len(self.messages) == 1:
            return False
        notes, before = await self._ask_for_notes(place / "notes") or self._notes, self._size(self.messages)
        summary = self._summary(notes)
        if (after := self._size(self._opening(summary))) >= before:
            return False
        await (place / "compacted").keep(_COMPACTION, (notes, summary))
        self._notes, self.messages = notes, self._opening(summary)
        await place.meter.stream(f"Compacted the conversation from about {before:,} tokens to {after:,}.\n")
        return True

    def _summary(self, notes: str) -> str:
        room = self._window.summary_bytes
        summary = summarize(self._turns, notes, room)
        # The room is in bytes, and a character may take several.
        return summarize(self._turns, notes, room * len(summary) // len(summary.encode()))

    async def _ask_for_notes(self, place: JournalKey) -> str:
        """Asks the model for notes with the same tools and messages, so that it reads from the cache.

        The last results, which overflowed, are cut.
        """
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
        return [ModelRequest([SystemPromptPart(self._system), self._with_images(text)])]

    def _with_images(self, prompt: str) -> UserPromptPart:
        text = without_images(prompt, [each for each in self._images if each not in self.shown])
        content: list[str | BinaryContent] = [text]
        for image in self.shown:
            content += [f"The image {image.name}:", BinaryContent(image.content, media_type=str(image.media_type))]
        return UserPromptPart(content if self.shown else text)

    def _size(self, messages: Sequence[ModelMessage]) -> int:
        return estimated_tokens(messages, self._tools)


def _as_remembered(reply: ModelResponse) -> ModelResponse:
    """Returns a reply as it goes in the history.

    Providers refuse a history that has an empty message, or half a tool call's arguments.
    """
    if not reply.tool_calls and not (reply.text or "").strip():
        return replace(reply, parts=[TextPart("(nothing)")])
    if reply.finish_reason != "length":
        return reply
    return replace(reply, parts=[replace(p, args="{}") if isinstance(p, ToolCallPart) else p for p in reply.parts])
