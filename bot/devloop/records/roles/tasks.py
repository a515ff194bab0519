"""Defines what each role is given, and the answers that have no record of their own."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text
from devloop.records.change.model import Coverage
from devloop.records.change.plan import ChangeUnit, PlannedRequirement
from devloop.records.change.tasks import Excerpt
from devloop.records.design.brief import Brief, without_copied_shapes
from devloop.records.design.model import Conventions, Design, DesignPatch, Sdd, UnitDesign
from devloop.records.design.outline import part_of, requirements_beside, untouched_units, with_outlines
from devloop.records.design.patch import overwritten_units
from devloop.records.integration.cases import Case
from devloop.records.integration.job import Release
from devloop.records.prd.model import Feedback, Prd, Requirement
from devloop.records.proof.recipe import Recipe
from devloop.records.references import Reference
from devloop.records.roles.review import Defect
from devloop.records.roles.triage import Triage
from devloop.records.state.runs import RunResult


class PrdTask(Record):
    """Asks the PM for a PRD or a revision of it.

    `init` is answered by PrdDraft, Question, Answer or Decline; `incremental` by PrdRevision, NoChange or Question.
    """

    mode: Literal["init", "incremental"]
    requirement: str
    prd: Maybe[Prd] = None
    feedback: list[Feedback] = Field(default_factory=list)  # all that is to be taken up, the newest last
    situation: str = ""  # how the project stands, for answering questions about it
    stacks: list[str] = Field(default_factory=list, exclude_if=lambda none: not none)  # that can lay software out
    earlier_answer: Maybe[str] = None  # init: what the PM said in place of a PRD, before it was asked again
    must_build: bool = Field(default=False, exclude_if=lambda must: not must)  # init: a person overruled that answer
    references: list[Reference] = Field(default_factory=list, exclude_if=lambda none: not none)  # of people's words
    # The comments were made in several places, so the reply must mark which one each of its parts answers.
    is_scattered: bool = Field(default=False, exclude_if=lambda scattered: not scattered)


class DesignTask(Record):
    """Asks the Architect for a design. `generate` is answered by Design; the other modes by DesignPatch.

    Where `context.answers` has Challenge, that sends a decision back to the PM.
    """

    mode: Literal["generate", "revise", "patch", "reproduce", "vary"]
    prd: Prd
    sdd: Maybe[Sdd] = None
    changes: list[str] = Field(default_factory=list)  # revise: what each new PRD revision changed
    triage: Maybe[Triage] = None  # patch
    report: Maybe[str] = None  # patch: what failed; reproduce: a person's bug report
    cases: list[Case] = Field(default_factory=list)  # vary: those that need other inputs, and their earlier twins
    is_shown_whole: bool = Field(default=False, exclude_if=lambda whole: not whole)  # revise: no unit is outlined

    @property
    def abridged_design(self) -> Design | None:
        """Returns the design without the shapes copied from the requirement, for a prompt that shows both."""
        return without_copied_shapes(self.sdd.design, self.prd) if self.sdd else None

    @property
    def outlined(self) -> list[str]:
        """Lists the units that a prompt only outlines, since the feedback is about others."""
        may_outline = self.mode == "revise" and not self.is_shown_whole
        return untouched_units(self.sdd, self.prd) if self.sdd and may_outline else []

    def overwrites_unseen(self, answer: Record, read: Collection[str]) -> bool:
        """Says whether an answer replaces something of a unit that was outlined, and is not among those `read`."""
        if not (self.sdd and isinstance(answer, DesignPatch)):
            return False
        return not overwritten_units(self.sdd.design, answer).difference(read).isdisjoint(self.outlined)

    @property
    def shown_design(self) -> dict[str, Any]:
        design = self.abridged_design
        return with_outlines(design, self.outlined) if design else {}

    @property
    def shown_requirements(self) -> list[Requirement]:
        return requirements_beside(self.sdd.design, self.prd, self.outlined) if self.sdd else []

    def shown_units(self, unit_ids: Collection[str]) -> dict[str, Any]:
        """Returns these units whole, with their cases, and their requirements that the prompt left out."""
        if not (design := self.abridged_design):
            return {}
        shown, still_outlined = self.shown_requirements, set(self.outlined) - set(unit_ids)
        requirements = [each for each in requirements_beside(design, self.prd, still_outlined) if each not in shown]
        return {"requirements": {each.id: each.text for each in requirements}, **part_of(design, unit_ids)}


class UnitTask(Record):
    """Holds what Coder and Tester are both told. Neither may see an integration case."""

    prd: Prd
    unit: UnitDesign | ChangeUnit  # of new software, or of a change
    requirements: list[PlannedRequirement]  # those that this work must meet
    recipe: Recipe
    guides: dict[str, str] = Field(default_factory=dict)  # the repository's AGENTS.md and the like, by path
    files: dict[str, str | None]  # that it will surely open, with the text of those that are shown whole
    excerpts: list[Excerpt] = Field(default_factory=list)  # of those that are shown in part

    # Only new software has these.
    paths: list[str] = Field(default_factory=list)  # of the unit's code, from the repository's top
    conventions: Maybe[Conventions] = None
    dependencies: list[UnitDesign] = Field(default_factory=list)
    brief: Maybe[Brief] = None  # the unit and those two as a prompt shows them, with what has changed
    guide: str = ""  # the stack's, for this role
    migrations: list[str] = Field(default_factory=list)  # their names, from which the next number follows
    abridged_requirement: Maybe[str] = None  # without the parts of an OpenAPI document that only other units concern
    reports: list[str] = Field(default_factory=list)  # people's words about the bugs that it must mend

    # Only a change has these.
    others: list[ChangeUnit] = Field(default_factory=list)
    habits: list[str] = Field(default_factory=list)  # of the repository, as the PM found them
    situation: list[str] = Field(default_factory=list)  # the paths that the change has touched so far


class CodeTask(UnitTask):
    """Asks the Coder for a unit's code, and is answered by Done, Dispute or Blame."""

    mode: Literal["implement", "retry", "revise", "repair"]
    approach: str = ""  # notes from the plan, which nobody has tried
    subjects: list[str] = Field(default_factory=list)  # of the recent commits
    has_code: bool = False  # what it last handed in is in the workspace
    has_tests: bool = False  # the Tester's new files are in the workspace
    history: list[RunResult] = Field(default_factory=list)  # failed runs, oldest first
    evidence: Maybe[str] = None
    rulings: list[str] = Field(default_factory=list)
    may_dispute: bool
    may_blame: bool


class SuiteTask(UnitTask):
    """Asks the Tester for a unit's tests.

    It answers with Coverage, or with Done if each test's name holds its criterion. `dispute` is answered by Ruling or
    Coverage, and `reproduce` by Reproduced or NotReproduced.
    """

    mode: Literal["write", "revise", "review", "strengthen", "regression", "dispute", "reproduce"]
    concern: str = ""  # the findings, the evidence, the dispute or the report that the mode is about
    coverage: Maybe[Coverage] = None  # its last answer, whose files are in the workspace


class Done(Record):
    """The files are ready."""

    summary: str = Field(description="The commit message, if you wrote code")


class Dispute(Record):
    """A test contradicts the contract."""

    test: str
    quote: Text = Field(description="Exact words of the request, the plan or a contract")
    reason: Text


class Blame(Record):
    """A dependency breaks its contract, or yours can't be met."""

    culprit: str = Field(description="A dependency's id, or 'contract'")
    reason: Text = Field(description="What you ran and saw")


class Ruling(Record):
    """Your ruling on the dispute."""

    test_was_wrong: bool = Field(description="If true, you have corrected it in the workspace")
    reason: Text


class Build(Record):
    """Names a commit of new software, with the design that it was built to."""

    design: Design
    commit: str
    recipe: Recipe
    root: str = "."  # the folder of the repository that it lives in

    @property
    def release(self) -> Release:
        runtime = self.design.unit(self.design.entry).runtime
        health = (runtime.health or "/health") if runtime.kind == "service" else None
        return Release(commit=self.commit, recipe=self.recipe, root=self.root, health=health)


class IntegrationTask(Record):
    """Asks the Integrator to play the cases on a build, and is answered by Playback."""

    mode: Literal["integrate"] = "integrate"
    base: str  # a commit that the builds are close to
    build: Build
    cases: list[Case]  # with fresh values filled in
    previous: Maybe[Build] = None  # the last shipped version
    timeout_s: float


class TriageTask(Record):
    """Asks the Bug-triager why a run failed, and is answered by Diagnosis."""

    mode: Literal["integration", "blame"]
    prd: Prd
    design: Maybe[Design] = None  # of new software
    units: list[ChangeUnit] = Field(default_factory=list)  # of a change
    run_id: str
    result_path: str
    involves: list[str]  # the units that were called
    cases: list[str] = Field(default_factory=list)  # that failed
    files: dict[str, str]  # those that are shown, by path. Evidence may cite any of the product's too
    earlier: list[Triage] = Field(default_factory=list)  # diagnoses that did not end the failures
    may_be_flake: bool = True

    @property
    def abridged_design(self) -> Design | None:
        """Returns the design without the shapes copied from the requirement, for a prompt that shows both."""
        return self.design and without_copied_shapes(self.design, self.prd)


class ReviewTask(Record):
    """Asks a reviewer what the tests of a green version miss, and is answered by Review. It holds no case."""

    mode: Literal["examine"] = "examine"
    prd: Prd
    units: list[UnitDesign]  # of new software
    recipe: Recipe
    root: str  # the folder of the repository that new software lives in
    guides: dict[str, str]  # the repository's AGENTS.md and the like, by path
    reports: list[str]  # people's words about bugs
    has_old_code: bool
    is_follow_up: bool  # the diff is only of what changed since its last review
    paths: list[str]  # that changed
    diff: str  # without the tests and the lock files, and with the short functions that it edits whole
    test_diff: str  # of a change
    changed_settings: list[str]  # manifests, and the settings of test runners
    defects: list[Defect]  # that were shown earlier
    remarks: list[str]  # its own earlier ones


Task = PrdTask | DesignTask | CodeTask | SuiteTask | IntegrationTask | TriageTask | ReviewTask
