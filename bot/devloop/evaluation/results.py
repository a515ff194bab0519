"""Defines what is stored of an attempt, and what is reported."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Record
from devloop.records.proof.recipe import Recipe
from devloop.records.roles.agent_state import RoleName
from devloop.records.state.project import Budgets, Usage

Builder = Literal["devloop", "baseline"]


class Conditions(Record):
    """Holds all besides a task's words that decides what is built. A result counts only under the same conditions."""

    version: str  # DevLoop's
    models: dict[RoleName, str]  # the baseline has the Coder's
    backends: dict[RoleName, str]  # the baseline is always the built-in agent
    budgets: Budgets
    isolated: bool  # with no sandbox, an agent could have read the tests
    digests: dict[Builder, str]  # for each that takes part, of all that bears on it: prompts and plugins too


class Stop(Record):
    """Says why a builder did not get through every round."""

    round: int  # the requirement is 1
    reason: str  # as a project's `blocked_reason`
    detail: str
    outside: bool  # no fault of the builder's, so the attempt is not scored and goes on in the next run


class Candidate(Record):
    """Is what a builder hands over: a tree with `run` at its top, and the recipe that installs it."""

    files: dict[str, bytes]
    recipe: Recipe


class Built(Record):
    folder: str  # where a person can look at the work
    usage: Usage
    stop: Stop | None = None
    candidate: Candidate | None = Field(default=None, exclude=True)

    @property
    def is_over(self) -> bool:
        return not (self.stop and self.stop.outside)


class Score(Record):
    started: bool
    trouble: str | None = None  # why it did not start, or the tests did not finish
    passed: list[str]
    failed: dict[str, str]  # each with its cause


class Result(Record):
    """Records one builder's attempt at one task."""

    tokens: int
    usage: Usage
    seconds: float
    stop: Stop | None
    score: Score | None  # none if the attempt can't be scored yet
    folder: str
    log: str | None  # what the tests and the release printed


class TaskReport(Record):
    name: str
    rounds: int
    tests: int
    pass_on_nothing: list[str]  # tests that a release which does nothing passes
    results: dict[Builder, Result | None]  # none if it was not begun


class Total(Record):
    tasks: int
    started: int
    passed: int
    tests: int
    tokens: int
    usage: Usage
    seconds: float


class Report(Record):
    format: Literal[1] = 1
    conditions: Conditions
    tasks: list[TaskReport]
    totals: dict[Builder, Total]  # over the tasks that every builder has a score for

    @property
    def is_complete(self) -> bool:
        return all(total.tasks == len(self.tasks) for total in self.totals.values())


def report_of(conditions: Conditions, tasks: list[TaskReport]) -> Report:
    comparable = [task for task in tasks if all(result and result.score for result in task.results.values())]
    totals = {builder: _total(comparable, builder) for builder in tasks[0].results}
    return Report(conditions=conditions, tasks=tasks, totals=totals)


def _total(tasks: list[TaskReport], builder: Builder) -> Total:
    results = [result for task in tasks if (result := task.results[builder])]
    scores = [result.score for result in results if result.score]
    return Total(
        tasks=len(tasks),
        started=sum(score.started for score in scores),
        passed=sum(len(score.passed) for score in scores),
        tests=sum(task.tests for task in tasks),
        tokens=sum(result.tokens for result in results),
        usage=sum((result.usage for result in results), Usage()),
        seconds=round(sum(result.seconds for result in results), 1),
    )
