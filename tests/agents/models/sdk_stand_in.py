"""One server that answers in each provider's own format, and Google's service for tokens."""

import json
import struct
import zlib
from dataclasses import dataclass

from aiohttp import web

from tests.agents import streams

FETCHED_TOKEN = "ya29.a-token-that-no-setting-holds"
FRESH, CACHED, WRITTEN = 100, 1000, 20
BILLED = 0.25  # by OpenRouter, for each request
_SIGNED_BY = ("Authorization", "api-key", "x-api-key", "x-goog-api-key", "X-Amz-Security-Token")
_APIS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
    ":streamGenerateContent": "gemini",
    "/converse-stream": "converse",
}


@dataclass
class Seen:
    url: str
    signed: str
    body: dict


class StandIn:
    """Takes its turns from `turns`: the JSON of a call to `submit_question`, or the name of a way to fail."""

    def __init__(self):
        self.turns, self.seen = [], []

    async def serve(self, http):
        if http.path == "/token":
            if self.turns[0] == "refuse":
                return web.json_response({"error": "invalid_grant"}, status=400)
            return web.json_response({"access_token": FETCHED_TOKEN, "expires_in": 3600})
        if not (api := next((api for ending, api in _APIS.items() if http.path.endswith(ending)), None)):
            return web.Response(status=404)
        signed = " ".join(http.headers[name] for name in _SIGNED_BY if name in http.headers)
        self.seen.append(Seen(str(http.rel_url), signed, await http.json()))
        match turn := self.turns.pop(0):
            case "refuse":
                return _refusal(api, signed)
            case "fail":
                return _error(api, 503, "ServiceUnavailableException", f"No capacity for {signed}")
        return _reply(api, '{"question": "Cut off?"}' if turn == "break" else turn, is_whole=turn != "break")


def _refusal(api, signed):
    if api == "gemini":
        return _error(api, 400, "INVALID_ARGUMENT", f"API key not valid. Please pass a valid API key. {signed}")
    if api == "converse":
        return _error(api, 403, "UnrecognizedClientException", f"The security token is invalid. {signed}")
    return _error(api, 401, "invalid_api_key", f"Incorrect API key: {signed}")


def _error(api, status, kind, message):
    if api == "converse":
        return web.json_response({"message": message}, status=status, headers={"x-amzn-ErrorType": kind})
    return web.json_response({"error": {"code": status, "status": kind, "message": message}}, status=status)


def _reply(api, arguments, is_whole):
    if api == "converse":
        frames = [_frame(*event) for event in _converse(arguments)[: None if is_whole else -2]]
        return web.Response(body=b"".join(frames), content_type="application/vnd.amazon.eventstream")
    if api == "gemini":
        events, ending = _gemini(arguments)
    else:
        events = [*streams.opening(api, CACHED), *streams.call(api, arguments, name="submit_question")]
        ending = streams.ending(api, cached=CACHED)
        if api == "chat":
            ending[0]["usage"]["cost"] = BILLED
    return web.Response(body=b"".join(map(_event, events + ending * is_whole)), content_type="text/event-stream")


def _event(event):
    if isinstance(event, bytes):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _gemini(arguments):
    call = {"functionCall": {"name": "submit_question", "args": json.loads(arguments)}, "thoughtSignature": "c2lnbmVk"}
    counts = {"promptTokenCount": FRESH + CACHED, "cachedContentTokenCount": CACHED, "candidatesTokenCount": WRITTEN}
    last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
    return [{"candidates": [{"content": {"role": "model", "parts": [call]}}]}], [
        {"candidates": [last], "usageMetadata": counts}
    ]


def _converse(arguments):
    counts = {"inputTokens": FRESH, "cacheReadInputTokens": CACHED, "outputTokens": WRITTEN, "totalTokens": 1120}
    first = {"contentBlockIndex": 0}
    return [
        ("messageStart", {"role": "assistant"}),
        ("contentBlockStart", first | {"start": {"toolUse": {"toolUseId": "c", "name": "submit_question"}}}),
        ("contentBlockDelta", first | {"delta": {"toolUse": {"input": arguments}}}),
        ("contentBlockStop", first),
        ("messageStop", {"stopReason": "tool_use"}),
        ("metadata", {"usage": counts, "metrics": {"latencyMs": 1}}),
    ]


def _frame(kind, payload):
    """AWS's event stream: lengths, headers of type string, a payload, and two checksums."""
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(text)) + text.encode()
        for name, text in named.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))
