"""Finds what earlier runs showed of the tests that an edit leaves alone, so that only the others are proven."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from devloop.proof import plan
from devloop.proof.evidence import CANARY, Evidence, Run
from devloop.proof.narrowing import function_of, is_of_pytest, tests_in
from devloop.proof.trees import Trees, edited_functions
from devloop.records.base import Record
from devloop.records.proof.reports import Report

_CANARY = f"test_{CANARY}"
_SLOW_SUITE_S = 8  # of a quicker one, whole files cost little more than a few tests


class Kept(Record):
    """Holds a green verdict's runs of the change's files, on the old code and again on the new, and who objected."""

    commit: str
    runs: list[tuple[Run, Report]]
    objections: list[str]

    @classmethod
    def of(cls, evidence: Evidence, commit: str) -> Self | None:
        """Returns None unless a later verdict can use it, which needs a rerun to be the control of its few tests."""
        if evidence.is_narrowed or not (is_of_pytest(evidence.after) and evidence.of("canary")):
            return None
        runs = [(run, report) for run, report in evidence.runs.items() if run.tree == "before" or run.seed]
        # A proof on a used unit's code holds only beside one on the change's own, which the edit may take away.
        objections = [test for test in evidence.provable if evidence.objected(test, to_own_code=True)]
        return cls(commit=commit, runs=runs, objections=objections)


@dataclass(frozen=True)
class Earlier:
    """Holds what some runs would show of all tests but the functions that `names` lists."""

    names: tuple[str, ...] = ()
    runs: Mapping[Run, Report] = field(default_factory=dict)
    objections: frozenset[str] = frozenset()
    is_baseline: bool = False

    @classmethod
    async def of_verdict(cls, kept: Kept | None, trees: Trees) -> Self | None:
        """Returns what still holds of a verdict, if only test functions have changed since.

        A change of tests alone has no code to differ in, and gets only the runs on the old code.
        """
        store, change = trees.store, trees.change
        if kept is None or not await store.has(kept.commit):
            return None
        differing = set((await store.diff(kept.commit, trees.head)).paths)
        if not change.code:
            differing.intersection_update(change.tests)
        modules = [path for path in change.tests if plan.TEST_MODULE.search(path) and path.endswith(".py")]
        if not differing <= {*modules}:
            return None
        tests = {test for test in tests_in({None, *modules}, *dict(kept.runs).values()) if CANARY not in test}
        if not (names := await edited_functions(store, kept.commit, trees.head, modules, tests)):
            return None
        runs = {run: report for run, report in kept.runs if change.code or run.tree == "before"}
        return cls(tuple(sorted(names)), runs, frozenset(t for t in kept.objections if function_of(t) not in names))

    @classmethod
    async def of_baseline(cls, baseline: Report, trees: Trees) -> Self | None:
        """Lets the baseline speak for the old tests of edited files, as it does for those of all other files."""
        only = tuple(trees.change.tests)
        if baseline.seconds < _SLOW_SUITE_S or not is_of_pytest(baseline):
            return None
        tests = tests_in(only, baseline)
        if not (names := await edited_functions(trees.store, trees.base, trees.head, only, tests, may_import=True)):
            return None
        old = Report(tests={test: outcome for test, outcome in baseline.tests.items() if outcome.file in only})
        reruns = [Run("canary", only, 1), *(Run("after", only, seed) for seed in range(2, plan.MAX_RERUNS + 1))]
        return cls(tuple(sorted(names)), {Run("before", only): old} | dict.fromkeys(reruns, Report()), is_baseline=True)

    def added_to(self, evidence: Evidence) -> Evidence:
        return replace(evidence, earlier_objections=self.objections, is_narrowed=self.is_baseline)

    def narrowed(self, run: Run) -> Run:
        """Returns the part of a run that must be made."""
        return replace(run, names=(*self.names, _CANARY) if run.tree == "canary" else self.names)

    def completed(self, run: Run, part: Report) -> Report | None:
        """Returns a run's report, given that of the part. It returns None if the whole must be run after all."""
        old, names = self.runs[run], set(self.narrowed(run).names)
        if old.problems or part.problems or _hiding(part) != _hiding(old):
            return part if run.tree == "canary" else None  # the whole would be no control for the other parts
        unchanged = {test: outcome for test, outcome in old.tests.items() if function_of(test) not in names}
        again = {test: outcome for test, outcome in part.tests.items() if function_of(test) in names}
        return part.but(tests=unchanged | again, seconds=old.seconds or part.seconds)

    def spared(self, evidence: Evidence) -> list[str]:
        """Returns the tests whose earlier proof is taken over, if a function that ran beside them was edited."""
        known = (test for report in self.runs.values() for test in report.tests)
        if self.is_baseline or not any(function_of(test) in self.names for test in known):
            return []
        return [test for test in evidence.provable if function_of(test) not in self.names and evidence.can_fail(test)]

    def bears_out(self, evidence: Evidence) -> bool:
        """Tells whether the edited tests pass among themselves, so that what they did on the old code counts.

        No other test of their files may need a rerun.
        """
        seen, due = evidence.before.tests | evidence.after.tests, {*evidence.own, *evidence.hopeful}
        for run, control in evidence.of("canary"):
            own = (test for test, outcome in seen.items() if outcome.file in run.only)
            tests = [test for test in own if test in due or function_of(test) in self.names]
            have_passed = all(control.status(test) == evidence.after.status(test) == "passed" for test in tests)
            if run in self.runs and not control.problems and have_passed:
                return True
        return False


def _hiding(report: Report) -> set[str]:
    return {test for test, outcome in report.tests.items() if outcome.scope != "test"}
