"""Scores a JUnit report. Only a test that is reported as passed has passed."""

from collections.abc import Mapping, Sequence

from devloop.proof.formats import Case, read_junit
from devloop.records.text import one_line

Outcomes = Mapping[str, str | None]  # by test: why it did not pass, or None if it did


def outcomes_in(report: bytes) -> Outcomes:
    """Reads a report's outcomes, and gives none if it is missing or was cut short."""
    outcomes: dict[str, str | None] = {}
    for case in read.cases if (read := read_junit(report)) else []:
        outcomes[case.id] = outcomes.get(case.id) or _cause(case)
    return outcomes


def judged(tests: Sequence[str], outcomes: Outcomes) -> tuple[list[str], dict[str, str]]:
    """Returns the tests that passed, and the others with their causes.

    A test that is not among `tests` earns nothing.
    """
    failed = {test: cause for test in tests if (cause := outcomes.get(test, "never ran"))}
    return [test for test in tests if test not in failed], failed


def _cause(case: Case) -> str | None:
    return None if case.status == "passed" else f"{case.status}: {one_line(case.message, 300)}".removesuffix(": ")
