"""An agent's place of work: each command, or program, is a fresh sandbox around the same draft."""

import re
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from devloop.api import Child
from devloop.records.jobs import CommandResult, Packages
from devloop.sandbox import process
from devloop.sandbox.agent_view import START, for_an_agent, with_program
from devloop.sandbox.child import conversing
from devloop.sandbox.packages import Installed, PackageCache, equipped
from devloop.sandbox.scratch import reopen, scratch_folder
from devloop.sandbox.walls import WORK, NoWalls, View, Walls

_MOUNT_POINT = re.compile(r"""(?<![^\s'"=:<>(;|&])/(?:work|deps|tests)(?![\w.-])""")


@dataclass(frozen=True)
class LocalWorkspace:
    walls: Walls
    cache: PackageCache
    work: Path
    code: Mapping[str, Path]  # by mount point
    tests: Path | None
    packages: Sequence[Packages]

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        if problem := process.argument_problem([command]):
            return CommandResult(exit_code=126, output=problem)
        async with scratch_folder() as scratch, self.cache.using(self.packages) as installed:
            reopen(self.work)
            view = self._view(scratch, installed)
            if isinstance(self.walls, NoWalls):
                command = _without_mounts(command, view, scratch)
            shell = shutil.which("bash", path="/usr/bin:/bin") or "/bin/sh"
            return await process.run(self.walls.launch(view, [shell, "-c", command], scratch), stdin, timeout_s)

    @asynccontextmanager
    async def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AsyncIterator[Child]:
        async with (
            scratch_folder() as scratch,
            self.cache.using(self.packages) as installed,
            self.walls.joined() as walls,
        ):
            reopen(self.work)
            view = self._view(scratch, installed)
            paths = {inside: walls.locate(inside, real) for inside, real in {**view.writable, **view.readable}.items()}
            with await walls.listen() as listener:
                view = for_an_agent(view, walls, scratch, env(listener.getsockname()[1]))
                view, argv = with_program(view, walls, argv, folders)
                async with conversing(walls.launch(view, argv, scratch)) as (stdin, stdout, program):
                    cwd = walls.locate(START, view.readable[START])
                    yield Child(stdin, stdout, lambda: str(program.stderr), listener, cwd, paths)

    def _view(self, scratch: Path, installed: Sequence[Installed]) -> View:
        readable = {**self.code, **({"/tests": self.tests} if self.tests else {})}
        env = {"DATA_DIR": self.walls.locate("/tmp", scratch), "HOST": "127.0.0.1", "PORT": str(self.walls.port(0))}
        importable = [self.walls.locate(*mount) for mount in {WORK: self.work, **self.code}.items()]
        view = View({WORK: self.work}, readable, env=env)
        return equipped(view, self.walls, installed, importable)


def _without_mounts(command: str, view: View, scratch: Path) -> str:
    """Agents are told of /work, /deps and /tests. Where nothing is mounted, point those words at links."""
    for inside, outside in {**view.writable, **view.readable}.items():
        link = scratch / inside.lstrip("/")
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(outside)
    return _MOUNT_POINT.sub(lambda match: f"{scratch}{match[0]}", command)
