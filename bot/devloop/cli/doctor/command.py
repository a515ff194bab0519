"""`devloop doctor` checks the set-up, and prints the fix for whatever is wrong."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import SecretStr

from devloop.cli.choices import choose_app
from devloop.cli.doctor.agents import check_agents
from devloop.cli.doctor.app import NEED_THE_KEY, check_app
from devloop.cli.doctor.findings import Finding, failed, ok, unchecked
from devloop.cli.doctor.machine import check_folder, check_git, check_sandbox, check_secret_files
from devloop.cli.doctor.model import check_model
from devloop.cli.doctor.recipes import check_indexes, check_overlays, check_toolchains
from devloop.cli.models import check_priced, choose_models
from devloop.cli.process import INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings
from devloop.cli.worker import remote_jobs
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.store.data_dir import DataDir

_UNWELL = 1
_SETTINGS_FIX = "Correct that in the environment, .env or devloop.toml."


def run_doctor(data_dir: Path | None) -> int:
    report = _Report()
    if not run_until_signal(_examine(data_dir, report)):
        return INTERRUPTED
    counts = report.verdicts
    print(
        f"\n{counts['ok']} ok, {counts['FAIL']} failed, {counts['skip']} not checked, {counts['warn']} with a warning."
    )
    return _UNWELL if counts["FAIL"] else 0


class _Report:
    def __init__(self) -> None:
        self.verdicts = Counter[str]()
        self.secrets: list[str] = []

    def add(self, *findings: Finding) -> None:
        for finding in findings:
            self.verdicts[finding.verdict] += 1
            print(re.sub(r"://[^/\s]*@", "://", finding.text(self.secrets)), flush=True)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        """Reports whatever goes wrong in one check, so that the next ones run."""
        try:
            yield
        except UsageError as mistake:
            self.add(failed(subject, str(mistake), _SETTINGS_FIX))
        except Exception as error:  # noqa: BLE001
            fix = "If this doesn't name something that you can put right, report it as a bug in DevLoop."
            self.add(failed(subject, f"{type(error).__name__}: {error}", fix))


async def _examine(data_dir: Path | None, report: _Report) -> None:
    settings = _read_settings(data_dir, report)
    await _examine_machine(settings, report)
    if settings is None:
        report.add(unchecked("folders, model and GitHub", "they need the settings"))
        return
    with report.checking("folders"):
        report.add(check_folder("data folder", settings.data_dir, "DEVLOOP_DATA_DIR"))
        report.add(check_folder("cache folder", settings.cache_dir, "DEVLOOP_CACHE_DIR"))
    checks: dict[str, Callable[[Settings], AsyncIterator[Finding]]] = {
        "model": _models,
        "agents": check_agents,
        "workers": _workers,
        "GitHub": _github,
    }
    for subject, check in checks.items():
        with report.checking(subject):
            async for finding in check(settings):
                report.add(finding)


def _read_settings(data_dir: Path | None, report: _Report) -> Settings | None:
    with report.checking("settings"):
        settings = load_settings(data_dir=data_dir)
        report.secrets = [value.get_secret_value().strip() for _, value in settings if isinstance(value, SecretStr)]
        sources = ["the environment", *(name for name in (".env", "devloop.toml") if Path(name).is_file())]
        report.add(ok("settings", f"read from {', '.join(sources)}"))
        return settings
    return None


async def _examine_machine(settings: Settings | None, report: _Report) -> None:
    with report.checking("secrets"):
        report.add(*check_secret_files(settings.github_private_key_path if settings else None))
    report.add(git := await asyncio.to_thread(check_git))
    sandboxed = False
    with report.checking("sandbox"):
        report.add(sandbox := await check_sandbox(isolated=not settings or settings.sandbox != "none"))
        sandboxed = sandbox.verdict == "ok"
    if sandboxed and settings:
        with report.checking("overlays"):
            report.add(await check_overlays(settings.cache_dir))
    with report.checking("indexes"):
        async for finding in check_indexes():
            report.add(finding)
    if git.verdict != "ok":
        report.add(unchecked("packages and toolchains", "they need git"))
        return
    with report.checking("packages"):
        async for finding in check_toolchains(sandboxed=sandboxed):
            report.add(finding)


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    distinct = {choice: role for role, choice in choose_models(settings).items()}
    check_priced(distinct, settings)
    print(f"      Sending one tiny request, which may be billed, to {' and '.join(map(str, distinct))}.", flush=True)
    for choice, role in distinct.items():
        yield await check_model(choice, role)


async def _workers(settings: Settings) -> AsyncIterator[Finding]:
    if remote := remote_jobs(settings):
        try:
            yield ok("workers", f"{await remote.find_worker()} answered")
        except EnvironmentFault as fault:
            yield failed("workers", str(fault), "Start Temporal, and `devloop worker` with the same Temporal settings.")


async def _github(settings: Settings) -> AsyncIterator[Finding]:
    try:
        app = choose_app(settings)
    except UsageError as mistake:
        yield failed("App key", str(mistake), f"{_SETTINGS_FIX} If there is no App yet, run `devloop setup`.")
        yield unchecked(NEED_THE_KEY, "they need the App's settings")
        return
    if app is None:
        yield unchecked("GitHub", "no App is set up in this folder; `devloop setup` registers one")
        return
    async for finding in check_app(app, serving=_is_served(settings.data_dir)):
        yield finding


def _is_served(data_dir: Path) -> bool:
    try:
        return DataDir(data_dir).has_owner()
    except OSError:  # the data folder's own check has said why
        return False
