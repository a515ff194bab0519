"""Checks for free disk space. Code that fails for lack of it looks like any other, so then no result counts."""

import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, TypeVar

from devloop.api import Child, Workspace
from devloop.records.errors import DiskFull, EnvironmentFault
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import InstallFailed

T = TypeVar("T")

LEAST_FREE = 64 * 2**20
_RESERVE = 2 * 2**20


def ensure_disk_space(root: Path) -> None:
    """Raises OSError if there is too little space for the project's files, or for those of jobs."""
    for folder in (root, gettempdir()):
        if (free := shutil.disk_usage(folder).free) < LEAST_FREE:
            raise DiskFull(
                f"The disk is full: {free >> 20} MiB are free in {folder}, and {LEAST_FREE >> 20} are needed."
            )


async def with_disk_space(root: Path, work: Awaitable[T]) -> T:
    """Awaits work in a sandbox, and raises OSError instead if a full disk may have caused its result."""
    try:
        result = await work
    except (EnvironmentFault, InstallFailed):
        ensure_disk_space(root)
        raise
    ensure_disk_space(root)
    return result


@dataclass(frozen=True)
class DiskCheckedWorkspace:
    root: Path
    workspace: Workspace

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        return await with_disk_space(self.root, self.workspace.run(command, stdin=stdin, timeout_s=timeout_s))

    def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AbstractAsyncContextManager[Child]:
        ensure_disk_space(self.root)
        return self.workspace.spawn(argv, folders=folders, env=env)


class Reserve:
    """Holds disk space in an unnamed file, so that a stop can be stored even if the disk fills all at once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._file: IO[bytes] | None = None

    def hold(self) -> None:
        if self._file is None:
            with suppress(OSError):  # the next step will say what is wrong
                self._file = TemporaryFile(dir=self._root, buffering=0)  # noqa: SIM115
                self._file.write(bytes(_RESERVE))

    def release(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()
