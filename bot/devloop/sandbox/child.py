"""Runs a program that stays for a conversation over its standard streams, and ends it in stages."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from devloop.sandbox.process import Launch, Process, running

TERM_AFTER_S = 5
KILL_AFTER_S = 10


@asynccontextmanager
async def conversing(launch: Launch) -> AsyncIterator[tuple[asyncio.StreamWriter, asyncio.StreamReader, Process]]:
    """Starts a program, and gives its standard input and output.

    Leaving closes the input, which is the sign to exit; signals follow if need be.
    """
    async with AsyncExitStack() as stack:
        (to_it, its_input), (from_it, its_output) = socket.socketpair(), socket.socketpair()
        with its_input, its_output:
            _, stdin = await _streams(to_it, stack)
            stdout, _ = await _streams(from_it, stack)
            process = await stack.enter_async_context(running(launch, streams=(its_input, its_output)))
        await process.begin(stdout, stdin)
        try:
            yield stdin, stdout, process
        finally:
            stdin.transport.abort()
            if not await process.exits_within(TERM_AFTER_S):
                process.signal_group(signal.SIGTERM)
                await process.exits_within(KILL_AFTER_S - TERM_AFTER_S)


async def _streams(end: socket.socket, stack: AsyncExitStack) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    reader, writer = await asyncio.open_connection(sock=end)
    stack.callback(writer.transport.abort)
    return reader, writer
