"""Describes the sandbox in which an agent works."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from devloop.records.jobs import CommandResult


class Shell(Protocol):
    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        """Run a shell command in `/work`. No process outlives it."""


@dataclass(frozen=True)
class Child:
    """Stands for a program that is running in a workspace."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: Callable[[], str]  # what it has written so far
    listener: socket.socket  # bound on its private loopback: whoever accepts there is all that it can reach
    cwd: str  # empty and read-only, so that nothing in a draft passes for the program's configuration
    paths: Mapping[str, str]  # where it finds `/work`; elsewhere only with no sandbox


class Workspace(Shell, Protocol):
    """Is an agent's sandbox. `/work` is the only folder that is kept."""

    def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AbstractAsyncContextManager[Child]:
        """Start a program of this machine, which lies in the read-only `folders`. `env` is given the listener's port.

        Each bash that it starts begins in `/work`, with the stacks' variables; the program itself has none of them.
        Leaving the block closes its input. SIGTERM follows after 5 s and SIGKILL after 10, for all that it started.
        In a value of `env`, `${BASH_ENV}` stands for the script that sets those variables.
        While it lives, `run` may find the checkout of a change read-only.
        """
