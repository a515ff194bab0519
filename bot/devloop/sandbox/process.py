"""Runs a process group with bounded output, which ends when its leader does, or when its block is left."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import cast

from devloop.concurrency import uninterrupted
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import CommandResult

MAX_OUTPUT = 2**20
_MAX_ARGUMENTS = 120_000  # Linux takes 128 KiB in one argument
_DRAIN_S = 2

# Written before the program gets control. Without it, a failure is the sandbox's own, and no program can feign that.
_BEGAN = b"\0"
# The answer, without which the program never starts: a DevLoop that is being killed still holds its pipes for a while.
_GO_ON = b"\n"


def announce(first: str = ":") -> tuple[str, ...]:
    """Returns the words that go before a program, so that it asks to begin. `first` is a shell's command."""
    return "/bin/sh", "-c", first + r'; printf "\000"; read -r _ && exec "$@"', "sh"


ANNOUNCE = announce()


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]  # must pass through `announce`
    env: Mapping[str, str]
    cwd: Path
    descriptors: Sequence[int] = ()  # that it inherits


def argument_problem(words: Sequence[str]) -> str | None:
    """Says why these words could not be given to a process."""
    if any("\0" in word for word in words):
        return "A command can't hold a NUL character."
    if sum(len(word.encode()) for word in words) > _MAX_ARGUMENTS:
        return f"A command can't be longer than {_MAX_ARGUMENTS} bytes. Put the text in a file."
    return None


class Output:
    """Keeps the start and the end, which is where a log says what ran and how it ended."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - MAX_OUTPUT) > 0:
            del self._kept[MAX_OUTPUT // 2 : MAX_OUTPUT // 2 + excess]
            self._dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self._dropped} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[: MAX_OUTPUT // 2] + gap + self._kept[MAX_OUTPUT // 2 :]).decode(errors="replace")


class Process(asyncio.SubprocessProtocol):
    """Follows a process as a protocol: `asyncio.subprocess` waits for pipes that a detached server may never close."""

    transport: asyncio.SubprocessTransport

    def __init__(self) -> None:
        self.stdout, self.stderr = Output(), Output()
        self._began = False
        self._input: bytes | None = None
        self._exited, self._drained = asyncio.Event(), asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1 and not self._began and _BEGAN in data:
            self._began = True
            data = data.replace(_BEGAN, b"", 1)
            self._stdin.write(_GO_ON)
            if self._input is not None:
                self.send(self._input)
        (self.stdout if fd == 1 else self.stderr).add(data)

    def process_exited(self) -> None:
        self.signal_group(signal.SIGKILL)
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    @property
    def has_exited(self) -> bool:
        return self._exited.is_set()

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0))

    async def exits_within(self, seconds: float) -> bool:
        return await _within(seconds, self._exited)

    def send(self, data: bytes) -> None:
        """Writes all of standard input and closes it, once the program has begun."""
        if self._began:
            self._stdin.write(data)
            self._stdin.close()
        else:
            self._input = data

    async def begin(self, stdout: asyncio.StreamReader, stdin: asyncio.StreamWriter) -> None:
        """Lets a program begin that was given streams in the place of pipes. Raises EnvironmentFault."""
        if not await stdout.read(len(_BEGAN)):
            await self.end()
            raise EnvironmentFault(f"The sandbox did not start: {self.stderr}".strip())
        stdin.write(_GO_ON)

    async def result(self, timeout_s: float) -> CommandResult:
        """Waits for the process to end. Raises EnvironmentFault if the sandbox failed before the program began."""
        timed_out = not await self.exits_within(timeout_s)
        await self.end()
        if not (timed_out or self._began):
            raise EnvironmentFault(f"The sandbox did not start: {self.stdout}{self.stderr}".strip())
        code = cast(int, self.transport.get_returncode())
        return CommandResult(exit_code=code if code >= 0 else 128 - code, output=str(self.stdout), timed_out=timed_out)

    async def end(self) -> None:
        if not self.has_exited:
            self.signal_group(signal.SIGKILL)
        await self._exited.wait()
        await _within(_DRAIN_S, self._drained)
        self.transport.close()

    def signal_group(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.transport.get_pid(), number)


@asynccontextmanager
async def running(
    launch: Launch, *, split_stderr: bool = False, streams: tuple[socket.socket, socket.socket] | None = None
) -> AsyncIterator[Process]:
    """Runs a process while the block lasts. `streams` take the place of the pipes for its input and output."""
    # Shielded: cancelled half-way, asyncio would kill the leader alone, and bubblewrap's child would run on.
    starting = asyncio.ensure_future(_start(launch, split_stderr, streams))
    try:
        yield await asyncio.shield(starting)
    finally:
        await uninterrupted(_end(starting))


async def run(launch: Launch, stdin: bytes, timeout_s: float) -> CommandResult:
    async with running(launch) as process:
        process.send(stdin)
        return await process.result(timeout_s)


async def _start(launch: Launch, split_stderr: bool, streams: tuple[socket.socket, socket.socket] | None) -> Process:
    stdin, stdout = (end.fileno() for end in streams) if streams else (PIPE, PIPE)
    try:
        _, process = await asyncio.get_running_loop().subprocess_exec(
            Process,
            *launch.argv,
            env=launch.env,
            cwd=launch.cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=PIPE if split_stderr or streams else STDOUT,
            start_new_session=True,
            pass_fds=launch.descriptors,
        )
    except OSError as error:
        raise EnvironmentFault(f"The sandbox did not start: {error}") from error
    return process


async def _end(starting: asyncio.Future[Process]) -> None:
    await (await starting).end()


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
