"""Records what is claimed of a change, and the verdict on it."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Record
from devloop.records.proof.reports import Counts

Actor = Literal["coder", "tester"]
FindingKind = Literal["run", "forged", "failed", "flaky", "skipped", "gone", "weakened", "check", "unproven"]


class Criterion(Record):
    """Names one thing that was asked for, and the tests that the Tester says show it."""

    id: str
    tests: list[str]  # ids, or `path::name`; a name without its parameters means all of them
    preserves: bool = False  # it must hold before the change as well
    # It is about new software. A scaffold may pass its test or break it by chance, so mutants then decide.
    is_new: bool = False


class EarlierProof(Record):
    """Names tests that were proven for a unit which has passed, with all that it takes to prove them again."""

    tests: list[str]
    since: str  # the commit that was the old code
    test_files: list[str]
    code_files: list[str]
    used_code: list[str] = Field(default_factory=list)  # of the units that it depends on
    is_new: bool = False


class Claims(Record):
    """Holds what the Tester and people have said of a change. Whoever makes this has checked the quotations."""

    criteria: list[Criterion] = Field(default_factory=list)
    allowed_edits: dict[str, str] = Field(default_factory=dict)  # by old test or its file: the words that allow it
    waived: list[str] = Field(default_factory=list)  # tests that a person has taken out of the verdict
    is_strict: bool = False  # what fails in the baseline too is red, since all of the code is DevLoop's to answer for
    owed: list[str] = Field(default_factory=list)  # tests that must pass, though the baseline lacks them
    own_code: list[str] = Field(default_factory=list)  # files whose old lines may be spoiled too
    used_code: list[str] = Field(default_factory=list)  # files of other units, which may meet a criterion already
    is_judged: bool = False  # each of its commits has had a verdict, so no test needs proving


class Finding(Record):
    """Names one thing that is wrong, and who must put it right."""

    kind: FindingKind
    subject: str  # a test's id, a command, or a criterion's id
    cause: str
    actor: Actor
    log: str = ""


class CriterionResult(Record):
    id: str
    status: Literal["proven", "preserved", "unproven"]
    tests: list[str]  # those that show it


class Verdict(Record):
    """Says what the runs show of a change. Long lists are cut, and `left_out` says by how much."""

    green: bool  # nothing is red, which does not say that anything is proven
    findings: list[Finding] = Field(default_factory=list)  # all red
    gaps: list[Finding] = Field(default_factory=list)  # criteria without proof that the Tester could give
    criteria: list[CriterionResult] = Field(default_factory=list)
    proven: list[str] = Field(default_factory=list)
    unproven: list[str] = Field(default_factory=list)  # never seen to fail, on the old code or on a mutant
    guards: list[str] = Field(default_factory=list)  # new, and passing on both sides
    broken: list[str] = Field(default_factory=list)  # every test that is red
    flaky: list[str] = Field(default_factory=list)  # old, and set aside
    already_failing: list[str] = Field(default_factory=list)
    already_skipped: list[str] = Field(default_factory=list)
    failing_checks: list[str] = Field(default_factory=list)  # in the baseline too
    retired: list[str] = Field(default_factory=list)  # old tests dropped or reversed, as a quotation allows
    rewritten: list[str] = Field(default_factory=list)  # old tests that now ask for what the old code did not do
    waived: list[str] = Field(default_factory=list)
    edited_tests: list[str] = Field(default_factory=list)  # test files of the base that were changed or removed
    changed_settings: list[str] = Field(default_factory=list)  # manifests, and the test runner's settings
    uncovered: list[str] = Field(default_factory=list)  # changed files of tests that the recipe omits
    exit_code_only: list[str] = Field(default_factory=list)  # test commands that write no report
    after: Counts = Counts()
    left_out: dict[str, int] = Field(default_factory=dict)  # by the name of a list

    @property
    def is_proven(self) -> bool:
        """Says whether it is green, no file is uncovered, and every criterion (or with none, any test) is shown."""
        shown = all(each.status != "unproven" for each in self.criteria) if self.criteria else bool(self.proven)
        return self.green and shown and not self.uncovered

    def for_actor(self, actor: Actor) -> list[Finding]:
        """Returns the red findings and the gaps that are this role's to put right."""
        return [finding for finding in (*self.findings, *self.gaps) if finding.actor == actor]
