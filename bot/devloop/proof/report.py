"""Reads what a recipe's commands did into outcomes by test id."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from devloop.proof.failures import failure_kind, hung_test, without_runner
from devloop.proof.formats import Case, Cases, read_cases, unreported_failures
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, InstallFailed, RootResult
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Outcome, Report, RootReport
from devloop.records.text import one_line, trimmed

MAX_LOG = 4000
INSTALL_FAILED = "The install failed."
_MAX_LOGGED_FAILURES = 200
_KILLED = 124  # from here up, exit codes are those of a shell or a signal
_STOPPED = re.compile(r"^!+ .*(stopping after \d+ failures|Test failed, continuing).* !+\n(.+\n?){0,2}\Z", re.MULTILINE)


def read_report(result: CheckResult, recipe: Recipe, paths: Sequence[str]) -> Report:
    """Reads a run. `paths` are the files of the commit, among which each test's file is looked for."""
    environments = {environment.label: environment for environment in recipe.environments}
    tests: dict[str, Outcome] = {}
    checks: dict[str, CommandResult] = {}
    roots = []
    for run in result.roots:
        environment = environments[run.root]
        prefix = recipe.prefix(run.root)
        cases = read_cases(run.junit) if run.junit else None
        if cases is not None:
            cases.cases += list(unreported_failures(cases.cases, run.test.output))
            outcomes = _outcomes(cases.cases, _file_finder(environment.root, paths), recipe)
        else:
            outcomes = {} if _promises_report(environment, run) else {environment.test: _by_exit_code(run.test)}
        tests |= {prefix + test: outcome for test, outcome in outcomes.items()}
        checks |= {prefix + command: _shortened(check) for command, check in run.checks.items()}
        command = environment.build if _failed(run.build) else environment.test
        problem = _problem(run, cases, environment)
        roots.append(RootReport(root=run.root, command=command, problem=problem, log=_shortened(run.test).output))
    return Report(tests=tests, roots=roots, checks=checks, seconds=sum(run.seconds for run in result.roots))


def failed_install(error: InstallFailed, recipe: Recipe) -> Report:
    """Returns the report of a commit that could not be installed. It has the environment at fault, or else all."""
    failed = [each for each in recipe.environments if error.is_of(each)] or recipe.environments
    log = trimmed(str(error), MAX_LOG)
    return Report(
        roots=[RootReport(root=each.label, command=each.install, problem=INSTALL_FAILED, log=log) for each in failed]
    )


def _problem(run: RootResult, cases: Cases | None, environment: Environment) -> str | None:
    code = run.test.exit_code
    if _failed(run.build):
        return "The build ran out of time." if run.test.timed_out else f"The build exited with {code}."
    if run.test.timed_out:
        running = [case.id for case in cases.cases if case.failure == "error"][-1:] if cases else []
        hung = hung_test(run.test.output) or hung_test((run.junit or b"").decode(errors="replace")) or "".join(running)
        return f"The tests ran out of time in {one_line(hung, 200)}." if hung else "The tests ran out of time."
    if cases is None:
        wrote = "a report that is not whole JUnit, TAP or `go test -json`" if run.junit else "no report"
        return f"The tests exited with {code} and wrote {wrote}." if _promises_report(environment, run) else None
    if not cases.finished:
        return f"The tests exited with {code} before all of them had run."
    if _STOPPED.search(run.test.output[-2000:]):
        return "The tests were stopped at a failure, by an option such as -x, --maxfail or --stepwise."
    failures = sum(case.status == "failed" for case in cases.cases)
    if code and (not failures or failures < code >= _KILLED):  # Mocha exits with the number of failures
        return f"The tests exited with {code}, which their report does not explain."
    return None


def _promises_report(environment: Environment, run: RootResult) -> bool:
    return "JUNIT_XML" in environment.test or bool(run.junit)


def _failed(command: CommandResult | None) -> bool:
    return command is not None and (command.exit_code != 0 or command.timed_out)


def _shortened(command: CommandResult) -> CommandResult:
    return command.but(output=trimmed(command.output, MAX_LOG))


def _by_exit_code(test: CommandResult) -> Outcome:
    """Stands for all of a command's tests. Its failure may be a compiler's, so only an assertion is taken as real."""
    if not _failed(test):
        return Outcome(status="passed", scope="command", passes=1)
    log = trimmed(test.output, MAX_LOG)
    asserted = failure_kind("", log, lambda _: False) == "assertion"
    message = f"exited with {test.exit_code}"
    return Outcome(
        status="failed", scope="command", failure="assertion" if asserted else "missing_name", message=message, log=log
    )


def _outcomes(cases: Iterable[Case], find: Callable[[str], str | None], recipe: Recipe) -> dict[str, Outcome]:
    def is_code(place: str) -> bool:
        return (path := find(place)) is not None and not recipe.is_test(path)

    @cache
    def passed(file: str | None, passes: int, skips: int) -> Outcome:  # one object serves a file's passing tests
        return Outcome(status="passed", file=file, passes=passes, skips=skips)

    by_id = defaultdict[str, list[Case]](list)
    for case in cases:
        by_id[case.id].append(case)
    outcomes, failures = {}, 0
    for test, same in by_id.items():
        passes, skips = (sum(each.status == status for each in same) for status in ("passed", "skipped"))
        case = min(same, key=lambda each: ("failed", "passed", "skipped").index(each.status))
        file = next(filter(None, map(find, case.places)), None)
        if case.status == "passed":
            outcomes[test] = passed(file, passes, skips)
            continue
        failed, log = case.status == "failed", without_runner(case.log)
        failures += failed
        named_file = find(case.name) if "/" in case.name or case.name == file else None
        is_file = named_file is not None and case.name.endswith(named_file.rpartition("/")[2])
        is_file = is_file and case.name.count(" ") == (named_file or "").count(" ")  # and not words that end in a path
        outcomes[test] = Outcome(
            status=case.status,
            scope="file" if case.hides_tests or is_file else "test",
            file=file or (named_file if is_file else None),
            failure=(case.failure or failure_kind(case.message, log, is_code)) if failed else None,
            message=one_line(case.message, 300),
            log=trimmed(log, MAX_LOG) if failed and failures <= _MAX_LOGGED_FAILURES else "",
            passes=passes,
            failures=sum(max(each.subtests_failed, 1) for each in same if each.status == "failed"),
            skips=skips,
        )
    return outcomes


def _file_finder(root: str, paths: Sequence[str]) -> Callable[[str], str | None]:
    """Returns a function from a runner's word for a place, be it a path or Python's dotted name, to the file."""
    by_name = defaultdict[str, list[str]](list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)

    def find_path(place: str) -> str | None:
        named = by_name.get(place.rpartition("/")[2], [])
        if (exact := posixpath.normpath(f"{root}/{place}")) in named:
            return exact
        within = [path for path in named if place.endswith(f"/{path}")]  # it is absolute
        if within and "node_modules/" not in place and "site-packages/" not in place:
            return max(within, key=len)
        below = [path for path in named if path.endswith(f"/{place}")]  # the runner counts from another folder
        return below[0] if len(below) == 1 else None

    @cache
    def find(place: str) -> str | None:
        parts = place.split(".")
        modules = ("/".join(parts[:length]) + ".py" for length in range(len(parts), 0, -1))
        return find_path(place) or next(filter(None, map(find_path, modules)), None)

    return find
