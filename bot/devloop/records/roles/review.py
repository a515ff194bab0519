"""Defines what a reviewer answers, and what a project keeps of it. Descriptions are written for the model."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text


class Objection(Record):
    problem: Text = Field(max_length=600, description="What happens, and what should, in a sentence or two")
    path: Text = Field(max_length=500, description="The file at fault")
    command: Text = Field(max_length=6000, description="As for `run`. It prints what the code does")
    shows: Text = Field(
        max_length=500, description="Exact text that it prints on the new code, and would not once that is right"
    )
    quote: str = Field(default="", description="If the old code does the same: people's exact words against it")


class Challenge(Record):
    """A decision of the PRD is unsafe, can't be built, or goes against people's words."""

    decision: Text = Field(max_length=1000, description="Its exact words")
    reason: Text = Field(max_length=600)
    quote: str = Field(default="", description="People's exact words that it contradicts, if any")


class Review(Record):
    """Your review. With nothing to say, it is empty."""

    objections: list[Objection] = Field(default_factory=list, max_length=5)
    challenges: list[Challenge] = Field(default_factory=list, max_length=5)
    remarks: list[str] = Field(default_factory=list, max_length=5)
    outdated: list[str] = Field(default_factory=list, description="Earlier remarks that no longer hold")


class Defect(Record):
    """Holds an objection whose command showed, in DevLoop's own run, what was said."""

    reviewer: str
    objection: Objection
    commit: str  # that it was last run on
    new_output: str
    old_output: Maybe[str] = None  # absent if there is no old code
    status: Literal["open", "fixed"] = "open"  # `fixed` once the command no longer shows it
    bug_id: Maybe[str] = None
    requirement: Maybe[str] = None  # the id of its last repair's
    given_up: str = ""  # why it gets no further repair, as a sentence

    @property
    def evidence(self) -> str:
        """Gives the problem and the command, with the old code's output beside the new code's."""
        said = self.objection
        old = [] if self.old_output is None else [f"On the old code it prints:\n{self.old_output}"]
        new = f"On the new code it prints:\n{self.new_output}"
        return "\n\n".join([f"{said.path}: {said.problem}", f"$ {said.command}", *old, new])


class Reviewed(Record):
    """Says how far one reviewer has come."""

    landings: int = -1  # the project's, when it was last called
    commit: Maybe[str] = None  # the last that it reviewed
    failure: str = ""  # why its last call gave no review
    remarks: list[str] = Field(default_factory=list)


class Reviews(Record):
    """Holds the state of a project's reviews."""

    landings: int = 0  # how often a unit has changed the code, but for repairs of the whole
    by: dict[str, Reviewed] = Field(default_factory=dict)  # by reviewer
    defects: list[Defect] = Field(default_factory=list)
    challenges: list[Challenge] = Field(default_factory=list)  # only those that the PM must yet weigh have a quote
    rounds: int = 0  # that objections have cost since the last version
    pm_was_challenged: bool = False  # by the Architect, since the last version


class ShippedReview(Record):
    """Holds what the reader of a version is told of its review."""

    reviewers: list[str]  # that saw this code
    is_behind: bool = False  # commits were added after one of them last did
    defects: list[Defect] = Field(default_factory=list)
    remarks: list[str] = Field(default_factory=list)

    @property
    def open_defects(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.status == "open"]
