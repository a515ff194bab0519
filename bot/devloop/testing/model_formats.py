"""Reads a stand-in model's requests and writes its replies, as Chat Completions or Anthropic Messages."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from devloop.records.roles.agent_state import CallKey
from devloop.testing.scripted import ModelReply, ModelRequest

Json = dict[str, Any]

_HEADING = re.compile(
    r"Role: (?P<role>\S+)\. Mode: (?P<mode>\S+)\. Unit: (?:-|(?P<unit_id>\S+))\. Call: (?P<ordinal>\d+)\."
)


def parse_request(body: Json, headers: Mapping[str, str]) -> ModelRequest:
    messages = body["messages"]
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    system = [message for message in messages if message["role"] in ("system", "developer")]
    first = _text(next(message for message in messages if message["role"] == "user"))
    if (heading := _HEADING.search(first)) is None:  # an outside agent may put reminders of its own before it
        raise ValueError("The first user message has no call's heading.")
    prompt = first[heading.start() :]
    return ModelRequest(
        call=CallKey.model_validate(heading.groupdict()),
        turn=len(replies) + 1,
        system=_text(body.get("system", system)),
        prompt=prompt,
        latest=_text(messages[replies[-1] + 1 :]) if replies else prompt,
        tools=[tool.get("function", tool)["name"] for tool in body.get("tools", [])],
        body=body,
        headers=headers,
    )


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict) and "image" in content.get("type", ""):
        return "[image]"
    if isinstance(content, dict):
        return _text(content.get("text", content.get("content")))
    return content or ""


def error_body(reply: ModelReply) -> Json:
    """Returns an error's body in a form that both SDKs read."""
    error = {"message": reply.text or f"HTTP {reply.status}", "type": reply.error_code, "code": reply.error_code}
    return {"type": "error", "error": error}


@dataclass(frozen=True)
class Exchange:
    """Holds a reply, with what both formats say about it."""

    request: ModelRequest
    reply: ModelReply

    @property
    def calls(self) -> list[tuple[str, str, str]]:
        """Lists the id, name and arguments of each call."""
        calls = []
        for number, call in enumerate(self.reply.calls, 1):
            text = call.arguments if isinstance(call.arguments, str) else _dumps(call.arguments)
            cut = self.reply.cut_off and number == len(self.reply.calls)
            name = self._as_offered(call.name)
            calls.append((f"call_{self.request.turn}_{number}", name, text[: len(text) // 2] if cut else text))
        return calls

    def _as_offered(self, name: str) -> str:
        """Returns a tool's name as it was offered, since an outside agent puts a prefix on DevLoop's."""
        return next(
            (tool for tool in self.request.tools if tool.endswith((f"devloop_{name}", f"devloop__{name}"))), name
        )

    @property
    def tokens_in(self) -> int:
        return len(_dumps(self.request.body)) // 4

    @property
    def tokens_out(self) -> int:
        return len(_dumps([self.reply.text, self.calls])) // 4


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class ChatCompletion(Exchange):
    def whole(self) -> Json:
        choice = {"index": 0, "message": self._message(), "finish_reason": self._finish_reason()}
        return self._envelope("chat.completion", [choice]) | self._usage()

    def events(self) -> Iterator[str]:
        for delta, reason in ((self._message(), None), ({}, self._finish_reason())):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            chunk = self._envelope("chat.completion.chunk", [choice]) | (self._usage() if reason else {})
            yield f"data: {json.dumps(chunk)}\n\n"
        yield "data: [DONE]\n\n"

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {"id": "reply", "object": kind, "created": 1, "model": self.request.body["model"], "choices": choices}

    def _message(self) -> Json:
        calls = [
            {"index": index, "id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for index, (call_id, name, arguments) in enumerate(self.calls)
        ]
        return {"role": "assistant", "content": self.reply.text or None} | ({"tool_calls": calls} if calls else {})

    def _finish_reason(self) -> str:
        return "length" if self.reply.cut_off else "tool_calls" if self.reply.calls else "stop"

    def _usage(self) -> Json:
        used, made = self.tokens_in, self.tokens_out
        usage = {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made}
        return {"usage": usage} if self.reply.reports_usage else {}


class AnthropicMessage(Exchange):
    def whole(self) -> Json:
        content = [
            block | ({"text": text} if block["type"] == "text" else {"input": _object(text)})
            for block, text in self._blocks()
        ]
        return self._message(self.tokens_out) | {"content": content, "stop_reason": self._stop_reason()}

    def events(self) -> Iterator[str]:
        yield _event("message_start", message=self._message(0))
        for index, (block, text) in enumerate(self._blocks()):
            kind, key = ("text_delta", "text") if block["type"] == "text" else ("input_json_delta", "partial_json")
            yield _event("content_block_start", index=index, content_block=block)
            yield _event("content_block_delta", index=index, delta={"type": kind, key: text})
            yield _event("content_block_stop", index=index)
        ending = {"stop_reason": self._stop_reason(), "stop_sequence": None}
        yield _event("message_delta", delta=ending, usage={"output_tokens": self.tokens_out})
        yield _event("message_stop")

    def _message(self, tokens_out: int) -> Json:
        usage = {"input_tokens": self.tokens_in, "output_tokens": tokens_out}
        model = self.request.body["model"]
        return {
            "id": f"reply_{self.request.turn}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [],
            "usage": usage,
        }

    def _blocks(self) -> Iterator[tuple[Json, str]]:
        """Yields each block as it opens, and the text that fills it."""
        if self.reply.text:
            yield {"type": "text", "text": ""}, self.reply.text
        for call_id, name, arguments in self.calls:
            yield {"type": "tool_use", "id": call_id, "name": name, "input": {}}, arguments

    def _stop_reason(self) -> str:
        return "max_tokens" if self.reply.cut_off else "tool_use" if self.reply.calls else "end_turn"


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _object(text: str) -> object:
    """Parses a call's arguments. Unless it streams, this format has no way to say half a call."""
    try:
        return json.loads(text)
    except ValueError:
        return {}
