"""Defines the plan for a change, and the answers that make it.

Descriptions are written for the model that fills these in.
"""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text
from devloop.records.design.model import UnitId
from devloop.records.prd.model import Language, Reply

RequirementKind = Literal["changes", "preserves", "untestable"]


class PlannedRequirement(Record):
    id: str = Field(pattern=r"^(R|[a-z-]+\.(AC|FIX))[1-9]\d*$")  # in new software, after its unit: `links-be.AC1`
    text: Text
    kind: RequirementKind = "changes"


class Place(Record):
    path: Text
    first_line: int = Field(default=1, ge=1)
    last_line: Maybe[int] = Field(default=None, ge=1)


class Plan(Record):
    """The plan for the change."""

    language: Language = "en"
    title: Text = Field(description="Of the pull request, in the style of the recent commits")
    summary: Text = Field(description="For the maintainer: what changes and why, in 1 to 3 sentences")
    requirements: list[PlannedRequirement] = Field(min_length=1)
    decisions: list[str] = Field(default_factory=list)
    approach: str = ""
    places: list[Place] = Field(default_factory=list)
    conventions: list[str] = Field(default_factory=list)
    needs_architect: bool = False
    cannot_do: list[str] = Field(default_factory=list)
    pull_request: str = Field(
        default="", description="The template filled in, if any. Describe with `summary`, verbatim"
    )
    reply: Reply = ""


class PlanRevision(Record):
    """The feedback changes the plan. What you leave out stays; a list that you give replaces the old one."""

    change: Text = Field(description="What changes, in one sentence")
    requirements: list[PlannedRequirement] = Field(default_factory=list, description="Only the new and the reworded")
    removed: list[str] = Field(default_factory=list, description="Ids of requirements that no longer hold")
    supersedes: list[str] = Field(default_factory=list, description="People's exact words that no longer hold")
    approach: str = ""
    places: list[Place] = Field(default_factory=list)
    needs_architect: bool = False
    title: Maybe[Text] = None
    summary: Maybe[Text] = None
    decisions: Maybe[list[str]] = None
    conventions: Maybe[list[str]] = None
    cannot_do: Maybe[list[str]] = None
    pull_request: Maybe[str] = None
    reply: Reply = ""

    def applied_to(self, plan: Plan) -> Plan:
        """Returns the plan as revised. A reworded requirement keeps its place."""
        merged = {each.id: each for each in (*plan.requirements, *self.requirements)}
        given = {name: new for name, new in self if name in Plan.model_fields and new is not None}
        requirements = [each for each in merged.values() if each.id not in self.removed]
        return plan.but(**given | {"requirements": requirements})


class ChangeUnit(Record):
    id: UnitId = Field(description="Such as parser-be. It ends in -be, -fe, -mw or -db")
    summary: Text = Field(description="What it does, with the exact signatures that other units will use")
    paths: list[Text] = Field(description="Files and folders that only its Coder changes. Not tests")
    depends_on: list[str] = Field(default_factory=list)
    requirements: list[str] = Field(description="Ids of those that can be tested once it and its dependencies are done")

    def owns(self, path: str) -> bool:
        """Tells whether a path is one of the unit's, or lies in one."""
        return any(f"{path}/".startswith(f"{each.removeprefix('./').rstrip('/')}/") for each in self.paths)


class Split(Record):
    """The units of the change."""

    units: list[ChangeUnit] = Field(min_length=1)
