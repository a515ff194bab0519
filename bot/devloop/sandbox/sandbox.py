"""Offers the two ways into the sandbox: a workspace and a job."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from devloop.api import Stack, Workspace
from devloop.concurrency import FairShare
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import Job, JobResult, Packages
from devloop.sandbox import process
from devloop.sandbox.bubblewrap import Bubblewrap, advice
from devloop.sandbox.isolation import WORK, Isolation, Mounts, NoIsolation
from devloop.sandbox.job import run_job
from devloop.sandbox.packages import PackageCache
from devloop.sandbox.scratch import drop_abandoned, scratch_folder
from devloop.sandbox.workspace import LocalWorkspace

PACKAGES_KEPT = timedelta(days=30)  # after their last use
SCRATCH_KEPT = timedelta(hours=1)
_MAX_REMOTE_JOBS = 32


def job_slots(max_jobs: int | None = None, *, remote: bool = False) -> FairShare:
    """Returns the limit on jobs at once, which every kind of job must share."""
    return FairShare(max_jobs or (_MAX_REMOTE_JOBS if remote else max(2, os.cpu_count() or 1)))


class Remote(Protocol):
    """Stands for other machines, which run the jobs. Workspaces stay on this one."""

    async def check(self) -> None: ...

    async def run_job(self, job: Job) -> JobResult: ...


class Sandbox:
    def __init__(
        self,
        stacks: Mapping[str, Stack],
        cache_dir: Path,
        *,
        isolated: bool = True,
        slots: FairShare | None = None,
        remote: Remote | None = None,
    ) -> None:
        self._remote = remote
        self._isolation: Isolation = Bubblewrap() if isolated else NoIsolation()
        self._cache = PackageCache(stacks, cache_dir.resolve() / "packages")
        self._slots = slots or job_slots()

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

    async def install(self, packages: Sequence[Packages]) -> None:
        """Installs packages ahead of a workspace's command, which would else wait for them. Raises EnvironmentFault."""
        async with self._cache.using(packages):
            pass

    def workspace(
        self, work: Path, *, code: Mapping[str, Path], tests: Path | None, packages: Sequence[Packages]
    ) -> Workspace:
        deps = {f"/deps/{unit}": folder.resolve() for unit, folder in code.items()}
        return LocalWorkspace(self._isolation, self._cache, work.resolve(), deps, tests and tests.resolve(), packages)

    @asynccontextmanager
    async def bare_workspace(self) -> AsyncIterator[Workspace]:
        """Opens a workspace with no draft and no packages. Nothing of it is kept."""
        async with scratch_folder() as scratch:
            yield self.workspace(scratch, code={}, tests=None, packages=[])

    async def run_job(self, job: Job) -> JobResult:
        """Runs a job.

        Raises EnvironmentFault if the sandbox or the package index fails; never for what the job's programs do.
        """
        if self._remote:
            async with self._slots:
                return await self._remote.run_job(job)
        async with self._cache.using(job.packages) as installed, self._slots:
            return await run_job(job, self._isolation, installed)

    async def clean_up(self, now: datetime) -> None:
        """Removes old packages and scratch folders, but nothing that any process is using."""
        await drop_abandoned((now - SCRATCH_KEPT).timestamp())
        await asyncio.to_thread(self._cache.drop_unused, (now - PACKAGES_KEPT).timestamp())
