"""Gives an agent a workspace, where each command or program gets a fresh sandbox around the same draft."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.api import Child
from devloop.records.jobs import CommandResult
from devloop.sandbox import process
from devloop.sandbox.agent_mounts import START, for_an_agent, with_program
from devloop.sandbox.child import conversing
from devloop.sandbox.isolation import WORK, Isolation, Mounts, NoIsolation
from devloop.sandbox.scratch import reopen, scratch_folder

_MOUNT_POINT = re.compile(r"""(?<![^\s'"=:<>(;|&])/work(?![\w.-])""")


class MountedWorkspace:
    """Is a workspace on folders that are ready. To spawn a program, its isolation must be joined.

    The kernel allows an overlay one writer, so sandboxes take turns. A spawned program's turn lasts for as long as it
    does, and it may be waiting for a command, so commands then get the overlays read-only.
    """

    def __init__(self, isolation: Isolation, mounts: Callable[[], Mounts]) -> None:
        self.isolation = isolation
        self.mounts = mounts  # asked for each sandbox
        self._turn = asyncio.Lock()
        self._has_program = False

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        if problem := process.argument_problem([command]):
            return CommandResult(exit_code=126, output=problem)
        mounts, may_write = self.mounts(), not self._has_program
        async with self._turn if mounts.overlays and may_write else nullcontext(), scratch_folder() as scratch:
            if not may_write:
                overlays = {inside: replace(each, is_read_only=True) for inside, each in mounts.overlays.items()}
                mounts = replace(mounts, overlays=overlays)
            if isinstance(self.isolation, NoIsolation):
                command = _without_mounts(command, mounts, scratch)
            shell = shutil.which("bash", path="/usr/bin:/bin") or "/bin/sh"
            return await process.run(self.isolation.launch(mounts, [shell, "-c", command], scratch), stdin, timeout_s)

    @asynccontextmanager
    async def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AsyncIterator[Child]:
        async with self._programs_turn(), scratch_folder() as scratch:
            isolation, mounts = self.isolation, self.mounts()
            shown = {**mounts.writable, **mounts.readable}
            paths = {
                inside: isolation.locate(inside, real) for inside, real in shown.items() if _MOUNT_POINT.match(inside)
            }
            with await isolation.listen() as listener:
                mounts = for_an_agent(mounts, isolation, scratch, env(listener.getsockname()[1]))
                mounts, argv = with_program(mounts, isolation, argv, folders)
                async with conversing(isolation.launch(mounts, argv, scratch)) as (stdin, stdout, program):
                    cwd = isolation.locate(START, mounts.readable[START])
                    yield Child(stdin, stdout, lambda: str(program.stderr), listener, cwd, paths)

    async def wait_until_unused(self) -> None:
        """Waits for a program that is being ended, whose session may outlive a call that was cancelled."""
        async with self._turn:
            pass

    @asynccontextmanager
    async def _programs_turn(self) -> AsyncIterator[None]:
        async with self._turn:
            self._has_program = True
            try:
                yield
            finally:
                self._has_program = False


@dataclass(frozen=True)
class FolderWorkspace:
    """Is a workspace on one plain folder."""

    isolation: Isolation
    folder: Path

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        return await MountedWorkspace(self.isolation, self._mounts).run(command, stdin=stdin, timeout_s=timeout_s)

    @asynccontextmanager
    async def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AsyncIterator[Child]:
        async with (
            self.isolation.joined() as isolation,
            MountedWorkspace(isolation, self._mounts).spawn(argv, folders=folders, env=env) as child,
        ):
            yield child

    def _mounts(self) -> Mounts:
        reopen(self.folder)
        return Mounts({WORK: self.folder})


def _without_mounts(command: str, mounts: Mounts, scratch: Path) -> str:
    """Points /work at a link where nothing is mounted, since agents are told of that path."""
    (scratch / WORK.lstrip("/")).symlink_to(mounts.writable[WORK])
    return _MOUNT_POINT.sub(lambda match: f"{scratch}{match[0]}", command)
