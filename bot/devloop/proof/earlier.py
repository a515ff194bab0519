"""Keeps what a green verdict rested on, so that after an edit to some of its tests only those are proven again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from devloop.proof.evidence import CANARY, Evidence, Run
from devloop.proof.narrowing import function_of, is_of_pytest
from devloop.proof.plan import TEST_MODULE
from devloop.proof.trees import Trees, edited_functions
from devloop.records.base import Record
from devloop.records.proof.reports import Report

_CANARY = f"test_{CANARY}"


class Kept(Record):
    """Holds the runs of a change's own files, on the old code and again on the new, and the tests that objected."""

    commit: str
    runs: list[tuple[Run, Report]]
    objections: list[str]

    @classmethod
    def of(cls, evidence: Evidence, commit: str) -> Self | None:
        """Returns None unless a later verdict can use it, which needs a rerun to be the control of its few tests."""
        if not (is_of_pytest(evidence.after) and evidence.of("canary")):
            return None
        runs = [(run, report) for run, report in evidence.runs.items() if run.tree == "before" or run.seed]
        objections = [test for test in evidence.provable if evidence.objected(test)]
        return cls(commit=commit, runs=runs, objections=objections)


@dataclass(frozen=True)
class Earlier:
    """Holds what an earlier verdict showed of all tests but the functions that `names` lists."""

    names: tuple[str, ...] = ()
    runs: Mapping[Run, Report] = field(default_factory=dict)
    objections: frozenset[str] = frozenset()

    @classmethod
    async def find(cls, kept: Kept | None, trees: Trees) -> Self:
        """Returns what still holds for a change. Nothing does if more than test functions differ.

        A change of tests alone has no code to differ in, and gets only the runs on the old code.
        """
        store, change = trees.store, trees.change
        if kept is None or not await store.has(kept.commit):
            return cls()
        differing = set((await store.diff(kept.commit, trees.head)).paths)
        if not change.code:
            differing.intersection_update(change.tests)
        modules = [path for path in change.tests if TEST_MODULE.search(path) and path.endswith(".py")]
        names = await edited_functions(store, kept.commit, trees.head, modules) if differing <= {*modules} else None
        if not names:
            return cls()
        runs = {run: report for run, report in kept.runs if change.code or run.tree == "before"}
        return cls(tuple(sorted(names)), runs, frozenset(t for t in kept.objections if function_of(t) not in names))

    def narrowed(self, run: Run) -> Run:
        """Returns the part of a run that must be made again."""
        return replace(run, names=(*self.names, _CANARY) if run.tree == "canary" else self.names)

    def completed(self, run: Run, part: Report) -> Report | None:
        """Returns a run's report, given that of the part. It returns None if the whole must be run after all."""
        old, names = self.runs[run], set(self.narrowed(run).names)
        hiding = {test: outcome for test, outcome in part.tests.items() if outcome.scope != "test"}
        if old.problems or part.problems or hiding.keys() != {t for t in old.tests if old.tests[t].scope != "test"}:
            return part if run.tree == "canary" else None  # the whole would be no control for the other parts
        unchanged = {test: outcome for test, outcome in old.tests.items() if function_of(test) not in names}
        again = {test: outcome for test, outcome in part.tests.items() if function_of(test) in names}
        return part.but(tests=unchanged | again, seconds=old.seconds)

    def bears_out(self, evidence: Evidence) -> bool:
        """Tells whether the edited tests pass among themselves, so that what they did on the old code counts."""
        seen = {*evidence.before.tests, *evidence.after.tests}
        edited = [test for test in seen if function_of(test) in self.names]
        controls = [report for run, report in evidence.of("canary") if run in self.runs and not report.problems]
        reports = (evidence.after, *controls)
        return bool(controls) and all(report.status(test) == "passed" for report in reports for test in edited)
