"""Makes the jobs that run a unit's tests, and reads their results.

A stack's driver writes to `OUT_DIR`: `outcomes`, an Outcome a line, and `finished` once all tests have run; or, when
asked to prove them, `proven`, a test a line.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from devloop.api import Bench, Job, JobResult, Outcome, Program, Report, RunJob, Service, Tree, trimmed, under
from devloop_plugins.stacks.shared.runtime import runtime_files, sources
from devloop_plugins.stacks.shared.units import is_served, kind

_SECONDS_PER_TEST = 15
_MAX_OUTPUT = 20_000


@dataclass(frozen=True)
class _Part:
    """Groups tests that run in one job."""

    tests: Sequence[str]
    beside_code: bool  # whether their sandbox holds the unit's code


@dataclass(frozen=True)
class Verdicts:
    launch: Sequence[str]  # starts `LAUNCH_UNIT`
    driver: Sequence[str]  # is given `report` or `prove`, the unit, the limit and the files of tests
    limit_s: int  # for each test
    list_tests: Callable[[Tree], list[str]]  # each as `file::name`
    importers: Callable[[Tree, str], set[str]]  # the files that import a module
    is_test_file: Callable[[str], bool]

    async def report(self, bench: Bench, run_job: RunJob) -> Report:
        reports = [_read(await run_job(self._job(bench, part, "report")), part.tests) for part in self._parts(bench)]
        return Report(
            outcomes=[outcome for each in reports for outcome in each.outcomes],
            finished=bool(reports) and all(each.finished for each in reports),
            output="\n".join(each.output for each in reports) or "There are no tests.",
        )

    async def survivors(self, bench: Bench, run_job: RunJob) -> list[str]:
        proven: set[str] = set()
        for part in self._parts(bench):
            result = await run_job(self._job(bench, part, "prove"))
            proven.update(result.files.get("proven", b"").decode(errors="replace").splitlines())
        return [test for test in self.list_tests(bench.tests) if test not in proven]

    def _parts(self, bench: Bench) -> list[_Part]:
        tests, files = self.list_tests(bench.tests), self._files_beside_code(bench)
        parts = [_Part([test for test in tests if (_file_of(test) in files) == side], side) for side in (False, True)]
        return [part for part in parts if part.tests]

    def _files_beside_code(self, bench: Bench) -> set[str]:
        """Finds the test files that run beside the code.

        Code that shares a process with its tests could tamper with them, so only tests that must import it do.
        """
        unit = bench.unit
        if kind(unit) == "library":
            return set(bench.tests)
        importers = self.importers(bench.tests, unit.module) if unit.exports.api else set()
        return importers if all(map(self.is_test_file, importers)) else set(bench.tests)

    def _job(self, bench: Bench, part: _Part, mode: str) -> Job:
        unit = bench.unit
        others = {**runtime_files(bench.design, {}), **_code(bench, [each for each in bench.code if each != unit.id])}
        everything = {**others, **_code(bench, [unit.id])}
        driver = Program(
            argv=[*self.driver, mode, unit.id, str(self.limit_s), *sorted({_file_of(test) for test in part.tests})],
            files={
                **(everything if part.beside_code else others),
                **sources(unit.stack, "checks"),
                **under(f"units/{unit.id}/tests", bench.tests),
            },
        )
        program = Program(argv=list(self.launch), env={"LAUNCH_UNIT": unit.id}, files=everything)
        health = unit.runtime.health or "/health"  # a 404 is an answer too
        return Job(
            packages=list(bench.packages.values()),
            services=[Service(**dict(program), name=unit.id, health=health)] if is_served(unit) else [],
            command=program if kind(unit) == "command" else None,
            driver=driver,
            timeout_s=(120 + self.limit_s + _SECONDS_PER_TEST * len(part.tests)) * (3 if mode == "prove" else 1),
        )


def _file_of(test: str) -> str:
    return test.partition("::")[0]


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
    """Reads the driver's outcomes.

    A file that could not be imported is reported once, and that holds for each of its tests.
    """
    for outcome in map(Outcome.model_validate_json, lines.splitlines()):
        in_file = [outcome.but(test=test) for test in tests if _file_of(test) == outcome.test]
        yield from in_file or [outcome]
