"""An outside agent's requests and replies, in each API, as the transcript shows them."""

import json

import pytest

from devloop.agents.acp.parts import reply_parts, request_parts
from tests.agents import streams

ARGUMENTS = '{"path": "a"}'
ABOUT = {"name": "read", "description": "Reads."}
CHAT_REPLY = {
    "role": "assistant",
    "content": "Let me look.",
    "tool_calls": [{"id": "c", "function": {"name": "read", "arguments": ARGUMENTS}}],
}
BLOCKS = [{"type": "text", "text": "Let me look."}, {"type": "tool_use", "name": "read", "input": {"path": "a"}}]
ITEMS = [
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Let me look."}]},
    {"type": "function_call", "name": "read", "arguments": ARGUMENTS},
]
ASKED = {"role": "user", "content": "Go."}
REQUESTS = {
    "messages": {
        "tools": [ABOUT | {"input_schema": {}}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {}}],
        "messages": [
            ASKED,
            {"role": "assistant", "content": BLOCKS},
            {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": "A."}]}]},
        ],
    },
    "chat": {
        "tools": [{"type": "function", "function": ABOUT}],
        "messages": [{"role": "system", "content": "Be brief."}, ASKED, CHAT_REPLY, {"role": "tool", "content": "A."}],
    },
    "responses": {
        "tools": [ABOUT | {"type": "function"}],
        "instructions": "Be brief.",
        "input": [ASKED, *ITEMS, {"type": "function_call_output", "output": "A."}],
    },
}
WHOLE = {
    "messages": {"content": BLOCKS},
    "chat": {"choices": [{"message": CHAT_REPLY}]},
    "responses": {"output": ITEMS},
}
REPLY = [("assistant", None, "Let me look."), ("tool_call", "read", ARGUMENTS)]


def plain(parts):
    return [(part.kind, part.name, part.text) for part in parts]


@pytest.mark.parametrize("api", REQUESTS)
def test_every_api_gives_the_same_parts(api):
    events = [*streams.words(api, "Let me ", "look."), *streams.call(api, '{"path"', ': "a"}', name="read")]
    events += [{"type": "response.output_item.done", "item": item} for item in ITEMS if api == "responses"]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"

    assert plain(request_parts(REQUESTS[api])) == [
        ("tool", "read", "Reads.\n{}"),
        ("system", None, "Be brief."),
        ("user", None, "Go."),
        *REPLY,
        ("tool_result", None, "A."),
    ]
    assert plain(reply_parts(stream.encode())) == plain(reply_parts(json.dumps(WHOLE[api]).encode())) == REPLY


@pytest.mark.parametrize("odd", [None, 5, "\ud800", [[None, {"type": []}]], {"role": [], "content": {"function": 1}}])
def test_what_an_agent_makes_up_is_no_error(odd):
    body = dict.fromkeys(("tools", "system", "messages", "choices", "output", "delta", "item", "index"), odd)

    for part in [*request_parts(body), *reply_parts(b"data: " + json.dumps(body).encode())]:
        assert part.to_line()
