"""Runs a recipe's builds, tests and checks on one tree, with no network."""

import asyncio
import os
import re
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from devloop.environments.services import serving
from devloop.environments.shell import RecipeShell
from devloop.environments.toolchains import how_to_install, missing_program
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckJob, CheckResult, RootResult
from devloop.records.proof.recipe import Environment
from devloop.sandbox.isolation import Mounts
from devloop.sandbox.scratch import scratch_folder

MAX_REPORT_BYTES = 64 * 2**20

_OUT = "/out"
_REPORT = "junit.xml"
_MAX_LIST = 100_000
_PLAIN_WORD = re.compile(r"[^\s*?\[\\@-][^\s*?\[\\]*")


async def run_checks(shell: RecipeShell, job: CheckJob) -> CheckResult:
    """Runs the roots in order. One that has none of `job.only` is only built, since the next may need it."""
    results = []
    for environment in job.recipe.environments:
        files = job.recipe.test_files(environment, job.only)
        if files or not job.only:
            results.append(await _run_root(shell, job, environment, files))
        elif environment.build:
            async with serving(environment.services, shell.isolation) as services:
                await _run(shell, job, environment, environment.build, Mounts({}, env=services))
    return CheckResult(roots=results)


def word_list(files: Sequence[str]) -> str:
    """Returns `$TEST_FILES`. It is empty, and so all tests run, if a shell or a runner would misread a name."""
    words = " ".join(files)
    return words if all(map(_PLAIN_WORD.fullmatch, files)) and len(os.fsencode(words)) < _MAX_LIST else ""


async def _run_root(shell: RecipeShell, job: CheckJob, environment: Environment, files: Sequence[str]) -> RootResult:
    checks = environment.checks if job.with_checks else []
    async with serving(environment.services, shell.isolation) as services, scratch_folder() as out:
        plain = Mounts({}, env=services)
        began = time.monotonic()
        build = await _run(shell, job, environment, environment.build, plain) if environment.build else None
        if build and build.exit_code:
            return RootResult(root=environment.label, build=build, test=build, checks=dict.fromkeys(checks, build))
        variables = {"JUNIT_XML": f"{shell.isolation.locate(_OUT, out)}/{_REPORT}", "TEST_FILES": word_list(files)}
        variables |= job.env
        test = await _run(shell, job, environment, environment.test, Mounts({_OUT: out}, env={**services, **variables}))
        seconds = time.monotonic() - began
        junit = await asyncio.to_thread(_read_report, out / _REPORT)
        if junit and len(junit) > MAX_REPORT_BYTES:
            junit, test = None, _noted(test, f"The report is past the limit of {MAX_REPORT_BYTES // 2**20} MiB.")
        checked = {command: await _run(shell, job, environment, command, plain) for command in checks}
        return RootResult(root=environment.label, build=build, test=test, junit=junit, checks=checked, seconds=seconds)


async def _run(
    shell: RecipeShell, job: CheckJob, environment: Environment, command: str, extra: Mounts
) -> CommandResult:
    result = await shell.run(environment, command, extra, job.timeout_s)
    if result.timed_out:
        return _noted(result, f"The command was stopped at its limit of {job.timeout_s:g} s.")
    if result.exit_code and (missing := missing_program(result.output, shell.toolchains)):
        return _noted(result, how_to_install(missing))
    return result


def _noted(result: CommandResult, note: str) -> CommandResult:
    return result.but(output=f"{result.output}\n{note}\n")


def _read_report(path: Path) -> bytes | None:
    """Reads a plain file only, since the tests may have left a link to one of this machine's."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file.read(MAX_REPORT_BYTES + 1)
    return None
