"""Records what a call sent to its model and got back.

Each request repeats the conversation so far. So a transcript holds each distinct part once, numbered from 0 in
order of appearance, and requests and replies name their parts by those numbers.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from devloop.records.base import Maybe, Record
from devloop.records.roles.agent_state import CallKey
from devloop.records.state.project import Usage

CallId = Annotated[str, Field(pattern=r"^call-[a-f0-9]{12}$")]
PartKind = Literal["system", "tool", "user", "assistant", "thinking", "tool_call", "tool_result"]
Span = tuple[int, int]  # the numbers of its first part and of the one after its last


class Part(Record):
    """Holds one piece of a conversation. A `tool` is the description of one that was offered."""

    kind: PartKind
    name: Maybe[str] = None  # of the tool
    text: str

    @classmethod
    def of_tool(cls, name: str, description: str, schema: object) -> "Part":
        return cls(kind="tool", name=name, text=f"{description}\n{json.dumps(schema, ensure_ascii=False)}")


class Sent(Record):
    line: Literal["sent"] = "sent"
    number: int  # of the request within the call, from 1
    at: AwareDatetime
    after_event: int  # the project's last event by then, which puts calls in order
    call: CallKey
    model: str
    parts: list[Span]
    new_parts: list[Part]
    estimate: Usage  # what is counted if DevLoop is killed before the reply


class Received(Record):
    line: Literal["received"] = "received"
    number: int
    at: AwareDatetime
    parts: list[Span] = Field(default_factory=list)
    new_parts: list[Part] = Field(default_factory=list)
    usage: Maybe[Usage] = None  # absent if the provider turned the request away
    failure: Maybe[str] = None


class Ended(Record):
    line: Literal["ended"] = "ended"
    status: Literal["done", "error", "paused"]
    error: Maybe[str] = None


Line = Sent | Received | Ended


class Exchange(Record):
    """Holds one request and its reply, each as ranges of the transcript's parts."""

    number: int
    model: str
    sent_at: AwareDatetime
    request: list[Span]
    replied_at: AwareDatetime | None = None
    reply: list[Span] = Field(default_factory=list)
    usage: Usage | None = None
    failure: str | None = None


class CallSummary(CallKey):
    id: CallId
    started_at: AwareDatetime
    status: Literal["unfinished", "done", "error", "paused"]
    error: str | None
    requests: int
    usage: Usage


class CallTranscript(CallSummary):
    parts: list[Part]
    exchanges: list[Exchange]

    @property
    def summary(self) -> CallSummary:
        return CallSummary(**{name: getattr(self, name) for name in CallSummary.model_fields})


class PartNumbers:
    """Numbers the parts of one call."""

    def __init__(self) -> None:
        self._known: dict[Part, int] = {}

    def spans(self, parts: Iterable[Part]) -> tuple[list[Span], list[Part]]:
        """Returns where the parts stand, and those of them that are new."""
        new: list[Part] = []
        spans: list[Span] = []
        for part in parts:
            if part not in self._known:
                self._known[part] = len(self._known)
                new.append(part)
            number = self._known[part]
            first = spans.pop()[0] if spans and spans[-1][1] == number else number
            spans.append((first, number + 1))
        return spans, new


def unanswered(lines: Sequence[Line]) -> list[Sent]:
    answered = {line.number for line in lines if isinstance(line, Received)}
    return [line for line in lines if isinstance(line, Sent) and line.number not in answered]


def assembled(call_id: str, lines: Sequence[Line]) -> CallTranscript | None:
    """Puts a call's lines together, or returns None if it has sent nothing."""
    if not (sent := [line for line in lines if isinstance(line, Sent)]):
        return None
    replies = {line.number: line for line in lines if isinstance(line, Received)}
    end = next((line for line in lines if isinstance(line, Ended)), None)
    return CallTranscript(
        **dict(sent[0].call),
        id=call_id,
        started_at=sent[0].at,
        status=end.status if end else "unfinished",
        error=end.error if end else None,
        requests=len(sent),
        usage=sum((reply.usage for reply in replies.values() if reply.usage), Usage()),
        parts=[part for line in lines if not isinstance(line, Ended) for part in line.new_parts],
        exchanges=[_exchange(request, replies.get(request.number)) for request in sent],
    )


def _exchange(sent: Sent, reply: Received | None) -> Exchange:
    exchange = Exchange(number=sent.number, model=sent.model, sent_at=sent.at, request=sent.parts)
    if reply is None:
        return exchange
    return exchange.but(replied_at=reply.at, reply=reply.parts, usage=reply.usage, failure=reply.failure)
