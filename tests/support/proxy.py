"""An HTTP proxy on loopback, named by the usual variables."""

import asyncio

import pytest


@pytest.fixture
async def proxy(monkeypatch):
    """It lets nothing through. Gives what it was asked for."""
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        for name in ("https_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTPS_PROXY", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://ann:hunter2@127.0.0.1:{server.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "inside.invalid")
        yield asked
