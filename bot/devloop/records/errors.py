"""Sorts errors by who can put them right."""

from collections.abc import Sequence


class UsageError(Exception):
    """A person made a mistake. The message names the fix."""


class ProjectActive(UsageError):
    """A project can't be deleted, because it has neither ended nor been paused."""


class IllegalTransition(Exception):
    """A state machine was asked for a move that it doesn't have."""


class InvalidAnswer(Exception):
    """A role's answer was wrong in form or meaning, and asking again did not help."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


class Rejected(Exception):
    """Something that a role wrote can't be used. The message is for that role."""


class AgentTimeout(Exception):
    """A call ran out of wall-clock time or of requests."""


class ProviderError(Exception):
    """The model can't be had, and waiting (where it could help) did not. It is never a unit's fault."""

    def __init__(self, *args: object, is_resumable: bool = False) -> None:
        super().__init__(*args)
        self.is_resumable = is_resumable  # the conversation was not the cause, so the call can go on from it


class DiskFull(OSError):
    """Too little disk space is left for a result to be trusted."""


class EnvironmentFault(Exception):
    """The package index or the sandbox failed. It is never a unit's fault."""


class BudgetSpent(Exception):
    """A budget of the project, or the account's daily cap, allows no further request."""


class CostBudgetSpent(BudgetSpent):
    """The project's dollars are spent."""


class DailyCapReached(BudgetSpent):
    """The account's cap is reached, which no command on one project can raise."""
