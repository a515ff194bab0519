"""Holds the runs that a verdict rests on, and tells what can be said of each test from them. Nothing here does I/O."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from devloop.proof.failures import lacks_a_file
from devloop.proof.naming import named
from devloop.proof.renames import Renames
from devloop.records.proof.reports import Outcome, Report
from devloop.records.proof.verdict import Claims

Tree = Literal[
    "base",
    "before",  # the base with the change's test files
    "after",  # the whole change
    "old_tests",  # the base with all of the change but its test files
    "old_settings",  # the whole change but for its edits to the runner's settings
    "canary",  # the whole change, and a test that must fail
    "base_canary",
    "mutant",
    "unspoiled",  # the whole change, with just the tests that a mutant is given
]
CANARY = "devloop_canary"


@dataclass(frozen=True)
class Run:
    """Identifies one run of the tests. Runs that differ only in `attempt` ought to give the same results."""

    tree: Tree
    only: tuple[str, ...] = ()  # test files; all of them if empty
    seed: int = 0  # of Python's hashes, and so of the order of its sets
    attempt: int = 0
    mutant: int = 0
    names: tuple[str, ...] = ()  # test functions in those files; all of them if empty

    @property
    def control(self) -> "Run":
        """Returns the run of the same tests on the code as it is."""
        return Run("unspoiled", self.only, names=self.names)


AFTER = Run("after")


@dataclass(frozen=True)
class Change:
    """Holds the paths that a change touches."""

    tests: Sequence[str] = ()
    code: Sequence[str] = ()  # all the others
    edited_tests: Sequence[str] = ()  # test files that the base has
    removed: Collection[str] = ()
    settings: Sequence[str] = ()  # manifests, and whatever sets up the runner
    runner_settings: Sequence[str] = ()  # those that could change how a result is reported
    mutants: int = 0  # how many can be made of the added lines
    uncovered: Sequence[str] = ()  # those that belong to tests which the recipe omits
    used_mutants: int = 0  # how many more can be made of the units that it uses. They are numbered after the others


@dataclass(frozen=True)
class Evidence:
    """Holds everything that a verdict depends on."""

    baseline: Report
    change: Change
    runs: Mapping[Run, Report]
    claims: Claims | None = None  # None where nobody has claimed anything, as in `devloop check`
    earlier_failures: Mapping[str, Outcome] = field(default_factory=dict)  # that made this same tree red
    earlier_objections: Collection[str] = ()  # tests that objected to a mutant of this same code, and are unchanged
    is_narrowed: bool = False  # the reruns leave out the old tests of their files

    def of(self, *trees: Tree) -> list[tuple[Run, Report]]:
        """Returns the runs on these trees. The baseline is the base's first."""
        runs = {Run("base"): self.baseline, **self.runs}
        return [(run, report) for run, report in runs.items() if run.tree in trees]

    def outcomes(self, test: str, *trees: Tree) -> list[Outcome]:
        """Returns every outcome that a test had on these trees."""
        return [report.tests[test] for _, report in self.of(*trees) if test in report.tests]

    @cached_property
    def after(self) -> Report:
        """Returns the run of all tests on the whole change. Until that has ended, a run of some of them stands in."""
        if AFTER in self.runs:
            return self.runs[AFTER]
        report = next((report for _, report in self.of("canary", "after")), Report())
        return report.model_copy(update={"tests": {t: each for t, each in report.tests.items() if CANARY not in t}})

    @cached_property
    def before(self) -> Report:
        """Returns the widest run of the change's tests on the old code."""
        if not (self.change.code and self.change.tests) and not self.of("before"):
            return self.after if self.change.tests else self.baseline
        return min(self.of("before"), key=lambda each: bool(each[0].only), default=(AFTER, Report()))[1]

    @cached_property
    def before_is_partial(self) -> bool:
        """Says whether the old code hid tests, by ending the run or not loading a file that isn't known to fail."""
        hiding = (t for t, each in self.before.tests.items() if each.scope == "file" and t not in self.baseline.tests)
        return bool(self.before.problems) or any(hiding)

    @cached_property
    def out_of_reach(self) -> set[str]:
        """Returns the test files that the suite leaves out: old ones that it never ran, and new ones in such folders.

        They prove nothing.
        """
        ran = {outcome.file for outcome in self.after.tests.values()}
        known = {outcome.file for outcome in self.baseline.tests.values() if outcome.file}
        if not (folders := set(map(posixpath.dirname, known))):
            return set()
        # It may be the change's own settings that leave out a folder below one that is run.
        inside = tuple(f"{folder}/" for folder in folders if self.change.settings)
        return {
            path
            for path in {*self.change.tests} - ran - known
            if path in self.change.edited_tests or not (posixpath.dirname(path) in folders or path.startswith(inside))
        }

    def outcome_before(self, test: str) -> Outcome | None:
        """Returns how a test ended on the old code. The baseline speaks for a test that was not run again."""
        return self.before.tests.get(test) or self.baseline.tests.get(test)

    def is_edited(self, outcome: Outcome) -> bool:
        """Tells whether a test's file was edited. Where the file is not known, any edited one may be it."""
        return outcome.file in self.change.edited_tests if outcome.file else bool(self.change.edited_tests)

    @cached_property
    def renames(self) -> Renames:
        rerun = {test for run, report in self.of("base") if run.attempt for test in report.tests}
        return Renames(self.baseline, self.after, rerun, self.change.tests, self.is_edited)

    @cached_property
    def claimed(self) -> dict[str, list[str]]:
        """Returns the tests that each criterion names, by the criterion's id."""
        tests = self.after.tests or self.before.tests
        commands = [test for test, outcome in tests.items() if outcome.scope == "command"]
        criteria = self.claims.criteria if self.claims else []
        return {each.id: (named(each.tests, tests) or commands) if each.tests else [] for each in criteria}

    @cached_property
    def own(self) -> dict[str, Outcome]:
        """Returns the tests that the change answers for in full: new, claimed, or rewritten to fail before."""
        claimed = {test for tests in self.claimed.values() for test in tests}
        return {
            test: outcome
            for test, outcome in self.after.tests.items()
            if test in claimed
            or (test not in self.baseline.tests and not self.renames.is_renamed(test, outcome))
            or (self.before.status(test) == "failed" != self.baseline.status(test) and self.is_edited(outcome))
            or (outcome.scope == "command" and (self.change.tests or outcome.status == "failed"))
        }

    @cached_property
    def hopeful(self) -> list[str]:
        """Returns the tests that pass now, and were not seen to pass on the old code."""
        passing = (test for test in self.after.having("passed") if test in self.own or test in self.baseline.tests)
        return [test for test in passing if (old := self.outcome_before(test)) is None or old.status != "passed"]

    def failed_for_real(self, test: str) -> bool:
        """Tells whether a test, as it is now, ran on the old code and failed there for more than the lack of a name.

        The baseline can't say so if test files have changed, nor can any run for a test inside a changed source file.
        """
        old, change = self.before.tests.get(test), self.change
        if old is None or old.scope == "file" or old.file in change.code:
            return False
        if lacks_a_file(old, change.code, [*change.tests, old.file or ""]):
            return False
        return old.failure in ("assertion", "error", "timeout")

    @cached_property
    def fixed(self) -> list[str]:
        """Returns the tests that failed in the baseline, and that the change seems to fix."""
        return [test for test in self.hopeful if self.baseline.status(test) == "failed"]

    def objected(self, test: str, *, to_own_code: bool = False) -> bool:
        """Tells whether an assertion of a test failed on a mutant. A mutant that only crashes shows nothing.

        A mutant of a used unit counts only for a test that passed before. Any other is about the change's own code.
        """
        if test in self.earlier_objections:
            return True
        is_lenient = self.before.status(test) == "passed"  # it may accept any status but that of a crash
        count = self.change.mutants + (self.change.used_mutants if is_lenient and not to_own_code else 0)
        runs = ((run, report) for run, report in self.of("mutant") if run.mutant < count and self.counts_for(test, run))
        outcomes = (report.tests[test] for _, report in runs if test in report.tests)
        failed = (each for each in outcomes if each.failure == "assertion" and each.scope != "file")
        return any(not (is_lenient and re.search(r"\b50[0-4]\b", each.message)) for each in failed)

    def counts_for(self, test: str, run: Run) -> bool:
        """Tells whether a run says anything of a test. Among a few, it may fail only for want of the others."""
        return not run.names or (run.control in self.runs and self.runs[run.control].status(test) == "passed")

    @cached_property
    def of_new_software(self) -> set[str]:
        """Returns the tests of the criteria that are about new software, and the new tests beside them."""
        criteria = [each for each in (self.claims.criteria if self.claims else []) if each.is_new]
        beside = (test for test in self.after.tests if criteria and test not in self.baseline.tests)
        return {test for each in criteria for test in self.claimed[each.id]}.union(beside)

    @cached_property
    def provable(self) -> list[str]:
        """Returns the tests that are proven if they are seen to be able to fail."""
        if self.claims and self.claims.is_judged:
            return []
        guards = (test for test in self.after.having("passed") if test in self.of_new_software)
        return list(dict.fromkeys([*self.hopeful, *guards]))

    def can_fail(self, test: str, *, is_new: bool = False) -> bool:
        """Tells whether a test was seen to fail. A scaffold makes even one that asserts nothing raise an error."""
        old = self.outcome_before(test)
        is_by_chance = (is_new or test in self.of_new_software) and old is not None and old.failure == "error"
        return (self.failed_for_real(test) and not is_by_chance) or self.objected(test)

    @cached_property
    def regressions(self) -> list[str]:
        """Returns the old tests that fail now, or fail more often, and did not in the baseline."""
        failing = (test for test in self.after.having("failed") if test not in self.own)
        return [test for test in failing if self._was_better(test)]

    def _was_better(self, test: str) -> bool:
        old, new = self.baseline.tests.get(test), self.after.tests[test]
        if old is None:  # it has another name now
            return not self.renames.failed_by_another_id(test)
        return old.status != "failed" or old.passes > new.passes or old.failures < new.failures

    def is_flaky(self, test: str) -> bool:
        """Tells whether one tree gave an old test both results.

        Only runs of the same files are compared, since a test that depends on those before it is no flake.
        """
        results = {
            (run.tree, run.only, report.tests[test].passes, report.tests[test].failures)
            for run, report in self.of("base", "after")
            if report.status(test) in ("passed", "failed")
        }
        return len(results) > len({(tree, only) for tree, only, *_ in results})

    def needing(self, tree: Literal["old_tests", "old_settings"]) -> list[str]:
        """Returns the tests that pass now, but failed in every run with the old test files or the old settings."""
        reports = [report for _, report in self.of(tree)]
        failed = reports[0].having("failed") if reports else []
        return [t for t in failed if self.after.status(t) == "passed" and all(r.status(t) == "failed" for r in reports)]


def files_of(tests: Iterable[str], report: Report) -> tuple[str, ...]:
    """Returns the files to run for these tests, or none (which means all) if one is not known or they are many."""
    files = {report.tests[test].file for test in tests}
    return tuple(sorted(filter(None, files))) if None not in files and len(files) <= 20 else ()
