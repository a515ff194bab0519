"""The jobs that run a unit's tests, and what is read from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from devloop.api import Bench, Job, JobResult, Outcome, Program, Report, RunJob, Service, Tree, trimmed, under
from devloop_plugins.stacks.python import suite
from devloop_plugins.stacks.python.design import has_mount, is_served
from devloop_plugins.stacks.python.release import LAUNCH, runtime_files, sources

_SECONDS_PER_TEST = 15
_MAX_OUTPUT = 20_000


@dataclass(frozen=True)
class _Part:
    """Tests that run in one job."""

    tests: Sequence[str]
    beside_code: bool  # whether their sandbox holds the unit's code


async def report(bench: Bench, run_job: RunJob, limit_s: int) -> Report:
    reports = [_read(await run_job(_job(bench, part, "report", limit_s)), part.tests) for part in _parts(bench)]
    return Report(
        outcomes=[outcome for each in reports for outcome in each.outcomes],
        finished=bool(reports) and all(each.finished for each in reports),
        output="\n".join(each.output for each in reports) or "There are no tests.",
    )


async def survivors(bench: Bench, run_job: RunJob, limit_s: int) -> list[str]:
    proven: set[str] = set()
    for part in _parts(bench):
        result = await run_job(_job(bench, part, "prove", limit_s))
        proven.update(result.files.get("proven", b"").decode(errors="replace").splitlines())
    return [test for test in suite.list_tests(bench.tests) if test not in proven]


def _parts(bench: Bench) -> list[_Part]:
    tests = suite.list_tests(bench.tests)
    files = _files_beside_code(bench)
    parts = [_Part([test for test in tests if (suite.file_of(test) in files) == side], side) for side in (False, True)]
    return [part for part in parts if part.tests]


def _files_beside_code(bench: Bench) -> set[str]:
    """Code that shares a process with its tests could tamper with them, so only tests that must import it get it."""
    unit = bench.unit
    if unit.runtime.kind == "library" and not has_mount(unit):
        return set(bench.tests)
    importers = suite.importers(bench.tests, unit.module) if unit.exports.api else set()
    return importers if all(map(suite.is_test_file, importers)) else set(bench.tests)


def _job(bench: Bench, part: _Part, mode: str, limit_s: int) -> Job:
    unit = bench.unit
    others = {**runtime_files(bench.design, {}), **_code(bench, [each for each in bench.code if each != unit.id])}
    everything = {**others, **_code(bench, [unit.id])}
    test_files = sorted({suite.file_of(test) for test in part.tests})
    driver = Program(
        argv=["python", "-m", "runtime.checks.main", mode, unit.id, str(limit_s), *test_files],
        files={
            **(everything if part.beside_code else others),
            **sources("runtime/checks"),
            **under(f"units/{unit.id}/tests", bench.tests),
        },
    )
    program = Program(argv=LAUNCH, env={"LAUNCH_UNIT": unit.id}, files=everything)
    health = unit.runtime.health or "/health"  # a 404 is an answer too
    return Job(
        packages=list(bench.packages.values()),
        services=[Service(**dict(program), name=unit.id, health=health)] if is_served(unit) else [],
        command=program if unit.runtime.kind == "command" else None,
        driver=driver,
        timeout_s=(120 + limit_s + _SECONDS_PER_TEST * len(part.tests)) * (3 if mode == "prove" else 1),
    )


def _code(bench: Bench, units: Sequence[str]) -> Tree:
    return {f"units/{unit}/code/{path}": data for unit in units for path, data in bench.code.get(unit, {}).items()}


def _read(result: JobResult, tests: Sequence[str]) -> Report:
    try:
        outcomes = list(_outcomes(result.files.get("outcomes", b""), tests))
    except ValidationError:
        outcomes = []
    complete = set(tests) <= {outcome.test for outcome in outcomes}
    finished = complete and "finished" in result.files and not result.driver.timed_out
    lines = [result.driver.output, *(f"{name} printed:\n{log}" for name, log in result.service_logs.items() if log)]
    if not finished:
        ending = "ran out of time" if result.driver.timed_out else f"exited with status {result.driver.exit_code}"
        lines.append(f"The test run {ending} before every test had reported.")
    return Report(outcomes=outcomes, finished=finished, output=trimmed("\n".join(lines), _MAX_OUTPUT))


def _outcomes(lines: bytes, tests: Sequence[str]) -> Iterator[Outcome]:
    """A file that could not be imported is reported once, and that holds for each of its tests."""
    for outcome in map(Outcome.model_validate_json, lines.splitlines()):
        in_file = [outcome.but(test=test) for test in tests if suite.file_of(test) == outcome.test]
        yield from in_file or [outcome]
