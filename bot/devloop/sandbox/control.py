"""Serves the socket through which a driver runs its job. A connection carries one line of JSON each way."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from devloop.concurrency import uninterrupted
from devloop.records.base import Record
from devloop.sandbox.job_processes import BadRequest, JobProcesses
from devloop.sandbox.process import MAX_OUTPUT

_MAX_COMMANDS = 8


class _Request(Record):
    do: Literal["list", "start", "status", "stop", "logs", "run"]
    name: str = ""
    env: dict[str, str] = Field(default_factory=dict)
    args: list[str] = Field(default_factory=list)
    stdin: str = ""
    timeout_s: float = Field(default=60, gt=0, allow_inf_nan=False)


class _Control:
    def __init__(self, processes: JobProcesses) -> None:
        self._processes = processes
        self._changing = asyncio.Lock()
        self._commands = asyncio.Semaphore(_MAX_COMMANDS)
        self._calls: set[asyncio.Task[None]] = set()
        self._open = True
        self.fault: BaseException | None = None

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._open:
            writer.close()
            return
        call = asyncio.create_task(self._answer(reader, writer))
        self._calls.add(call)
        call.add_done_callback(self._finished)

    async def close(self) -> None:
        self._open = False
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._processes.stop()

    def _finished(self, call: asyncio.Task[None]) -> None:
        self._calls.discard(call)
        if not call.cancelled():
            self.fault = self.fault or call.exception()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            try:
                reply = {"ok": await self._do(_Request.model_validate_json(await reader.readuntil()))}
            except (BadRequest, ValidationError, asyncio.LimitOverrunError) as error:
                reply = {"error": str(error)}
            writer.write(json.dumps(reply).encode() + b"\n")
            await writer.drain()

    async def _do(self, request: _Request) -> object:
        match request.do:
            case "list":
                return [service.name for service in self._processes.job.services]
            case "logs":
                return self._processes.logs()
            case "status":
                return await self._processes.exit_code(request.name)
            case "start":
                async with self._changing:
                    return await self._processes.start(request.name, request.env)
            case "stop":
                async with self._changing:
                    await self._processes.stop()
                    return None
            case "run":
                async with self._commands:
                    return await self._processes.run(request.args, request.stdin, request.env, request.timeout_s)


@asynccontextmanager
async def controlled(processes: JobProcesses, socket: Path) -> AsyncIterator[None]:
    """Serves the socket while the block runs.

    Afterwards nothing that the driver started is running, and a fault met on its behalf is raised.
    """
    control = _Control(processes)
    folder = os.open(socket.parent, os.O_PATH)  # a socket's path has 107 bytes at most, and TMPDIR may be long
    try:
        short = f"/proc/self/fd/{folder}/{socket.name}"
        server = await asyncio.start_unix_server(control.accept, short, limit=MAX_OUTPUT)
    finally:
        os.close(folder)
    try:
        yield
    finally:
        server.close()
        await uninterrupted(control.close())
    if control.fault:
        raise control.fault
