"""Checks that the sandbox works, and offers workspaces that need no recipe."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from devloop.api import Workspace
from devloop.concurrency import FairShare
from devloop.records.errors import EnvironmentFault
from devloop.sandbox import process
from devloop.sandbox.bubblewrap import Bubblewrap, advice
from devloop.sandbox.isolation import WORK, Isolation, Mounts, NoIsolation
from devloop.sandbox.scratch import drop_abandoned, scratch_folder
from devloop.sandbox.workspace import FolderWorkspace

SCRATCH_KEPT = timedelta(hours=1)
_MAX_REMOTE_JOBS = 32


def job_slots(max_jobs: int | None = None, *, remote: bool = False) -> FairShare:
    """Returns the limit on jobs at once, which every kind of job must share."""
    return FairShare(max_jobs or (_MAX_REMOTE_JOBS if remote else max(2, os.cpu_count() or 1)))


class Remote(Protocol):
    """Stands for other machines, which run the jobs. Workspaces stay on this one."""

    async def check(self) -> None: ...


class Sandbox:
    def __init__(self, *, isolated: bool = True, remote: Remote | None = None) -> None:
        self._remote = remote
        self._isolation: Isolation = Bubblewrap() if isolated else NoIsolation()

    async def check(self) -> None:
        """Raises EnvironmentFault, with the fix, if generated code can't be run here."""
        async with scratch_folder() as scratch:
            try:
                async with self._isolation.joined() as isolation:
                    await process.run(isolation.launch(Mounts({WORK: scratch}), ["true"], scratch), b"", 60)
            except EnvironmentFault as fault:
                last_resort = 'To run generated code with no protection instead, set `sandbox = "none"`.'
                raise EnvironmentFault(f"{fault}\n{advice(str(fault))}\n{last_resort}") from fault
        if self._remote:
            await self._remote.check()

    def workspace(self, folder: Path) -> Workspace:
        """Returns a workspace on a folder, with the system's programs alone."""
        return FolderWorkspace(self._isolation, folder.resolve())

    @asynccontextmanager
    async def bare_workspace(self) -> AsyncIterator[Workspace]:
        """Opens a workspace of which nothing is kept."""
        async with scratch_folder() as scratch:
            yield self.workspace(scratch)

    async def clean_up(self, now: datetime) -> None:
        """Removes the scratch folders that killed processes have left."""
        await drop_abandoned((now - SCRATCH_KEPT).timestamp())
