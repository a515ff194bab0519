"""Serves the socket through which hidden tests start and run a release: one line of JSON each way."""

import asyncio
import json
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from devloop.concurrency import uninterrupted
from devloop.environments.releases.data import Data
from devloop.environments.releases.stage import DidNotStart, Installation
from devloop.records.base import Record
from devloop.sandbox.isolation import Mounts
from devloop.sandbox.process import MAX_OUTPUT

_MAX_COMMANDS = 8
_Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,200}$")]
_Value = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=10_000)]


class _Request(Record):
    do: Literal["start", "stop", "reset", "log", "run"]
    env: dict[_Name, _Value] = Field(default_factory=dict, max_length=100)
    args: list[str] = Field(default_factory=list)
    stdin: str = ""
    timeout_s: float = Field(default=60, gt=0, allow_inf_nan=False)


class _Control:
    def __init__(self, release: Installation, data: Data) -> None:
        self._release, self._data = release, data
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
        await self._release.stop()

    def _finished(self, call: asyncio.Task[None]) -> None:
        self._calls.discard(call)
        if not call.cancelled():
            self.fault = self.fault or call.exception()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            try:
                reply = {"ok": await self._do(_Request.model_validate_json(await reader.readuntil()))}
            except DidNotStart as failure:
                reply = {"did_not_start": str(failure)}
            except (ValidationError, asyncio.LimitOverrunError) as error:
                reply = {"error": str(error)}
            writer.write(json.dumps(reply).encode() + b"\n")
            await writer.drain()

    async def _do(self, request: _Request) -> object:
        if request.do == "log":
            return self._release.log
        if request.do == "run":
            async with self._commands:
                command, extra = shlex.join(["./run", *request.args]), Mounts({}, env=request.env)
                ran, stderr = await self._release.run(command, request.stdin, request.timeout_s, extra)
            return {"exit_code": ran.exit_code, "timed_out": ran.timed_out, "stdout": ran.output, "stderr": stderr}
        async with self._changing:
            await self._release.stop()
            if request.do == "reset":
                await self._data.empty()
            elif request.do == "start":
                await self._release.start(request.env)
            return self._release.url


@asynccontextmanager
async def controlled(release: Installation, data: Data, socket: Path) -> AsyncIterator[None]:
    """Serves the socket while the block runs.

    Afterwards nothing that the tests started is running, and a fault met on their behalf is raised.
    """
    control = _Control(release, data)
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
