"""Puts right what model servers garble: halves of characters, and tool calls that run into each other."""

import json
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F]\w\w)")


def whole_characters(text: str) -> str:
    """Joins surrogate pairs, and replaces a lone half, which no file or request can hold, by U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def whole_escapes(json_text: str) -> str:
    """Does the same for JSON text, which can also spell a half as an escape."""
    return _ESCAPE.sub(lambda found: r"\ufffd" if found["half"] else found[0], whole_characters(json_text))


def json_value(text: str) -> Any:
    """Gives the value that some text spells, or None."""
    try:
        return json.loads(text, strict=False)  # models leave real line breaks in strings
    except (ValueError, RecursionError):
        return None


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


@dataclass
class _Call:
    number: int
    index: object  # as the server gave it
    id: object
    name: object
    arguments: str = ""


class StreamMender:
    """Mends the events of one stream, in their order."""

    def __init__(self) -> None:
        self._halves: dict[tuple[str, ...], str] = {}  # by field, the first half of a pair that ended its last piece
        self._calls: list[_Call] = []

    def mended(self, event: Json) -> Json:
        event = as_object(self._joined(event, ()))
        for choice in objects_in(event.get("choices")):
            for piece in objects_in(as_object(choice.get("delta")).get("tool_calls")):
                self._assign(piece)
        return event

    def _joined(self, value: object, path: tuple[str, ...]) -> object:
        if isinstance(value, dict):
            return {name: self._joined(inner, (*path, name)) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._joined(inner, path) for inner in value]
        if not isinstance(value, str):
            return value
        text = self._halves.pop(path, "") + value
        if "delta" in path and "\ud800" <= text[-1:] <= "\udbff":
            text, self._halves[path] = text[:-1], text[-1]
        return whole_characters(text)

    def _assign(self, piece: Json) -> None:
        """Gives each call of Chat Completions an index of its own. Some servers send all at 0, or with none."""
        function, index, call_id = as_object(piece.get("function")), piece.get("index"), piece.get("id")
        name, arguments = function.get("name"), str(function.get("arguments") or "")
        at_index = [call for call in self._calls if call.index == index]
        call = next(reversed([each for each in at_index if call_id and each.id == call_id] or at_index), None)
        if call is None or (name and _begins_another(call, call_id, name, arguments)):
            if call_id and any(each.id == call_id for each in self._calls):
                piece["id"] = f"{call_id}_{len(self._calls)}"
            self._calls.append(call := _Call(len(self._calls), index, call_id, name))
        else:
            if call.id:
                piece.pop("id", None)
            if name == call.name:  # clients would append it to itself
                function.pop("name", None)
        call.arguments += arguments
        piece["index"] = call.number


def _begins_another(call: _Call, call_id: object, name: object, arguments: str) -> bool:
    if call_id and call.id and call_id != call.id:
        return True
    return bool(name != call.name or arguments.strip()) and isinstance(json_value(call.arguments), dict)
