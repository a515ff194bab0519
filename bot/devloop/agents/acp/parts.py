"""Lays out an outside agent's requests, and the replies to them, for the transcript. It reads all three APIs."""

import json
from collections import defaultdict
from collections.abc import Iterator

from devloop.agents.models.mending import Json, as_object, objects_in, whole_characters
from devloop.agents.models.replies import parsed
from devloop.records.roles.transcript import Part, PartKind

_KINDS: dict[str, PartKind] = {"system": "system", "developer": "system", "user": "user", "tool": "tool_result"}
_WRITTEN = ("text", "thinking", "partial_json")
_SAID = ("reasoning_content", "reasoning", "content", "refusal")


def request_parts(body: Json) -> list[Part]:
    parts = [_tool(tool) for tool in objects_in(body.get("tools"))]
    parts += _content("system", body.get("system") or body.get("instructions"))
    return [*parts, *_content("user", body.get("messages") or body.get("input"))]


def reply_parts(body: bytes) -> list[Part]:
    """Reads a reply, streamed or not, as far as it came."""
    events = [parsed(line[5:]) for line in body.split(b"\n") if line.startswith(b"data:")]
    if events:
        return list(_content("assistant", [*_blocks(events), _message(events), *_items(events)]))
    whole = parsed(body)
    messages = [choice.get("message") for choice in objects_in(whole.get("choices"))]
    return list(_content("assistant", messages or whole.get("output") or whole.get("content")))


def _tool(tool: Json) -> Part:
    tool = as_object(tool.get("function")) or tool
    schema = tool.get("input_schema") or tool.get("parameters") or tool.get("tools") or {}
    return Part.of_tool(str(tool.get("name") or tool.get("type")), str(tool.get("description") or ""), schema)


def _content(kind: PartKind, value: object) -> Iterator[Part]:
    """Walks messages, their blocks and Responses' items, which differ in their names more than in their shape."""
    if isinstance(value, str) and value:
        yield Part(kind=kind, text=whole_characters(value))
    elif isinstance(value, list):
        for inner in value:
            yield from _content(kind, inner)
    elif isinstance(value, dict) and "role" in value:
        yield from _content("thinking", value.get("reasoning_content") or value.get("reasoning"))
        yield from _content(_KINDS.get(str(value["role"]), "assistant"), value.get("content") or value.get("refusal"))
        yield from _content("assistant", value.get("tool_calls"))
    elif isinstance(value, dict):
        yield from _block(kind, value)


def _block(kind: PartKind, block: Json) -> Iterator[Part]:
    what = str(block.get("type"))
    if what == "tool_result" or what.endswith("_output"):
        yield from _content("tool_result", block.get("content") or block.get("output") or "(nothing)")
    elif what == "tool_use" or what.endswith("_call") or "function" in block:
        call = as_object(block.get("function")) or block
        given: object = next(filter(None, map(call.get, ("partial_json", "arguments", "input", "action"))), {})
        yield Part(kind="tool_call", name=str(call.get("name") or what), text=_text(given))
    elif what in ("thinking", "redacted_thinking", "reasoning"):
        yield from _content("thinking", block.get("thinking") or block.get("summary"))
    elif "text" in block or "refusal" in block:
        yield from _content(kind, block.get("text") or block.get("refusal"))
    else:
        yield Part(kind=kind, text=f"[{what}]")  # such as an image


def _text(value: object) -> str:
    return whole_characters(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _blocks(events: list[Json]) -> list[Json]:
    """Puts together the blocks of a Messages stream."""
    blocks: dict[str, Json] = {}
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[str(event.get("index"))] = dict(as_object(event.get("content_block")))
        elif (block := blocks.get(str(event.get("index")))) is not None:
            _extend(block, as_object(event.get("delta")), _WRITTEN)
    return list(blocks.values())


def _message(events: list[Json]) -> Json:
    """Puts together the message of a Chat Completions stream."""
    message: Json = {"role": "assistant"}
    calls: dict[str, Json] = defaultdict(dict)
    for delta in (as_object(choice.get("delta")) for event in events for choice in objects_in(event.get("choices"))):
        _extend(message, delta, _SAID)
        for piece in objects_in(delta.get("tool_calls")):
            _extend(calls[str(piece.get("index"))], as_object(piece.get("function")), ("name", "arguments"))
    return message | {"tool_calls": [{"function": call} for call in calls.values()]}


def _items(events: list[Json]) -> list[Json]:
    """Lists the finished items of a Responses stream."""
    done = [as_object(event.get("item")) for event in events if event.get("type") == "response.output_item.done"]
    return done or objects_in(as_object(events[-1].get("response")).get("output"))


def _extend(whole: Json, piece: Json, names: tuple[str, ...]) -> None:
    for name in names:
        if isinstance(piece.get(name), str):
            whole[name] = f"{whole.get(name) or ''}{piece[name]}"
