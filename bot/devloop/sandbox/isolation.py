"""Defines what a process is shown, and the isolation that keeps the rest from it."""

import os
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol

from devloop.api import Toolchain
from devloop.sandbox.process import Launch, announce

WORK = "/work"


@dataclass(frozen=True)
class Overlay:
    """Names folders that show through a writable one, and are never changed."""

    lower: Sequence[Path]  # from the bottom up
    work: Path  # for the kernel's own files; on the writable folder's file system
    is_read_only: bool = False  # the writable folder is shown as one more layer


@dataclass(frozen=True)
class Mounts:
    """Lists this machine's folders, by the paths at which a sandbox has them."""

    writable: Mapping[str, Path]
    readable: Mapping[str, Path] = field(default_factory=dict)
    toolchains: Sequence[Toolchain] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = WORK
    for_agent: bool = False  # an agent's own program gets more memory, and can be asked to end by SIGTERM
    overlays: Mapping[str, Overlay] = field(default_factory=dict)  # under some of the writable folders
    uid: int | None = None  # the user that it appears to be, for a server that refuses root
    max_file_size: int | None = None  # in place of the usual limit

    def environment(self, scratch: str) -> dict[str, str]:
        env = {"HOME": scratch, "TMPDIR": scratch, "LANG": "C.UTF-8", "TZ": "UTC", "USER": "sandbox"}
        for toolchain in self.toolchains:
            env |= toolchain.env
        paths = [toolchain.env["PATH"] for toolchain in self.toolchains if "PATH" in toolchain.env]
        return {**env, "PATH": os.pathsep.join([*paths, "/usr/bin", "/bin"]), **self.env}


class Isolation(Protocol):
    def locate(self, inside: str, outside: Path) -> str:
        """Returns the path by which a process reaches a folder of its mounts."""

    def launch(self, mounts: Mounts, argv: Sequence[str], scratch: Path) -> Launch:
        """Returns how to start a command with these mounts.

        `scratch` is a folder that stands in for a private /tmp where there can be none.
        """

    def joined(self) -> AbstractAsyncContextManager["Isolation"]:
        """Gives an isolation whose processes share one loopback."""

    async def listen(self) -> socket.socket:
        """Opens a socket on the loopback of a joined isolation."""

    def port(self, serial: int) -> int:
        """Picks a port for a service. Each start gets a new one, since the last may be in TIME_WAIT."""


class NoIsolation:
    """Gives only an empty environment and a process group, for `sandbox = "none"`."""

    def locate(self, inside: str, outside: Path) -> str:
        return str(outside)

    def launch(self, mounts: Mounts, argv: Sequence[str], scratch: Path) -> Launch:
        if mounts.overlays:
            raise ValueError("An overlay can be mounted only in a sandbox.")
        # Bubblewrap ends with a DevLoop that is killed. Here a watcher does that, which is no child of the program.
        watcher = f"( (trap '' TERM INT; read -r _; kill -s KILL 0) </dev/fd/{_lifeline()} & ) >/dev/null 2>&1"
        cwd = {**mounts.readable, **mounts.writable}[mounts.cwd]
        return Launch([*announce(watcher), *argv], mounts.environment(str(scratch)), cwd, [_lifeline()])

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[Isolation]:
        yield self

    async def listen(self) -> socket.socket:
        return socket.create_server(("127.0.0.1", 0))

    def port(self, serial: int) -> int:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return int(listener.getsockname()[1])


@cache
def _lifeline() -> int:
    """Returns the reading end of a pipe that nobody writes to, and which closes only when DevLoop ends."""
    return os.pipe()[0]
