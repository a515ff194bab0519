"""Defines what each role is given, and the answers that have no record of their own."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text
from devloop.records.design.brief import Brief, without_copied_shapes
from devloop.records.design.model import Conventions, Design, Sdd, UnitDesign
from devloop.records.integration.cases import Case
from devloop.records.integration.job import Release
from devloop.records.prd.model import Feedback, Prd
from devloop.records.runs import RunResult
from devloop.records.triage import Triage


class PrdTask(Record):
    """Asks the PM for a PRD or a revision of it.

    `init` is answered by PrdDraft, Question, Answer or Decline; `incremental` by PrdRevision, NoChange or Question.
    """

    mode: Literal["init", "incremental"]
    requirement: str
    prd: Maybe[Prd] = None
    feedback: list[Feedback] = Field(default_factory=list)  # the newest last; those before it led to questions
    situation: str = ""  # how the project stands, for answering questions about it
    earlier_answer: Maybe[str] = None  # init: what the PM said in place of a PRD, before it was asked again
    must_build: bool = Field(default=False, exclude_if=lambda must: not must)  # init: a person overruled that answer


class DesignTask(Record):
    """Asks the Architect for a design. `generate` is answered by Design; the other modes by DesignPatch."""

    mode: Literal["generate", "revise", "patch", "reproduce", "vary"]
    prd: Prd
    sdd: Maybe[Sdd] = None
    changes: list[str] = Field(default_factory=list)  # revise: what each new PRD revision changed
    triage: Maybe[Triage] = None  # patch
    report: Maybe[str] = None  # patch: what failed; reproduce: a person's bug report
    cases: list[Case] = Field(default_factory=list)  # vary: those that need other inputs

    @property
    def abridged_design(self) -> Design | None:
        """Returns the design without the shapes copied from the requirement, for a prompt that shows both."""
        return without_copied_shapes(self.sdd.design, self.prd) if self.sdd else None


class UnitTask(Record):
    """Holds what Coder and Tester are both told. Neither may see an integration case."""

    prd: Prd
    conventions: Conventions
    unit: UnitDesign
    dependencies: list[UnitDesign]
    brief: Brief  # the three above as a prompt shows them, with the pins and what has changed
    guide: str  # the stack's, for this role and unit
    files: dict[str, str | None]  # already in the workspace, with the text of those that are short enough to show


class CodeTask(UnitTask):
    """Asks the Coder for a unit's code, and is answered by Done, Dispute or Blame."""

    mode: Literal["implement", "retry", "revise", "repair"]
    history: list[RunResult] = Field(default_factory=list)  # failed runs, oldest first
    evidence: Maybe[str] = None
    rulings: list[str] = Field(default_factory=list)
    may_dispute: bool
    may_blame: bool


class SuiteTask(UnitTask):
    """Asks the Tester for a unit's tests. `dispute` is answered by Ruling; the other modes by Done."""

    mode: Literal["write", "revise", "review", "strengthen", "regression", "dispute"]
    concern: str = ""  # the failures, survivors, evidence or dispute that the mode is about


class Done(Record):
    """The files are ready."""

    summary: str = Field(description="One sentence")


class Dispute(Record):
    """A test contradicts the contract."""

    test: str
    quote: Text = Field(description="Exact words of the contract or requirement")
    reason: Text


class Blame(Record):
    """A dependency breaks its contract, or yours can't be met."""

    culprit: str = Field(description="A dependency's id, or 'contract'")
    reason: Text = Field(description="What you ran and saw")


class Ruling(Record):
    """Your ruling on the dispute."""

    test_was_wrong: bool = Field(description="If true, you have corrected it in the workspace")
    reason: Text


class Build(Release):
    """Names a commit of new software, with the design that it was built to."""

    design: Design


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
    design: Design
    run_id: str
    result_path: str
    involves: list[str]  # the units that were called
    cases: list[str] = Field(default_factory=list)  # that failed
    files: dict[str, str]  # all that evidence may cite, by path
    earlier: list[Triage] = Field(default_factory=list)  # diagnoses that did not end the failures
    may_be_flake: bool = True

    @property
    def abridged_design(self) -> Design:
        """Returns the design without the shapes copied from the requirement, for a prompt that shows both."""
        return without_copied_shapes(self.design, self.prd)


Task = PrdTask | DesignTask | CodeTask | SuiteTask | IntegrationTask | TriageTask
