"""Records what one run of a recipe showed, test by test."""

from collections import Counter
from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record
from devloop.records.jobs import CommandResult
from devloop.records.proof.recipe import Recipe

Status = Literal["passed", "failed", "skipped"]
# An `error` is raised by code that exists. A `missing_name` shows only that something has not been written yet.
FailureKind = Literal["assertion", "error", "missing_name", "timeout"]
# A `file` (or a package, or a hook) failed as a whole and hides its tests. A `command` wrote no report.
Scope = Literal["test", "file", "command"]


class Outcome(Record):
    """Says how one test ended. Tests that share an id share an outcome, which is the worst of theirs."""

    status: Status
    scope: Scope = "test"
    file: Maybe[str] = None  # from the repository's top, where the report tells
    failure: Maybe[FailureKind] = None
    message: str = ""
    log: str = ""
    passes: int = 0  # how many of the tests with this id passed
    failures: int = 0  # and how many failed, or of their subtests
    skips: int = 0


class RootReport(Record):
    """Says how one root's test command ended."""

    root: str  # the environment's label
    command: str
    problem: Maybe[str] = None  # why its outcomes are not the whole truth, as a sentence
    log: str = ""


class Counts(Record):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class Report(Record):
    """Records one run of a recipe on one commit."""

    tests: dict[str, Outcome] = Field(default_factory=dict)  # by id
    roots: list[RootReport] = Field(default_factory=list)
    checks: dict[str, CommandResult] = Field(default_factory=dict)  # by command
    seconds: float = 0  # of the builds and the test commands

    @property
    def problems(self) -> list[RootReport]:
        """Lists the roots whose run can't be trusted."""
        return [root for root in self.roots if root.problem]

    @property
    def counts(self) -> Counts:
        """Counts how many tests ended each way. A command that wrote no report counts as none."""
        tests = [outcome for outcome in self.tests.values() if outcome.scope != "command"]
        statuses = Counter(outcome.status for outcome in tests)
        return Counts(passed=sum(each.passes for each in tests), failed=statuses["failed"], skipped=statuses["skipped"])

    def status(self, test: str) -> Status | None:
        """Returns how a test ended, or None if it is not in the report."""
        outcome = self.tests.get(test)
        return outcome.status if outcome else None

    def having(self, status: Status) -> list[str]:
        """Returns the ids of the tests that ended this way."""
        return [test for test, outcome in self.tests.items() if outcome.status == status]


class Baseline(Record):
    """Holds a recipe, and its run on the commit that a change starts from."""

    commit: str
    recipe: Recipe
    report: Report
