"""Offers and reads tool calls as plain text, for a server that has no tool calling.

With `auto`, whether a model needs that is learnt from what it does.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import structlog
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from devloop.agents.builtin.turn import as_written
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.usage import images_in, words_in
from devloop.agents.schemas import SUBMIT
from devloop.records.text import fenced, one_line

OPENING_TAG = "<tool_call>"
_CLOSING_TAG = "</tool_call>"
_RESULT_TAG = "<tool_response>"
_ID_PREFIX = "text_"
_HOW = f"""\
# Tools
Call a tool by writing this, once for each call, and then end your reply. The results come in the next message.
{OPENING_TAG}
{{"name": "TOOL", "arguments": {{"KEY": "VALUE"}}}}
{_CLOSING_TAG}"""

_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_TAG = re.compile(rf"(?<!`)({OPENING_TAG}|{_RESULT_TAG})\s*(?:```\w*\s*)?")
_UNTAGGED = re.compile(r"(?:\A|^```(?:json)?[ \t]*\r?\n)\s*(?=[{\[])", re.MULTILINE)
_NAME = re.compile(r"""(?:name["']\s*:\s*["']|<function=)([\w-]{1,64})""")
_ARGUMENTS = re.compile(r'"(?:arguments|parameters)"\s*:\s*')
_JSON = json.JSONDecoder(strict=False)  # models leave real line breaks in strings

Call = tuple[str, str]  # a tool's name, and its arguments as JSON, well formed or not
Way = Literal["native", "text"]
log = structlog.get_logger()


@dataclass(frozen=True)
class Wording:
    """Holds one request, as it is sent."""

    messages: Sequence[ModelMessage]
    tools: Sequence[ToolDefinition]
    read_from_text: Sequence[ToolDefinition] = ()

    def understood(self, reply: ModelResponse) -> ModelResponse:
        return with_calls_read(reply, self.read_from_text) if self.read_from_text else reply


class Dialect:
    """Remembers how each model takes tools, for all of a back end's sessions."""

    def __init__(self) -> None:
        self._learnt: dict[ModelChoice, Way] = {}

    def word(self, choice: ModelChoice, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> Wording:
        match self._way(choice):
            case "native":
                return Wording(messages, tools)
            case "text":
                return Wording(as_text(messages, tools), (), tools)
        # A reply without a call may mean that the server drops the tools in silence. Then both ways are offered.
        has_replied = any(isinstance(message, ModelResponse) for message in messages)
        return Wording(as_text(messages, tools) if has_replied else messages, tools, tools)

    def learn(self, choice: ModelChoice, reply: ModelResponse) -> None:
        if reply.tool_calls:
            self._settle(choice, "text" if was_text(reply.tool_calls[0]) else "native")

    def fall_back(self, choice: ModelChoice) -> bool:
        """Notes that the server has refused tools, and says whether the next request will do without."""
        self._settle(choice, "text")
        return self._way(choice) == "text"

    def _settle(self, choice: ModelChoice, way: Way) -> None:
        if self._way(choice) is None:
            self._learnt[choice] = way
            if way == "text":
                log.info("tool calls will be written as text", model=str(choice))

    def _way(self, choice: ModelChoice) -> Way | None:
        if choice.tool_calls != "auto":
            return choice.tool_calls
        return self._learnt.get(choice) if choice.may_lack_tools else "native"


def was_text(call: ToolCallPart) -> bool:
    return call.tool_call_id.startswith(_ID_PREFIX)


# Asking


def as_text(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> list[ModelMessage]:
    """Rewrites the messages with the tools in the system prompt.

    User and model take strict turns, as many chat templates demand.
    """
    listed = (f"- {tool.name}: {tool.description} {_dumps(tool.parameters_json_schema)}" for tool in tools)
    system = [part.content for part in messages[0].parts if isinstance(part, SystemPromptPart)]
    plain: list[ModelMessage] = [ModelRequest([SystemPromptPart("\n\n".join([*system, "\n".join([_HOW, *listed])]))])]
    for is_reply, run in groupby(messages, lambda message: isinstance(message, ModelResponse)):
        parts = [part for message in run for part in message.parts]
        text, images = "\n".join(filter(None, map(_spelt_out, parts))), [i for part in parts for i in images_in(part)]
        asked = UserPromptPart([text, *images] if images else text)
        plain.append(ModelResponse([TextPart(text)]) if is_reply else ModelRequest([asked]))
    return plain


def _spelt_out(part: object) -> str:
    match part:
        case TextPart():
            return part.content
        case UserPromptPart():
            return words_in(part)
        case ToolCallPart():
            call = f'{{"name": {_dumps(part.tool_name)}, "arguments": {as_written(part)}}}'
            return f"{OPENING_TAG}\n{call}\n{_CLOSING_TAG}"
        case ToolReturnPart():
            return f"{_RESULT_TAG}\n{fenced(str(part.content), part.tool_name)}\n</tool_response>"
    return ""


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


# Reading


def with_calls_read(reply: ModelResponse, tools: Sequence[ToolDefinition]) -> ModelResponse:
    """Returns the reply as a server with tool calling would have given it.

    What follows its first call is not kept as prose.
    """
    if reply.tool_calls:
        return reply
    text = _THOUGHTS.sub("", reply.text or "")
    if not (found := list(_tagged(text)) or list(_untagged(text, tools))):
        return reply
    words = text[: found[0][0]].strip()
    calls = [
        ToolCallPart(one_line(name, 64) or "unreadable", arguments, f"{_ID_PREFIX}{number}")
        for number, (_, (name, arguments)) in enumerate(found)
    ]
    return replace(reply, parts=[*([TextPart(words)] if words else []), *calls])


def _tagged(text: str) -> Iterator[tuple[int, Call]]:
    """Finds tagged calls up to a result that the model made up, since any call after that builds on it."""
    end = 0
    while (tag := _TAG.search(text, end)) and tag[1] == OPENING_TAG:
        value, end = _value_at(text, tag.end())
        if calls := _calls_in(value):
            yield from ((tag.start(), call) for call in calls)
        else:
            written = re.split(f"{_CLOSING_TAG}|{OPENING_TAG}", text[tag.end() :], maxsplit=1)[0]
            end = tag.end() + len(written)
            yield tag.start(), _broken(written)


def _untagged(text: str, tools: Sequence[ToolDefinition]) -> Iterator[tuple[int, Call]]:
    """Finds JSON that begins the reply or a code block. It may be an example, so it counts only if it fits a tool."""
    end, names = 0, {tool.name for tool in tools}
    while start := _UNTAGGED.search(text, end):
        value, end = _value_at(text, start.end())
        end = max(end, start.end() + 1)
        calls = [call for call in _calls_in(value) if call[0] in names] or _bare_answer(value, tools)
        if value is None and (broken := _broken(text[start.end() :].partition("\n```")[0]))[0] in names:
            calls = [broken]
        yield from ((start.start(), call) for call in calls)


def _value_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return _JSON.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _calls_in(value: Any) -> list[Call]:
    calls = []
    for each in value if isinstance(value, list) else [value]:
        match each:
            case {"name": str(name), "arguments": arguments} | {"name": str(name), "parameters": arguments}:
                calls.append((name, arguments if isinstance(arguments, str) else _dumps(arguments or {})))
            case {"name": str(name), **arguments}:
                calls.append((name, _dumps(arguments)))
    return calls


def _bare_answer(value: Any, tools: Sequence[ToolDefinition]) -> list[Call]:
    """Takes a nameless object for an answer, if only one kind has all its keys or, of those required, lacks none."""

    def fits(schema: dict[str, Any]) -> bool:
        required = set(schema.get("required", ()))
        return bool(value.keys() <= schema["properties"].keys() or (required and required <= value.keys()))

    if not (value and isinstance(value, dict)):
        return []
    fitting = [tool.name for tool in tools if tool.name.startswith(SUBMIT) and fits(tool.parameters_json_schema)]
    return [(fitting[0], _dumps(value))] if len(fitting) == 1 else []


def _broken(written: str) -> Call:
    """Passes on a malformed call all the same, so that the model is told what is wrong with it."""
    name, arguments = _NAME.search(written), _ARGUMENTS.search(written)
    return name[1] if name else "", written[arguments.end() if arguments else 0 :].strip()
