"""Serves an ask's tools and answers over MCP."""

import asyncio
from collections.abc import Mapping, MutableMapping
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from devloop.agents.acp.open_ask import OpenAsk, Over
from devloop.agents.acp.profiles import TOOL_SERVER
from devloop.agents.schemas import compact_schema
from devloop.api import Rejected


async def serve_tools(open_ask: OpenAsk[Any], headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]:
    """Returns the status and JSON that answer one POST.

    The library speaks ASGI, and keeps no state between requests.
    """
    sent: list[MutableMapping[str, Any]] = []
    pairs = [(name.lower().encode(), value.encode(errors="replace")) for name, value in headers.items()]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": pairs}
    arriving: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    arriving.put_nowait({"type": "http.request", "body": body})

    async def send(message: MutableMapping[str, Any]) -> None:
        sent.append(message)

    manager = StreamableHTTPSessionManager(_server(open_ask), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, arriving.get, send)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)


def _server(open_ask: OpenAsk[Any]) -> Server[Any]:
    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=text, input_schema=compact_schema(record))
            for name, text, record in open_ask.offered
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await open_ask.use_tool(call.name, call.arguments or {}), False
        except Rejected as refusal:
            text, failed = str(refusal), True
        except Over:
            text, failed = "The task is over.", True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(TOOL_SERVER, on_list_tools=list_tools, on_call_tool=call_tool)
