"""Defines the engine's bookkeeping, stored as `progress.json`: what is still to do, and what it has counted."""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime, Field, NonNegativeInt

from devloop.records.base import Maybe, Record
from devloop.records.change.pull import PullState
from devloop.records.design.model import DesignPatch
from devloop.records.integration.cases import Case
from devloop.records.messages import Notice
from devloop.records.prd.model import Feedback
from devloop.records.roles.triage import Triage
from devloop.records.state.project import BlockedReason


class Commit(Record):
    kind: Literal["init", "prd", "sdd", "code", "triage", "integ", "release", "wip"]
    subject: str
    author: str
    paths: list[str]


class PendingTriage(Record):
    """Names a failed run that waits for triage: an integration run, or a unit's run whose Coder blames another."""

    run_id: str
    unit_id: Maybe[str] = None


class Repairs(Record):
    """Holds what the caps on L2 count, since the last PRD revision, ship or `/resume`."""

    flakes: int = 0  # in a row
    impl_bugs: int = 0
    failures: dict[str, int] = Field(default_factory=dict)  # by the digest of what failed
    passes_owed: int = 0  # a failed assertion is a flake only once it has passed this many more times
    diagnoses: list[Triage] = Field(default_factory=list)


class Stop(Record):
    reason: BlockedReason
    notice: Notice


class DaySpend(Record):
    day: date  # in UTC
    tokens: NonNegativeInt

    def on(self, day: date) -> int:
        return self.tokens if day == self.day else 0


class Cursors(Record):
    """Says how far the project has come in its logs, calls, runs and tags."""

    messages_read: int = 0
    last_spend: Maybe[DaySpend] = None  # on the last day with a request
    last_event_id: int = 0
    last_notice_id: int = 0
    calls: dict[str, int] = Field(default_factory=dict)  # ended calls, by agent key and mode
    runs: dict[str, int] = Field(default_factory=dict)  # today's, by the start of their ids
    tags: list[str] = Field(default_factory=list)  # made so far, oldest first
    approved_rev: int = 0  # of the PRD
    steered_at: Maybe[AwareDatetime] = None  # when the last command that took effect was written


class Conversation(Record):
    """Holds what people have said that no PRD revision holds yet, and what the PM has said back."""

    feedback: list[Feedback] = Field(default_factory=list)  # waiting, oldest first
    set_aside: list[Feedback] = Field(default_factory=list)  # said while DevLoop was not listening, oldest first
    questioned: list[Feedback] = Field(default_factory=list)  # read, but waiting for an answer
    withdrawn: list[str] = Field(default_factory=list)  # the ids of comments that were taken back
    question: Maybe[str] = None
    answer: Maybe[str] = None  # what the PM last said in place of a PRD
    images_seen: list[str] = Field(default_factory=list)  # the addresses of those that the PM's model was shown
    few_images: bool = Field(default=False, exclude_if=lambda few: not few)  # that model did not take a batch's
    must_build: bool = False  # a person has asked for a build after that answer

    @property
    def withdrawable(self) -> list[Feedback]:
        """Lists the waiting comments, but for the answer to a question, which would leave that open."""
        return self.feedback[1:] if self.question else self.feedback


class Backlog(Record):
    """Holds the work that is due between a PRD revision and its tag."""

    changes: list[str] = Field(default_factory=list)  # PRD revisions that the design doesn't have yet
    redesign: Maybe[Triage] = None  # the diagnosis that the Architect must patch the design for
    redesign_for: Maybe[str] = None  # what failed, in words
    reports: list[str] = Field(default_factory=list)  # ids of people's bugs that have no case yet
    reproduction: Maybe[tuple[str, DesignPatch]] = None  # a bug and commit, with its cases that are not played yet
    to_triage: list[PendingTriage] = Field(default_factory=list, alias="troubles")
    repairs: Repairs = Repairs()
    failed_cases: dict[str, str] = Field(default_factory=dict)  # those with fixed inputs, and the commit they failed on
    twins: dict[str, list[Case]] = Field(default_factory=dict)  # theirs, with other inputs, by commit and design
    incoming: Maybe[str] = None  # people's commit that is not merged yet
    commits: list[Commit] = Field(default_factory=list)  # written to the tree, not yet to git
    unshipped: list[str] = Field(default_factory=list)  # what each design revision since the last tag changed
    to_ship: Maybe[str] = None  # the integration run that passed
    pull: PullState = Field(default=PullState(), exclude_if=lambda pull: pull == PullState())


class Waiting(Record):
    """Says why the project is stopped, and the stops that it may go back to."""

    stop: Maybe[Notice] = None
    queued_at: Maybe[AwareDatetime] = None
    resumed_by_itself_at: Maybe[str] = None  # a digest of how far the work had come
    closed: bool = False  # the issue that the project came from
    shelved: Maybe[Stop] = None  # the stop that it goes back to when the issue is reopened
    woken_from: Maybe[Stop] = None  # where to go back to if the feedback that woke the project changes nothing


class Progress(Waiting, Backlog, Conversation, Cursors):
    """Joins all four groups of fields, which `progress.json` holds side by side."""
