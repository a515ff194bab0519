"""Lays out the built-in agent's messages for the transcript."""

import json
from collections.abc import Iterator, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    RetryPromptPart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from devloop.agents.models.mending import whole_characters
from devloop.agents.models.usage import words_in
from devloop.records.roles.transcript import Part, PartKind


def parts_of(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition] = ()) -> list[Part]:
    offered = [Part.of_tool(tool.name, tool.description or "", tool.parameters_json_schema) for tool in tools]
    return offered + [Part(kind=kind, name=name, text=whole_characters(text)) for kind, name, text in _said(messages)]


def _said(messages: Sequence[ModelMessage]) -> Iterator[tuple[PartKind, str | None, str]]:
    for part in (part for message in messages for part in message.parts):
        match part:
            case SystemPromptPart():
                yield "system", None, part.content
            case UserPromptPart():
                yield "user", None, words_in(part)
            case TextPart():
                yield "assistant", None, part.content
            case ThinkingPart() if part.content:
                yield "thinking", None, part.content
            case ToolCallPart():
                text = part.args if isinstance(part.args, str) else json.dumps(part.args or {}, ensure_ascii=False)
                yield "tool_call", part.tool_name, text
            case ToolReturnPart():
                yield "tool_result", part.tool_name, part.model_response_str()
            case RetryPromptPart():
                yield "tool_result" if part.tool_name else "user", part.tool_name, part.model_response()
