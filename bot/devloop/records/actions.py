"""Defines what a command can ask of the engine. The engine says so if it doesn't apply."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from devloop.records.base import Maybe, Record, Text
from devloop.records.messages import Notice
from devloop.records.state.project import BudgetName, Dollars

ResumeChoice = Literal["resume_from_step", "restart_fresh", "abort", "commit_as_wip", "reset_hard", "manual_inspect"]


class Resume(Record):
    target: Maybe[str] = None  # a unit or a role
    choice: Maybe[ResumeChoice] = None


class Start(Record):
    """Build after all, though the PM answered or declined."""


class Pause(Record):
    pass


class Abandon(Record):
    pass


class SignOff(Record):
    pass


class Approve(Record):
    pass


class SetBudget(Record):
    name: BudgetName
    value: PositiveInt | Dollars
    at_least: bool = False  # a budget that is higher already is left as it is

    @model_validator(mode="after")
    def _only_dollars_have_fractions(self) -> Self:
        if self.name != "cost_budget_usd" and self.value % 1:
            raise ValueError(f"{self.name} is a whole number")
        return self


class ReportBug(Record):
    text: Text


class CloseBug(Record):
    bug_id: str
    status: Literal["wontfix", "duplicate"]
    note: Text
    duplicate_of: Maybe[str] = None


class GiveFeedback(Record):
    text: Text
    addressed: bool = True  # if not, it is set aside while DevLoop is not listening


class WithdrawFeedback(Record):
    message_id: Maybe[str] = None  # by default the last that its author wrote


class Reply(Record):
    notice: Notice


Action = (
    Start
    | Resume
    | Pause
    | Abandon
    | SignOff
    | Approve
    | SetBudget
    | ReportBug
    | CloseBug
    | GiveFeedback
    | WithdrawFeedback
    | Reply
)
