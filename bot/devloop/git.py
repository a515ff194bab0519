"""Runs git for all of DevLoop: with a time limit, stoppable, and with nothing of the operator's configuration."""

import asyncio
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, ParamSpec, Self, TypeVar, cast

from devloop.concurrency import uninterrupted

P = ParamSpec("P")
T = TypeVar("T")

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "gc.auto=0",
    "maintenance.auto=false",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]
# With no HOME either, git finds none of the operator's settings, ignore rules, attributes or passwords.
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_COMMITTER_NAME": "DevLoop",
    "GIT_COMMITTER_EMAIL": "devloop@devloop.invalid",
}
_GRACE_S = 2
_LOOK_S = 0.05
_CHUNK = 2**16

# Not asyncio's own few threads, which some slow fetches would take from everything else.
_threads = ThreadPoolExecutor(max_workers=256, thread_name_prefix="git")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class GitError(Exception):
    """Reports that git failed. The message is what it printed as the reason."""

    def __init__(self, message: str, exit_code: int | None = None, output: bytes = b"") -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.output = output


class GitTimeout(GitError):
    """Reports that git was ended because it took too long."""


@dataclass(frozen=True)
class Git:
    """Runs git commands in one setting. All methods but `run` and `text` block, and belong in `stoppable`."""

    cwd: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout_s: float = 900
    locks: Collection[int] = ()  # descriptors that git inherits, so that they stay locked if it outlives DevLoop

    def with_env(self, env: Mapping[str, str]) -> Self:
        return replace(self, env={**self.env, **env})

    async def run(self, *args: str, stdin: bytes = b"") -> bytes:
        """Returns what a command prints. A cancellation ends the command. Raises GitError."""
        return await stoppable(self.call, *args, stdin=stdin)

    async def text(self, *args: str, stdin: bytes = b"") -> str:
        return await stoppable(self.line, *args, stdin=stdin)

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.call(*args, stdin=stdin)).removesuffix("\n")

    def call(self, *args: str, stdin: bytes | IO[bytes] = b"", max_bytes: int | None = None) -> bytes:
        """Returns what a command prints. It is ended once it has printed `max_bytes`. Raises GitError."""
        output = bytearray()
        try:
            for chunk in self.stream(*args, stdin=stdin):
                output += chunk
                if max_bytes is not None and len(output) >= max_bytes:
                    break
        except GitError as error:
            raise type(error)(str(error) or readable(output), error.exit_code, bytes(output)) from None
        return bytes(output[:max_bytes])

    def entries(self, *args: str) -> Iterator[str]:
        """Yields the entries that a command ends with NUL, without holding them all."""
        rest = b""
        for chunk in self.stream(*args):
            *whole, rest = (rest + chunk).split(b"\0")
            yield from map(os.fsdecode, whole)

    def stream(self, *args: str, stdin: bytes | IO[bytes] = b"") -> Iterator[bytes]:
        """Yields what a command prints, as it comes. Closing the iterator ends the command. Raises GitError."""
        deadline, errors = time.monotonic() + self.timeout_s, b""
        with _as_file(stdin) as file, self._started(args, file) as process, selectors.DefaultSelector() as pipes:
            for pipe in (process.stdout, process.stderr):
                pipes.register(cast(IO[bytes], pipe), selectors.EVENT_READ)
            while pipes.get_map():
                raise_if_stopped()
                if time.monotonic() > deadline:
                    raise GitTimeout(f"git took longer than {self.timeout_s:g} seconds")
                for key, _ in pipes.select(_LOOK_S):
                    if not (chunk := os.read(key.fd, _CHUNK)):
                        pipes.unregister(key.fileobj)
                    elif key.fileobj is process.stdout:
                        yield chunk
                    else:
                        errors = (errors + chunk)[-_CHUNK:]
            if exit_code := process.wait():
                raise GitError(readable(errors).strip(), exit_code)

    @contextmanager
    def batch(self, *args: str) -> Iterator["Batch"]:
        """Starts a local command that answers one request after another, such as `cat-file --batch`."""
        with self._started(args, subprocess.PIPE) as process:
            yield Batch(process)

    @contextmanager
    def _started(self, args: Sequence[str], stdin: IO[bytes] | int | None) -> Iterator["subprocess.Popen[bytes]"]:
        import git  # not earlier: it can't be imported where git is missing, and `devloop doctor` must run there

        env = {"PATH": os.environ.get("PATH", os.defpath), **_ENVIRONMENT, **self.env}
        # GitPython hands on our whole environment, with its keys, and with any GIT_DIR that would redirect the command.
        unset = [f"-u{name}" for name in os.environ if name not in env]
        place = ["-C", str(self.cwd)] if self.cwd else []  # GitPython would ignore a folder that is missing
        command = ["env", *unset, "git", *place, *_OPTIONS, *args]
        options = {"istream": stdin, "as_process": True, "env": env, "process_group": 0, "pass_fds": self.locks}
        running = git.Git().execute(command, **options)  # type: ignore[call-overload]
        try:
            yield running.proc
        finally:
            _end(running.proc)


class Batch:
    """Wraps a running git command that answers requests."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        pipes = (cast(IO[bytes], pipe) for pipe in (process.stdin, process.stdout, process.stderr))
        self._requests, self._answers, self._errors = pipes

    def ask(self, request: bytes) -> None:
        raise_if_stopped()
        with suppress(BrokenPipeError):  # reading the answer will say why
            self._requests.write(request)
            self._requests.flush()

    def read(self, size: int) -> bytes:
        if len(answer := self._answers.read(size)) < size:
            raise GitError(readable(self._errors.read()).strip())
        return answer

    def read_until(self, end: bytes) -> bytes:
        return b"".join(iter(partial(self.read, 1), end))


async def stoppable(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Does blocking work in a thread. A cancellation ends the git that it is running, and waits for the thread."""
    stop, context = threading.Event(), copy_context()
    context.run(_stop.set, stop)
    running = asyncio.wrap_future(_threads.submit(context.run, partial(work, *args, **kwargs)))
    try:
        await asyncio.wait([running])
    except asyncio.CancelledError:
        stop.set()
        await uninterrupted(asyncio.gather(running, return_exceptions=True))
        raise
    return running.result()


def readable(output: bytes | bytearray) -> str:
    """Turns git's output into text that can be stored and shown, and in which different names stay different."""
    return output.decode(errors="backslashreplace")


def raise_if_stopped() -> None:
    """Ends the work of `stoppable`, if it has been cancelled."""
    if (stop := _stop.get()) and stop.is_set():
        raise InterruptedError("The work was cancelled.")


@contextmanager
def _as_file(content: bytes | IO[bytes]) -> Iterator[IO[bytes] | None]:
    with ExitStack() as stack:
        if not isinstance(content, bytes):
            yield content
        elif content:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(content)
            file.seek(0)
            yield file
        else:
            yield None


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ends git with its helpers: gently at first, so that it removes its lock files."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process.returncode is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, how)
                process.wait(_GRACE_S)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with suppress(BrokenPipeError):
                pipe.close()
