"""Defines what each role is given for a change, and the answers that have no record of their own."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text
from devloop.records.change.model import OldTestEdit
from devloop.records.change.plan import ChangeUnit, Plan, PlannedRequirement, PlanRevision
from devloop.records.change.pull import CiDiagnosis, FailedCheck, LineComment
from devloop.records.prd.model import Feedback, Prd
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.references import Reference
from devloop.records.roles.triage import Triage


class Excerpt(Record):
    """Holds lines of a repository's file. The text is empty if they did not fit."""

    path: str
    first_line: int = 1
    last_line: int = 0
    total_lines: int = 0
    text: str = ""


class Survey(Record):
    """Holds a first look at a repository, which saves the requests that it would take."""

    outline: str
    guides: dict[str, str]  # AGENTS.md and the like, by path
    subjects: list[str]  # of the recent commits
    template: str  # of pull requests
    hits: str  # lines that hold the names which people used
    code: list[Excerpt] = Field(default_factory=list)  # the definition that clearly best matches people's words
    next_best: str = ""  # other definitions that do, each with its lines


class RecipeTask(Record):
    """Asks the Integrator for a recipe. It answers with RecipeProposal or NoRecipe."""

    mode: Literal["recipe"] = "recipe"
    outline: str
    files: list[Excerpt]  # manifests and CI files
    failure: str  # of what the rules proposed


class PlanTask(Record):
    """Asks the PM for a plan.

    It answers `plan` with Plan, Answer or Decline, `replan` with PlanRevision or NoChange, or asks. It answers
    `threads` with ThreadAnswers.
    """

    mode: Literal["plan", "replan", "threads"]
    requirement: str
    feedback: list[Feedback]  # the newest last; those before it led to questions
    survey: Survey
    recipe: Recipe
    prd: Maybe[Prd] = None  # replan: people's earlier words
    plan: Maybe[Plan] = None
    situation: str = ""
    earlier_answer: Maybe[str] = None  # what the PM said in place of a plan, before it was asked again
    must_build: bool = False  # a person overruled that answer
    references: list[Reference] = Field(default_factory=list, exclude_if=lambda none: not none)  # of people's words
    threads: list[LineComment] = Field(default_factory=list)  # of the review, or of the batch that it begins
    is_scattered: bool = Field(default=False, exclude_if=lambda scattered: not scattered)  # as in PrdTask


class SplitTask(Record):
    """Asks the Architect to split a change into units. It answers with Split."""

    mode: Literal["split"] = "split"
    prd: Prd
    requirements: list[PlannedRequirement]  # those that are not met yet
    conventions: list[str]
    outline: str
    files: list[Excerpt]
    unfinished: list[ChangeUnit]  # a unit that keeps its id keeps its draft
    triage: Maybe[Triage] = None


class CiTask(Record):
    """Asks the Bug-triager why the repository's own CI failed. It answers with CiDiagnosis."""

    mode: Literal["ci"] = "ci"
    title: str
    checks: list[FailedCheck]
    diff: str  # of the whole change
    files: list[Excerpt]  # of the CI
    recipe: Recipe
    earlier: list[CiDiagnosis]  # after which it still fails


class RepairTask(Record):
    """Asks a Coder or a Tester to resolve a conflict or to fix CI. It answers with Done or CannotRepair."""

    mode: Literal["resolve", "fix_ci"]
    is_tester: bool
    is_last: bool  # no other role edits after it
    prd: Prd
    requirements: list[PlannedRequirement]
    guides: dict[str, str]
    recipe: Recipe
    subjects: list[str]  # of the recent commits
    paths: list[str]
    material: dict[str, str]  # each side's diff, or each check's output
    diagnosis: Maybe[CiDiagnosis] = None


ChangeTask = RecipeTask | PlanTask | SplitTask | CiTask | RepairTask


class RecipeProposal(Record):
    """How the repository is installed and tested. It is replayed on a clean checkout."""

    environments: list[Environment] = Field(min_length=1)


class NoRecipe(Record):
    """The repository has no tests, or they can't be run here."""

    reason: Text


class Reproduced(Record):
    """Your new tests fail because of the bug."""

    requirement: Text = Field(description="The right behaviour, in one sentence")
    tests: list[str] = Field(min_length=1, description="Such as path/to/file::name")
    edits: list[OldTestEdit] = Field(default_factory=list, description="Old tests that asserted the bug")


class NotReproduced(Record):
    """The code does not behave as reported."""

    reason: Text = Field(description="To the person: what you ran and saw")


class CannotRepair(Record):
    """It can't be done within the rules, or people must choose."""

    reason: Text = Field(max_length=1000, description="To the maintainer: what stands in the way")


class ThreadAnswer(Record):
    thread: int
    requirements: list[str] = Field(default_factory=list, description="Ids of those in `revision` that it asks for")
    reply: str = Field(default="", max_length=1500)


class ThreadAnswers(Record):
    """Your answer to the review."""

    threads: list[ThreadAnswer]
    revision: Maybe[PlanRevision] = None
    reply: str = ""
