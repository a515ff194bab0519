"""An agent's place of work: each command, or program, is a fresh sandbox around the same draft."""

import re
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.api import Child, Toolchain
from devloop.records.jobs import CommandResult, Packages
from devloop.sandbox import process
from devloop.sandbox.child import conversing
from devloop.sandbox.packages import Installed, PackageCache, equipped
from devloop.sandbox.scratch import reopen, scratch_folder
from devloop.sandbox.walls import WORK, NoWalls, View, Walls

_START = "/start"
_HOST = "/host"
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
            (start := scratch / "start").mkdir(mode=0o555)
            with await walls.listen() as listener:
                view = self._view(scratch, installed)
                shown = {**view.writable, **view.readable}
                view = replace(view, readable={**view.readable, _START: start}, cwd=_START, for_agent=True)
                view = replace(view, env={**view.env, **env(listener.getsockname()[1])})
                view, argv = _with_program(view, walls, argv, folders)
                async with conversing(walls.launch(view, argv, scratch)) as (stdin, stdout, program):
                    paths = {inside: walls.locate(inside, outside) for inside, outside in shown.items()}
                    cwd = walls.locate(_START, start)
                    yield Child(stdin, stdout, lambda: str(program.stderr), listener, cwd, paths)

    def _view(self, scratch: Path, installed: Sequence[Installed]) -> View:
        readable = {**self.code, **({"/tests": self.tests} if self.tests else {})}
        env = {"DATA_DIR": self.walls.locate("/tmp", scratch), "HOST": "127.0.0.1", "PORT": str(self.walls.port(0))}
        importable = [self.walls.locate(*mount) for mount in {WORK: self.work, **self.code}.items()]
        view = View({WORK: self.work}, readable, env=env)
        return equipped(view, self.walls, installed, importable)


def _with_program(view: View, walls: Walls, argv: Sequence[str], folders: Sequence[Path]) -> tuple[View, list[str]]:
    """Its folders keep their paths, unless this machine has them in a /work of its own, which the draft would cover."""
    covered = [folder for folder in folders if folder.is_relative_to(WORK)]
    moved = [
        walls.locate(_HOST + word, Path(word)) if any(map(Path(word).is_relative_to, covered)) else word
        for word in argv
    ]
    own = Toolchain([folder for folder in folders if folder not in covered], env={})
    readable = {**view.readable, **{f"{_HOST}{folder}": folder for folder in covered}}
    return replace(view, readable=readable, toolchains=[own, *view.toolchains]), moved


def _without_mounts(command: str, view: View, scratch: Path) -> str:
    """Agents are told of /work, /deps and /tests. Where nothing is mounted, point those words at links."""
    for inside, outside in {**view.writable, **view.readable}.items():
        link = scratch / inside.lstrip("/")
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(outside)
    return _MOUNT_POINT.sub(lambda match: f"{scratch}{match[0]}", command)
