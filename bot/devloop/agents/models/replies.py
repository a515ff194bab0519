"""Reads a model's reply as it comes over the wire, in any of the three APIs. Every back end reads it through this.

A provider with an API of its own is read by its SDK, and what that understood is noted here in the same terms.
"""

import json
import math
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from time import monotonic

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from devloop.agents.models import failures
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.failures import Failure
from devloop.agents.models.known_providers import Protocol
from devloop.agents.models.mending import Json, StreamMender, as_object, json_value, objects_in, whole_escapes
from devloop.agents.models.usage import BYTES_PER_TOKEN, estimated_tokens, usage_of
from devloop.records.roles.transcript import Part
from devloop.records.state.project import Usage


@dataclass(frozen=True)
class Api:
    provider: Protocol
    path: str  # under /v1
    flavor: str  # as the price list names it


MESSAGES = Api("anthropic", "/messages", "default")
CHAT = Api("openai", "/chat/completions", "chat")
RESPONSES = Api("openai", "/responses", "responses")
APIS = (MESSAGES, CHAT, RESPONSES)

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_WRITTEN = ("text", "content", "delta", "thinking", "reasoning", "reasoning_content", "partial_json", "arguments")
_THINKING = ("thinking", "redacted_thinking", "reasoning")
_USUAL_WINDOWS = [2**power for power in range(11, 18)]


class Reply:
    """Holds as much of a reply as has arrived, streamed or not."""

    def __init__(self, api: Api | None, sent_tokens: int) -> None:
        self.parts: Callable[[], Sequence[Part]] = list  # whoever reads the reply says what has arrived of it
        self._api = api
        self._sdk_counts = RequestUsage()
        self._sent_tokens = sent_tokens  # as estimated
        self._began = self._last_heard = monotonic()
        self._mender = StreamMender()
        self._counts: Json = {}
        self._written_bytes = 0
        self._thinking_since: float | None = None
        self._thought_s = 0.0
        self._error: object = None
        self._stop_reason = self._refusal = ""
        self.has_begun = self.is_whole = False

    @property
    def age_s(self) -> float:
        return monotonic() - self._began

    @property
    def silent_s(self) -> float:
        return monotonic() - self._last_heard

    @property
    def is_thinking(self) -> bool:
        return self._thinking_since is not None

    @property
    def written_tokens(self) -> int:
        return self._written_bytes // BYTES_PER_TOKEN

    async def read(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """Takes in the body, and yields it mended, in whole lines."""
        unfinished, other_lines = b"", []
        async for chunk in chunks:
            self._last_heard = monotonic()
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            mended = b"".join(self._take_line(line) + b"\n" for line in lines)
            other_lines += [] if self.has_begun else lines
            yield mended
        yield self._take_line(unfinished)
        if not self.has_begun and (whole := parsed(b"\n".join([*other_lines, unfinished]))):
            self._take_event(whole)
            self.is_whole = True

    def note_event(self, written: str) -> None:
        """Notes an event that an SDK has read."""
        self._last_heard, self.has_begun = monotonic(), True
        self._written_bytes += len(written.encode(errors="replace"))

    def note_outcome(self, response: ModelResponse) -> None:
        """Notes all that an SDK has read, whether or not its stream came to an end."""
        self._sdk_counts, self._stop_reason = response.usage, response.finish_reason or ""
        self._written_bytes = estimated_tokens([response], []) * BYTES_PER_TOKEN
        own_reason = (response.provider_details or {}).get("finish_reason")
        self.is_whole = response.state == "complete" and bool(response.finish_reason or own_reason)
        if own_reason == "model_context_window_exceeded":
            self._stop_reason = own_reason

    def failure(self, choice: ModelChoice) -> Failure | None:
        """Gives the failure that the reply itself tells of, although its status was 200."""
        if self._error:
            return failures.of_error_body(self._error)
        if self._api is CHAT and self._was_cut_to(counted := self._reported(choice).input_tokens):
            return Failure("too_long", f"The server read only {counted:,} of about {self._sent_tokens:,} tokens.")
        return failures.of_stop_reason(self._stop_reason, self._refusal)

    def usage(self, choice: ModelChoice) -> Usage:
        thinking_s = self._thought_s + (0 if self._thinking_since is None else monotonic() - self._thinking_since)
        reported = self._reported(choice)
        return usage_of(choice, reported, self.is_whole, self._sent_tokens, self.written_tokens, thinking_s)

    def _take_line(self, line: bytes) -> bytes:
        text = line.decode(errors="replace")
        if not text.startswith("data:"):
            return whole_escapes(text).encode()
        data = text.removeprefix("data:").strip()
        self.is_whole |= data == "[DONE]" and self.has_begun  # some servers give no stop reason
        if not (event := as_object(json_value(data))):
            return text.encode()
        self._take_event(event := self._mender.mended(event))
        return b"data: " + json.dumps(event).encode()

    def _take_event(self, event: Json) -> None:
        kind, response = event.get("type"), as_object(event.get("response")) or event
        self.has_begun = True
        self._error = self._error or response.get("error") or (event if kind == "error" else None)
        for holder in (event, as_object(event.get("message")), response):
            # Counts in a stream are running totals, so the last of each stands.
            self._counts |= {name: n for name, n in as_object(holder.get("usage")).items() if n is not None}
        if not str(kind).endswith(".done") and kind not in _LAST_EVENTS:  # those repeat what came before
            self._written_bytes += sum(len(text.encode()) for text in _written(event))
        self._time_thinking(event)
        self._note_ending(event, response)
        self.is_whole |= kind in _LAST_EVENTS

    def _time_thinking(self, event: Json) -> None:
        if as_object(event.get("content_block") or event.get("item")).get("type") in _THINKING:
            self._thinking_since = monotonic() if self._thinking_since is None else self._thinking_since
        has_ended = event.get("type") in ("content_block_stop", "response.output_item.done")
        if has_ended and self._thinking_since is not None:
            self._thought_s, self._thinking_since = self._thought_s + monotonic() - self._thinking_since, None

    def _note_ending(self, event: Json, response: Json) -> None:
        message = as_object(event.get("delta")) or event
        reasons = [message.get("stop_reason"), as_object(response.get("incomplete_details")).get("reason")]
        reasons.append(response.get("status"))
        if message.get("stop_reason") == "refusal":
            self._refusal = str(as_object(message.get("stop_details")).get("explanation") or "")
        for choice in objects_in(event.get("choices")):
            reasons.append(choice.get("finish_reason"))
            self.is_whole |= bool(choice.get("finish_reason"))
            self._refusal += str(as_object(choice.get("delta") or choice.get("message")).get("refusal") or "")
        parts = [part for item in objects_in(response.get("output")) for part in objects_in(item.get("content"))]
        if said := "".join(str(each.get("refusal") or "") for each in (event, *parts)):
            self._refusal = said
        self._stop_reason = str(next(filter(None, reasons), self._stop_reason))

    def _was_cut_to(self, counted: int) -> bool:
        """Says whether the server cut the prompt down to the count.

        Some local servers drop what doesn't fit without a word. They then count just their window's size.
        """
        return self._sent_tokens > 1.5 * counted and any(abs(counted - size) <= 8 for size in _USUAL_WINDOWS)

    def _reported(self, choice: ModelChoice) -> RequestUsage:
        if not (self._api and self._counts):
            return self._sdk_counts
        usage = RequestUsage.extract(
            {"model": choice.name, "usage": self._counts},
            provider=choice.vendor,
            provider_url="",
            provider_fallback=self._api.provider,
            api_flavor=self._api.flavor,
        )
        # With the operator's own key for the vendor, OpenRouter's figure is only its fee.
        billed = (
            self._counts.get("cost") if choice.provider == "openrouter" and not self._counts.get("is_byok") else None
        )
        usage.cost = Decimal(str(billed)) if isinstance(billed, int | float) and 0 <= billed < math.inf else None
        return usage


def parsed(content: bytes) -> Json:
    """Gives the JSON object in a body, or an empty one."""
    return as_object(json_value(whole_escapes(content.decode(errors="replace"))))


def _written(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _written(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _written(inner, name)
    elif isinstance(value, str) and name in _WRITTEN:
        yield value
