"""Decides which runs a verdict still needs, given those that it has. Nothing here does I/O."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from devloop.proof.evidence import AFTER, CANARY, Evidence, Run, files_of
from devloop.proof.mutations import MAX_MUTANTS
from devloop.proof.narrowing import MAX_OPTION, function_of, keyword_option, names_of

MAX_RERUNS = 4
_FEWEST_MUTANTS = 3
_ALWAYS_AFFORDABLE_S = 4
_FEWEST_LEFT_OUT = 8  # of a run, for that to be worth the control that it then needs
TEST_MODULE = re.compile(r"(^|/)(tests?(_[^/]*)?\.py|[^/]*_test\.(py|go)|[^/]*\.(test|spec)\.[cm]?[jt]sx?)$")


def runs_due(evidence: Evidence) -> list[Run]:
    """Returns the runs that are wanted and not yet made, the most urgent first. With none, the verdict is due."""
    if AFTER in evidence.runs and evidence.after.problems:
        return []
    if evidence.claims and evidence.claims.is_judged:
        wanted = [AFTER, *(_flake_reruns(evidence) if AFTER in evidence.runs else ())]
    else:
        wanted = [AFTER, *before_runs(evidence), *_follow_ups(evidence)]
    return [run for run in dict.fromkeys(wanted) if run not in evidence.runs]


def before_runs(evidence: Evidence) -> Iterator[Run]:
    """Yields the runs of the change's tests on the old code: of the changed files, and if need be of all."""
    change = evidence.change
    if not (change.tests and change.code):
        return
    yield (first := first_before_run(evidence))
    if first in evidence.runs and AFTER in evidence.runs:
        unseen = any(test not in evidence.before.tests and test not in evidence.baseline.tests for test in evidence.own)
        # The change's test files, and not its code, may be what cures a failure in another file.
        others = (test for test in evidence.fixed if evidence.after.tests[test].file not in first.only)
        is_cured = not evidence.before.problems and any(test not in evidence.before.tests for test in others)
        if not _can_run_alone(evidence) or is_cured or (unseen and not evidence.before_is_partial):
            yield Run("before")


def runs_of_new_tests(evidence: Evidence) -> list[Run]:
    """Returns the next run of a Tester's patch on the old code: of its files, then of all if a test is missed."""
    if (first := first_before_run(evidence)) not in evidence.runs:
        return [first] if evidence.change.tests else []
    # A new file may hold tests whatever its name, as in Mocha's test/.
    passed_over = set(evidence.change.tests).difference(first.only, evidence.change.removed)
    criteria = evidence.claims.criteria if evidence.claims else []
    is_missed = any(each.tests and not evidence.claimed[each.id] for each in criteria)
    return [Run("before")] if passed_over and is_missed and Run("before") not in evidence.runs else []


def run_to_prove_again(evidence: Evidence, tests: Sequence[str], before: Run, *, is_new: bool) -> Run | None:
    """Returns the next run that may show these tests to be able to fail, if one is needed and left.

    All have the files of `before`, and its functions too if the tests pass among those alone.
    """
    if all(evidence.can_fail(test, is_new=is_new) for test in tests):
        return None
    if before.names and before.control not in evidence.runs:
        return before.control
    if not all(evidence.counts_for(test, before) for test in tests):
        before = replace(before, names=())
    is_met = any(evidence.before.status(test) == "passed" and not evidence.objected(test) for test in tests)
    count = evidence.change.mutants + (evidence.change.used_mutants if is_met else 0)
    runs = [before, *(replace(before, tree="mutant", mutant=index) for index in range(count))]
    return next((run for run in runs if run not in evidence.runs), None)


def worth_narrowing(names: tuple[str, ...], among: Iterable[str]) -> tuple[str, ...]:
    """Returns these functions if running them alone leaves out enough of these tests, or else none."""
    chosen = set(names)
    kept = Counter(function_of(test) in chosen for test in among)
    is_worth_it = kept[False] >= max(kept[True], _FEWEST_LEFT_OUT) and len(keyword_option(names)) < MAX_OPTION
    return names if is_worth_it else ()


def first_before_run(evidence: Evidence) -> Run:
    """Returns the run of the changed test files, or of all if a helper or fixture that others may use has changed."""
    change, modules = evidence.change, _modules(evidence)
    shared = {*change.edited_tests, *change.settings}.intersection(change.tests).difference(modules, change.removed)
    return Run("before", () if shared else modules)


def _follow_ups(evidence: Evidence) -> Iterator[Run]:
    if AFTER in evidence.runs:
        yield from _flake_reruns(evidence)
    if any(outcome.status == "failed" for outcome in evidence.own.values()) and AFTER in evidence.runs:
        return  # it is red, whatever else is learnt
    yield from _canary_runs(evidence)
    yield from _control_runs(evidence)
    yield from _mutant_runs(evidence)
    yield from _seeded_reruns(evidence)


def _modules(evidence: Evidence) -> tuple[str, ...]:
    """Returns the changed test files that hold tests, as against helpers and data."""
    known = {outcome.file for outcome in evidence.baseline.tests.values()}
    present = (path for path in evidence.change.tests if path not in evidence.change.removed)
    return tuple(path for path in present if path in known or (TEST_MODULE.search(path) and path.isprintable()))


def _can_run_alone(evidence: Evidence) -> bool:
    """Tells whether the changed files seem to work without the rest of the suite."""
    after, modules = evidence.after, _modules(evidence)
    for run, report in evidence.of("canary", "after"):
        if run.only == modules and run.seed == 1 and AFTER in evidence.runs:
            failed = [test for test in report.having("failed") if CANARY not in test and after.status(test) != "failed"]
            # A new test is likelier to be flaky, but an old test or a whole file may fail for want of the others.
            if not report.tests or any(test in evidence.baseline.tests or test not in after.tests for test in failed):
                return False
            # Ids differ if the runner takes other settings for these files, as pytest does from a folder above them.
            files = {report.tests[test].file for test in report.tests if CANARY not in test}
            ours = [test for test, outcome in after.tests.items() if outcome.file and outcome.file in files]
            if ours and report.tests.keys().isdisjoint(ours):
                return False
    return True


def _own_files(evidence: Evidence) -> tuple[str, ...]:
    return _modules(evidence) if _can_run_alone(evidence) else ()


def _affordable(evidence: Evidence, only: tuple[str, ...], *, least: int, most: int) -> int:
    """Returns how many runs of these files fit beside one of the whole suite."""
    costs = [report.seconds for run, report in evidence.runs.items() if run.only == only and not run.names]
    cost = min(costs, default=evidence.baseline.seconds)
    time = max(evidence.baseline.seconds - cost, _ALWAYS_AFFORDABLE_S * most / MAX_RERUNS)
    return max(least, min(most, int(time / max(cost, 0.01))))


def _canary_runs(evidence: Evidence) -> Iterator[Run]:
    """Yields a run with one more test, which must fail. It is also the first rerun of the change's own tests."""
    sizes: dict[str, int] = {}
    for outcome in evidence.baseline.tests.values():
        if outcome.file and outcome.file.endswith(".py") and outcome.file not in evidence.change.removed:
            sizes[outcome.file] = sizes.get(outcome.file, 0) + 1
    modules = _modules(evidence)
    if any(outcome.scope == "command" for outcome in evidence.baseline.tests.values()):
        # Where one exit code stands for all tests, the canary's failure would pass for theirs.
        reported = {posixpath.dirname(path) for path in sizes}
        modules = tuple(path for path in modules if posixpath.dirname(path) in reported)
    if not any(path.endswith(".py") for path in modules):
        changed = (*evidence.change.code, *evidence.change.tests)
        if not sizes or not (evidence.change.settings or any(path.endswith(".py") for path in changed)):
            return
        modules = (*modules, min(sizes, key=sizes.__getitem__))  # it loads the code, which might forge
    yield (run := Run("canary", modules, seed=1))
    if run in evidence.runs and not evidence.runs[run].having("failed") and sizes:
        yield Run("base_canary", (min(sizes, key=sizes.__getitem__),))


def _seeded_reruns(evidence: Evidence) -> Iterator[Run]:
    """Yields reruns of the change's own tests, and of old ones that it seems to fix, each under another hash seed."""
    reruns = [report for run, report in evidence.of("canary", "after") if run.seed]
    only = _own_files(evidence)
    tests = [test for test in {*evidence.own, *evidence.hopeful} if evidence.after.status(test) == "passed"]
    if any(report.status(test) == "failed" for report in reruns for test in evidence.own) and only:
        return
    selections = [only] if evidence.change.tests and (only or tests) else []
    if AFTER in evidence.runs and () not in selections and (reruns or not selections):
        narrow = [report for run, report in evidence.of("canary", "after") if run.seed and run.only == only and only]
        if elsewhere := [test for test in tests if not any(test in report.tests for report in narrow)]:
            selections.append(files_of(elsewhere, evidence.after))
    canaries = [run.only for run in _canary_runs(evidence) if run.tree == "canary"]
    for files in selections:
        count = _affordable(evidence, files, least=1, most=MAX_RERUNS)
        yield from (Run("after", files, seed) for seed in range(2 if files in canaries else 1, count + 1))


def _flake_reruns(evidence: Evidence) -> Iterator[Run]:
    """Yields reruns, on both sides, of the old tests whose result has changed, or on the base whose id has."""
    if evidence.renames.replaced:
        yield Run("base", files_of(evidence.renames.replaced, evidence.baseline), attempt=1)
    fixed = [test for test in evidence.fixed if test not in evidence.own]
    changed = [test for test in (*evidence.regressions, *fixed) if test in evidence.baseline.tests]
    doubtful = [test for test in changed if not evidence.is_flaky(test)]
    if not doubtful:
        return
    only = files_of(changed, evidence.after)
    for attempt in range(1, _affordable(evidence, only, least=1, most=MAX_RERUNS) + 1):
        yield Run("after", only, attempt=attempt)
        yield Run("base", only, attempt=attempt)
    for run, report in evidence.of("after", "base"):
        whole = evidence.after if run.tree == "after" else evidence.baseline
        if run.attempt and any(report.status(test) != whole.status(test) for test in doubtful):
            yield from (Run(run.tree, attempt=attempt) for attempt in (1, 2))  # a flake, or a matter of order


def _control_runs(evidence: Evidence) -> Iterator[Run]:
    """Yields runs without the edits to the runner's settings, or to old tests. One that fails is made twice."""
    change = evidence.change
    if change.runner_settings:
        yield from (Run("old_settings", attempt=n) for n in range(2 if evidence.needing("old_settings") else 1))
    if evidence.claims is not None and change.edited_tests and change.code:
        edited = tuple(path for path in change.edited_tests if path not in change.removed)
        only = edited if set(edited) <= set(_own_files(evidence)) else ()
        for attempt in range((2 if evidence.needing("old_tests") else 1) if edited else 0):
            yield Run("old_tests", only, attempt=attempt)


def _mutant_runs(evidence: Evidence) -> Iterator[Run]:
    if any(run not in evidence.runs for run in before_runs(evidence)):
        return
    claims = evidence.claims
    doubtful = [test for test in evidence.provable if not evidence.can_fail(test)]
    if not doubtful or (claims and not claims.criteria):
        return
    only = _own_files(evidence)
    if _can_run_alone(evidence) and not all(evidence.after.tests[test].file in (None, *only) for test in doubtful):
        only = files_of(doubtful, evidence.after)
    ended = [run for run, _ in evidence.of("mutant")]
    if controls := [run.control for run in ended if run.names and run.control not in evidence.runs]:
        yield from controls
        return
    made = {run.mutant for run in ended if all(evidence.counts_for(test, run) for test in doubtful)}
    names = _names_for_mutants(evidence, doubtful, only)
    due = [index for index in _mutants_to_try(evidence, doubtful, only) if index not in made]
    for index in due if ended else due[:1]:  # the first spoils the most, and mostly leaves no doubt
        yield (run := Run("mutant", only, mutant=index, names=names))
        if names:
            yield run.control


def _mutants_to_try(evidence: Evidence, doubtful: Sequence[str], only: tuple[str, ...]) -> list[int]:
    """Returns the mutants' numbers. There are more while a criterion has no proof, since sending it back costs more."""
    change, lacking = evidence.change, set()
    for criterion in evidence.claims.criteria if evidence.claims else []:
        tests = set(evidence.claimed[criterion.id]).intersection(evidence.provable)
        if tests <= set(doubtful) and not criterion.preserves:
            lacking |= tests
    count = MAX_MUTANTS if lacking else _affordable(evidence, only, least=_FEWEST_MUTANTS, most=MAX_MUTANTS // 2)
    own = list(range(min(count, change.mutants)))
    # A unit that it uses may meet a criterion already. That never stands in for a proof of this unit's own code.
    is_met = any(evidence.before.status(test) == "passed" for test in lacking)
    if is_met and len(doubtful) < len(evidence.provable):
        own[_FEWEST_MUTANTS:_FEWEST_MUTANTS] = range(change.mutants, change.mutants + change.used_mutants)
    return own


def _names_for_mutants(evidence: Evidence, doubtful: Sequence[str], only: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the functions of the doubtful tests, or those of the last mutant if they are not many more."""
    controls = evidence.of("unspoiled")
    if not all(evidence.counts_for(test, run) for run, _ in controls for test in doubtful):
        return ()
    if evidence.is_narrowed and not controls:
        return names_of(doubtful, evidence.after)
    last, report = min(controls, key=lambda each: len(each[0].names), default=(AFTER, evidence.after))
    among = (test for test, outcome in report.tests.items() if not only or outcome.file in only)
    return worth_narrowing(names_of(doubtful, evidence.after), among) or last.names
