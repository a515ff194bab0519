"""Defines the state of a project's product, as stored in `change.json`.

Every commit that is named here is one of the product, and lies in the repository's object store.
"""

from collections.abc import Collection

from pydantic import Field

from devloop.records.base import Maybe, Record, Text
from devloop.records.change.plan import ChangeUnit, Plan, PlannedRequirement
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.reports import Counts
from devloop.records.proof.verdict import CriterionResult
from devloop.records.roles.review import Reviews


class ChangeBase(Record):
    """Holds the commit that a change is made to, with the recipe that ran its tests."""

    branch: str  # its short name, such as `main`
    commit: str
    recipe: Recipe
    baseline: Counts
    warnings: list[str] = Field(default_factory=list)  # what its trees lack, such as files in Git LFS


class OldTestEdit(Record):
    test: Text = Field(description="Its id")
    quote: Text = Field(description="People's exact words that call for this")
    reason: Text


class Coverage(Record):
    """The tests are written."""

    tests: dict[str, list[str]] = Field(description='By requirement, such as {"R1": ["path/to/file::name"]}')
    untested: dict[str, str] = Field(default_factory=dict, description="By requirement: why no test can show it")
    edits: list[OldTestEdit] = Field(default_factory=list, description="Old tests that you reversed or removed")

    @property
    def names(self) -> list[str]:
        """Returns the tests of all requirements, each once."""
        return list(dict.fromkeys(test for tests in self.tests.values() for test in tests))

    def in_unit(self, unit_id: str, known: Collection[str]) -> "Coverage":
        """Returns it with the whole ids of a unit's criteria, which a Tester writes as its contract does."""
        whole = {name.removeprefix(f"{unit_id}."): name for name in known}
        return self.but(
            tests={whole.get(name, name): tests for name, tests in self.tests.items()},
            untested={whole.get(name, name): why for name, why in self.untested.items()},
        )


class Work(Record):
    """Holds what has been handed in for a unit that has not passed yet."""

    origin: str  # the commit that the two below are children of
    requirements: list[PlannedRequirement]  # those that it must meet: none, if only its contract changed
    is_repair: bool = False  # it mends the whole change, and so is judged against the base
    tests: Maybe[str] = None  # the Tester's files, as last accepted
    coverage: Coverage = Coverage(tests={})
    code: Maybe[str] = None  # the Coder's files, as last handed in
    message: str = ""  # the Coder's, for the commit

    def handed_in(self, role: str) -> str | None:
        """Returns the commit of the Coder's files, or of the Tester's."""
        return self.code if role == "coder" else self.tests


class Built(Record):
    """Records what a unit of new software has in the head."""

    contract_hash: str  # under which it last passed
    tests: list[str]  # the ids of those that its Tester added
    test_files: list[str]
    code_files: list[str]  # those that it owns, and those that its Coder added
    is_stale: bool = False  # its tests may fail since another contract changed, and others' verdicts leave them out


class Proof(Record):
    """Records what a unit's green verdict showed of one requirement."""

    requirement: PlannedRequirement
    since: str  # the commit that was the old code
    is_on_base: bool = False  # that was the base, so the verdict on the whole change can show it again
    tests: list[str]  # as the Tester named them
    untested: str = ""  # why it named none
    result: Maybe[CriterionResult] = None  # absent if the requirement is untestable
    test_files: list[str] = Field(default_factory=list)  # an edit to one of these calls for proving it again
    code_files: list[str] = Field(default_factory=list)  # that the unit changed


class ProductCommit(Record):
    commit: str
    message: str
    by_people: bool = False


class Change(Record):
    """Holds the state of a change to an existing repository, or to the scaffold of new software.

    Existing code has a base once `prepare` has found its baseline. New software has none until it is designed. Its
    base is then the head as each revision of the design leaves it, and its plan is derived from that design.
    """

    fetch_due: bool = True
    outage: Maybe[str] = None  # why the first fetch is being waited for
    author: str = "DevLoop"  # of the product's commits
    root: str = "."  # the folder of the repository that new software lives in
    is_migrated: bool = False  # its tree is from format 1, which none of today's stacks lays out
    generated: Maybe[str] = None  # a commit of the scaffold and the documents alone, as they were last generated
    generated_for: str = ""  # a digest of what those were generated from
    takes_workflows: bool = True  # if not, the repository refuses a push that changes `.github/workflows/`
    wants_signatures: bool = False  # a rule of the repository demands signed commits
    workflows: dict[str, str] = Field(default_factory=dict)  # by path: the scaffold's that could not be committed
    base: Maybe[ChangeBase] = None
    branch: str = "main"  # the base branch's short name
    tip: Maybe[str] = None  # of the base branch, as last fetched. An empty repository has none
    head: Maybe[str] = None  # with all the units that have passed. Only a shipped commit is fit to publish
    shipped: Maybe[str] = None  # the commit of the latest version
    commits: list[ProductCommit] = Field(default_factory=list)  # those since the base, without merges, oldest first
    plan: Maybe[Plan] = None  # of new software, its requirements are the units' criteria, such as `links-be.AC1`
    planned_at: Maybe[str] = None  # the commit whose lines the plan's places count
    units: list[ChangeUnit] = Field(default_factory=list)  # of the present round
    work: dict[str, Work] = Field(default_factory=dict)  # by unit
    drafts: dict[str, int] = Field(default_factory=dict)  # by agent key: how many it has left behind
    proofs: dict[str, Proof] = Field(default_factory=dict)  # by requirement
    merged: list[str] = Field(default_factory=list)  # requirements that the base has taken in
    edits: list[OldTestEdit] = Field(default_factory=list)
    built: dict[str, Built] = Field(default_factory=dict)  # by unit of new software
    retired: list[str] = Field(default_factory=list)  # tests of new software that a unit was allowed to drop or reverse
    reviews: Reviews = Reviews()
