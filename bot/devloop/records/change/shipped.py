"""Holds all that the pull request for one version of a change says. Most of its text is a model's."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record
from devloop.records.change.model import ChangeBase, OldTestEdit, ProductCommit
from devloop.records.proof.verdict import Verdict
from devloop.records.roles.review import ShippedReview

WAIVED = "These tests were waived, and may fail"  # begins a sentence of `not_proven`


class ShippedCriterion(Record):
    """Holds a requirement, with the tests that show it.

    One that is `untestable`, such as prose, was never given any.
    """

    id: str
    text: str
    status: Literal["proven", "preserved", "unproven", "untestable"]
    tests: list[str] = Field(default_factory=list)


class ShippedChange(Record):
    """Describes one version of a change. It covers everything since the base, not only the last round."""

    commit: str  # of the product: the one that was tested, and is to be pushed as it is
    base: ChangeBase
    title: str
    summary: str  # what changed and why
    commits: list[ProductCommit] = Field(default_factory=list)
    decisions: list[str] = Field(default_factory=list)  # for the reader to check
    cannot_do: list[str] = Field(default_factory=list)  # asked for, and not done
    criteria: list[ShippedCriterion]
    verdict: Verdict  # on the whole change. For criteria, trust the list above, which knows the earlier rounds too
    edits: list[OldTestEdit] = Field(default_factory=list)  # why old tests were reversed or removed
    not_proven: list[str] = Field(default_factory=list)  # whole sentences
    pull_request: str = ""  # the repository's template, filled in
    workflows: dict[str, str] = Field(default_factory=dict)  # by path: CI that is offered, since it can't be pushed
    review: Maybe[ShippedReview] = None  # absent if reviews are turned off

    @property
    def is_proven(self) -> bool:
        """Says whether tests show all that tests could show, and at least one thing, and no fault is known.

        If not, it is published as a draft.
        """
        statuses = {each.status for each in self.criteria} - {"untestable"}
        has_gaps = "unproven" in statuses or self.verdict.waived or self.verdict.uncovered
        has_faults = self.review and self.review.open_defects
        return self.verdict.green and bool(statuses) and not (has_gaps or has_faults)
