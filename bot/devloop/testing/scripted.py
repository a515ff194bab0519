"""Defines what a stand-in model is asked and what it says, with short ways to write a reply."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from devloop.agents.schemas import submit_name
from devloop.records.base import Record
from devloop.records.roles.agent_state import CallKey


@dataclass
class ModelRequest:
    call: CallKey
    turn: int  # within the conversation, from 1; a request that is sent again keeps its turn
    system: str
    prompt: str  # the first user message
    latest: str  # all that came after the model's last reply; in the first turn, the prompt
    tools: list[str]
    body: dict[str, Any] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    tokens: int = 0  # in and out, as reported with the reply


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] | str  # a string is sent as it is, JSON or not


@dataclass(frozen=True)
class ModelReply:
    text: str = ""  # with an error status, the error's message
    calls: Sequence[ToolCall] = ()
    status: int = 200
    cut_off: bool = False  # the output limit is reached in the middle of the last call
    retry_after_s: float | None = None
    error_code: str | None = None  # such as `insufficient_quota`
    reports_usage: bool = True  # only Chat Completions can leave it out
    dropped: bool = False  # the connection breaks before the end of a streamed reply


Answer = Callable[[ModelRequest], Awaitable[ModelReply]]


def reply(*calls: ToolCall, text: str = "") -> ModelReply:
    return ModelReply(text=text, calls=calls)


def in_text(native: ModelReply) -> ModelReply:
    """Returns the same reply from a server that has no tool calling."""
    calls = (json.dumps({"name": call.name, "arguments": call.arguments}) for call in native.calls)
    text = "\n".join([native.text, *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)])
    return replace(native, text=text.strip(), calls=())


def submit(answer: Record) -> ToolCall:
    return ToolCall(submit_name(type(answer)), answer.model_dump(mode="json", exclude_unset=True))


def write(path: str, content: str) -> ToolCall:
    return ToolCall("write_file", {"path": path, "content": content})


def shell(command: str) -> ToolCall:
    return ToolCall("shell", {"command": command})
