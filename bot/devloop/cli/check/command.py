"""Runs `devloop check`. It reads the repository, writes only in the cache, and leaves the data folder alone."""

import json
import os
from functools import partial
from pathlib import Path

import typer

from devloop.cli.check.text import Checked, as_json, as_text
from devloop.cli.into.folder import has_uncommitted_edits
from devloop.cli.output.terminal import printable
from devloop.cli.process import BLOCKED, INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings
from devloop.engine.plugins import load_plugins
from devloop.environments.environments import Environments
from devloop.git import GitError
from devloop.product.fetching import Base
from devloop.product.objects import ObjectStore
from devloop.product.sources import Source
from devloop.proof.baseline import NoBaseline
from devloop.proof.prover import Prover
from devloop.records.base import digest
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.sandbox.folder_cache import FolderCache
from devloop.sandbox.sandbox import Sandbox, job_slots
from devloop_plugins import recipes


def run_check(folder: Path, base: str | None, timeout_s: int | None, *, in_json: bool) -> int:
    """Prints what is found, and returns the exit code."""
    settings, checked = load_settings(), Checked()
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name the top folder of a git repository.")
    if not run_until_signal(_check(checked, folder.resolve(), base, settings, timeout_s)):
        return INTERRUPTED
    typer.echo(json.dumps(as_json(checked), indent=2) if in_json else printable(as_text(checked)))
    return BLOCKED if checked.error or (checked.verdict and not checked.verdict.green) else 0


async def _check(checked: Checked, folder: Path, ref: str | None, settings: Settings, timeout_s: int | None) -> None:
    async def leave_empty(_: Path) -> None:
        pass

    name = digest(os.fsencode(folder)).removeprefix("sha256:")
    async with FolderCache(settings.cache_dir / "repositories").using(f"{name}.git", leave_empty) as path:
        await _check_in(ObjectStore(path), checked, folder, ref, settings, timeout_s)


async def _check_in(
    store: ObjectStore, checked: Checked, folder: Path, ref: str | None, settings: Settings, timeout_s: int | None
) -> None:
    head = await _fetch(store, folder, "HEAD")
    target = head if ref is None else await _fetch(store, folder, ref)
    base = head.commit if ref is None else await _fork_point(store, target.commit, head.commit, ref)
    checked.head, checked.notes = head.commit, head.warnings
    if await has_uncommitted_edits(folder):
        checked.notes.append("Uncommitted edits were not judged. Commit them to have them checked.")
    if ref is not None and base == head.commit:
        checked.notes.append(f"HEAD has no commit that {ref} lacks, so there is no change to judge.")
    elif base != target.commit:
        checked.notes.append(f"{ref} has commits that HEAD lacks, so the baseline is of the commit where they parted.")

    environments = await _environments(settings)
    prover = Prover(store, partial(environments.run, store), settings.cache_dir, timeout_s=timeout_s)
    try:
        candidates = await environments.candidates(store, target.commit)
        # Rules name files, which the base must have.
        if base != target.commit and not any(each.source == "written" for each in candidates):
            candidates = await environments.candidates(store, base)
    except (UsageError, EnvironmentFault) as error:
        checked.error = f"There is no baseline. {error}"
        return
    _progress("Getting the baseline. The first time, this installs and runs all the tests.")
    try:
        checked.baseline = await prover.baseline(base, candidates)
    except NoBaseline as error:
        checked.error = str(error)
        return
    if ref is not None:
        _progress("Testing the change.")
        checked.verdict = await prover.verdict(checked.baseline, head.commit)


async def _environments(settings: Settings) -> Environments:
    """Puts together only what a check needs, since `wiring` imports the models' libraries, which doubles its time."""
    isolated, rules = settings.sandbox != "none", list(load_plugins([recipes]).recipe_rules.values())
    await Sandbox(isolated=isolated).check()
    policy, slots = settings.install_policy, job_slots(settings.max_jobs)
    return Environments(settings.cache_dir, rules, isolated=isolated, policy=policy, slots=slots)


async def _fetch(store: ObjectStore, folder: Path, revision: str) -> Base:
    try:
        fetched = await store.fetch(Source.in_folder(folder), revision)
    except GitError as error:
        raise UsageError(f"Git can't read {folder}: {error}") from None
    if fetched is None:
        raise UsageError(f"{folder} has no commit yet. Commit its files first.")
    return fetched


async def _fork_point(store: ObjectStore, target: str, head: str, ref: str) -> str:
    """Returns the commit that `REF..HEAD` starts from, so that what REF has gained since is not missed in HEAD."""
    if fork := await store.fork_point(target, head):
        return fork
    raise UsageError(f"{ref} and HEAD share no history. In a shallow clone, run `git fetch --unshallow`.")


def _progress(words: str) -> None:
    if os.isatty(2):
        typer.echo(words, err=True)
