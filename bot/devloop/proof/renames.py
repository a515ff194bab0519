"""Tells which tests are the baseline's under another id, and which are really gone. Nothing here does I/O."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from devloop.records.proof.reports import Outcome, Report

# What may differ in an id while the test is the same: pytest's positions and addresses, any number, or any parameter.
Shift = Literal["position", "number", "any"]


@dataclass(frozen=True)
class Renames:
    """Matches the ids of a run on the whole change to those of the baseline."""

    baseline: Report
    after: Report
    rerun_on_base: Collection[str]  # the ids that further runs of the base gave
    changed_files: Collection[str]  # the change's test files
    is_edited: Callable[[Outcome], bool]

    def lost(self, report: Report) -> list[str]:
        """Returns the tests that passed in the baseline, and that a report skips or lacks."""
        arrived = [test for test in report.having("passed") if test not in self.baseline.tests]
        spare = Counter(family for test in arrived for family in _families(test))
        lost = []
        for test, old in self.baseline.tests.items():
            new = report.tests.get(test)
            if not old.passes or (new and (new.status == "failed" or new.passes >= old.passes)):
                continue
            if new is None and spare[family := self._family_of_old(test)]:
                spare[family] -= 1
            else:
                lost.append(test)
        return lost

    def is_renamed(self, test: str, outcome: Outcome) -> bool:
        """Tells whether a test is an old one whose id has shifted, or differs from run to run."""
        untouched = outcome.file is not None and outcome.file not in self.changed_files
        can_be = untouched or _family(test, "any") in self._changing
        return can_be and not self._vanished.isdisjoint(_families(test))

    def failed_by_another_id(self, test: str) -> bool:
        """Tells whether a renamed test failed in the baseline."""
        return not self._vanished_failures.isdisjoint(_families(test))

    @cached_property
    def replaced(self) -> list[str]:
        """Returns the old tests that are gone while one with other parameters is new. The base must be asked why."""
        arrived = {each for test in self.after.tests if test not in self.baseline.tests for each in _families(test)}
        gone = ((test, old) for test, old in self.baseline.tests.items() if test not in self.after.tests)
        return [
            test
            for test, old in gone
            if _family(test, "any") in arrived
            and _family(test, "position" if self.is_edited(old) else "number") not in arrived
            and test.endswith("]")
        ]

    def _family_of_old(self, test: str) -> tuple[Shift, str]:
        """Returns what a test must share with one of the baseline to stand for it."""
        if (widest := _family(test, "any")) in self._changing:
            return widest
        if self.is_edited(self.baseline.tests[test]):  # where any other parameter was written by someone
            return _family(test, "position")
        return _family(test, "number") if test in self.rerun_on_base else widest

    @cached_property
    def _changing(self) -> set[tuple[Shift, str]]:
        """Returns the families whose ids differ from run to run of the base."""
        return {_family(test, "any") for test in self.rerun_on_base if test not in self.baseline.tests}

    @cached_property
    def _vanished(self) -> set[tuple[Shift, str]]:
        return {self._family_of_old(test) for test in self.baseline.tests if test not in self.after.tests}

    @cached_property
    def _vanished_failures(self) -> set[tuple[Shift, str]]:
        return {self._family_of_old(test) for test in self.baseline.having("failed") if test not in self.after.tests}


def _family(test: str, shift: Shift) -> tuple[Shift, str]:
    """Returns what is left of an id without the parts that can shift."""
    if shift == "position":
        name, bracket, parameters = test.partition("[")
        return shift, name + bracket + re.sub(r"0x[0-9a-f]+|(?<=[A-Za-z_])\d+", "", parameters)
    return shift, re.sub(r"0x[0-9a-f]+|\d+" if shift == "number" else r"\[.*\]$|\d+", "", test)


def _families(test: str) -> list[tuple[Shift, str]]:
    return [_family(test, shift) for shift in get_args(Shift)]
