"""An agent's shell: each command is a fresh sandbox around the same draft."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devloop.records.jobs import CommandResult, Packages
from devloop.sandbox import process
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
