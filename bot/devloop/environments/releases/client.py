"""Makes requests and drives a browser on a job's private loopback, from a sandbox that no release can reach into."""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pydantic import Field, JsonValue

from devloop.environments.toolchains import Toolchains
from devloop.records.base import Record
from devloop.records.errors import EnvironmentFault
from devloop.records.text import trimmed
from devloop.sandbox.isolation import WORK, Isolation, Mounts
from devloop.sandbox.process import Process, running
from devloop.sandbox.scratch import scratch_folder

_PROGRAM = Path(__file__).with_name("inside")
_LIBRARIES = ("playwright", "greenlet")
_MAX_REPLY = 64 * 2**20


class Reply(Record):
    """Holds what a request or an action in the browser led to."""

    status: int | None = None
    text: str = ""  # a body, or the words that a page shows
    error: str | None = None
    cookies: dict[str, str] = Field(default_factory=dict)  # all that the next step should send
    page: str = ""  # the path of the open page
    png: bytes | None = None


@dataclass(frozen=True)
class Client:
    """Talks with the program in `inside/`, one line of JSON each way."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    process: Process

    async def ask(self, action: str, **arguments: JsonValue) -> Reply:
        """Has the program carry out one of its actions. Raises EnvironmentFault, but never for what a release does."""
        self.writer.write(json.dumps([action, arguments]).encode() + b"\n")
        try:
            line = await self.reader.readuntil()
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            await self.process.end()
            said = trimmed(str(self.process.stderr).strip(), 2000)
            raise EnvironmentFault(f"The program that plays the cases ended:\n{said}") from error
        return Reply.model_validate_json(line)


@asynccontextmanager
async def client_on(isolation: Isolation, toolchains: Toolchains) -> AsyncIterator[Client]:
    """Starts the program on the loopback of a joined isolation, with DevLoop's own Python and Playwright."""
    shown = {"/program/inside": _PROGRAM} | {f"/libraries/{path.name}": path for path in _libraries()}
    importable = dict.fromkeys(str(Path(isolation.locate(*each)).parent) for each in shown.items())
    ours, theirs = socket.socketpair()
    async with scratch_folder() as scratch:
        env = {"PYTHONPATH": os.pathsep.join(importable), "HOME": isolation.locate(WORK, scratch)}
        mounts = Mounts({WORK: scratch}, shown, [toolchains.mounts], env, for_agent=True)  # a browser needs the memory
        launch = isolation.launch(mounts, [str(toolchains.own_python()), "-S", "-m", "inside.main"], scratch)
        with ours, theirs:
            async with running(launch, streams=(theirs, theirs)) as process:
                theirs.close()
                reader, writer = await asyncio.open_connection(sock=ours, limit=_MAX_REPLY)
                try:
                    await process.begin(reader, writer)
                    yield Client(reader, writer, process)
                finally:
                    writer.transport.abort()


def _libraries() -> list[Path]:
    return [Path(spec.origin).parent for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin]
