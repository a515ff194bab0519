"""Runs a recipe on a commit for a report, and keeps reports on disk."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path, PurePosixPath
from typing import TypeVar

from devloop.concurrency import finish_in_thread
from devloop.product.objects import ObjectStore
from devloop.proof.narrowing import MAX_OPTION, keyword_option
from devloop.proof.report import read_report
from devloop.records.base import Record, digest
from devloop.records.proof.checks import CheckJob, CheckResult
from devloop.records.proof.reports import Baseline, Report
from devloop.sandbox.holds import alone
from devloop.store import files

RunJob = Callable[[CheckJob], Awaitable[CheckResult]]
R = TypeVar("R", bound=Record)

_MAX_KEPT = 300


async def report_on(job: CheckJob, store: ObjectStore, run: RunJob, *, seed: int = 0, options: str = "") -> Report:
    """Runs a job, with these options if its runner is pytest, and reads it. Raises InstallFailed.

    The hash seed is fixed, so that code which depends on the order of a set can't get lucky by being run again.
    """
    # pytest dumps the stack of a test that takes this long, which names it if the run has to be stopped.
    # Stopping at a failure, which the repository's settings may ask for, would hide the tests after it.
    options = f"-o faulthandler_timeout={job.timeout_s / 2:g} --maxfail=0 {options}".strip()
    result = await run(job.but(env={"PYTHONHASHSEED": str(seed), "PYTEST_ADDOPTS": options}))
    paths = (await store.files(job.commit)).paths
    return await asyncio.to_thread(read_report, result, job.recipe, paths)


def pytest_options(baseline: Baseline, only: Sequence[str], names: Sequence[str]) -> str:
    """Returns the options that keep pytest to some files and functions. What is too long to pass is left out."""
    options = (_ignores(baseline, only), keyword_option(names))
    return " ".join(each for each in options if 0 < len(each.encode()) < MAX_OPTION)


def _ignores(baseline: Baseline, only: Sequence[str]) -> str:
    """Returns the options that keep pytest to some files, for a recipe whose command does not use `$TEST_FILES`."""
    if not only or len(baseline.recipe.environments) > 1 or "TEST_FILES" in baseline.recipe.environments[0].test:
        return ""
    [environment] = baseline.recipe.environments
    wanted = {place for path in only for place in (PurePosixPath(path), *PurePosixPath(path).parents)}
    others = {outcome.file for outcome in baseline.report.tests.values()}
    unwanted = set()
    for path in (PurePosixPath(path) for path in others if path and path.endswith(".py")):
        unwanted.update([place for place in (path, *path.parents) if place not in wanted][-1:])
    relative = filter(None, (environment.relative(str(place)) for place in sorted(unwanted)))
    return shlex.join(f"--ignore={path}" for path in relative)


class ReportCache:
    """Keeps one repository's reports, to save runs. Any process may use it, and any of it may be deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, kind: str, *key: str) -> Path:
        """Returns the file for a key."""
        return self.folder / f"{kind}-{digest(*key).removeprefix('sha256:')}.json"

    def alone(self, path: Path) -> AbstractAsyncContextManager[int]:
        """Holds up others who want the same file, so that it is made once. Files share a few hundred locks."""
        return alone(self.folder / f"run-{path.stem[-2:]}.lock")

    async def read(self, path: Path, record: type[R]) -> R | None:
        """Returns what was written, or None if nothing was or it can't be read."""

        def load() -> R | None:
            with suppress(FileNotFoundError, ValueError):
                found = record.model_validate_json(path.read_bytes())
                path.touch()
                return found
            return None

        return await asyncio.to_thread(load)

    async def write(self, path: Path, record: Record) -> None:
        """Keeps a record, and drops those that have gone unused for longest."""

        def save() -> None:
            # Verbatim, since a test's id must still match. No secret is ever in reach of a test.
            files.replace(path, record.model_dump_json(exclude_defaults=True).encode(), verbatim=True)
            with suppress(FileNotFoundError):  # another process is dropping them
                _drop_oldest(self.folder.glob("*.json"))

        await finish_in_thread(save)


def _drop_oldest(paths: Iterable[Path]) -> None:
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime)[_MAX_KEPT:]:
        path.unlink()
