"""Scores the reviewers on changes that pass their tests, of which some have a planted defect.

Each change goes through a real project. Only its PM, Coder and Tester are replaced, by roles that hand the change in.
"""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from typing import Literal

from pydantic import Field

from devloop.api import Context, Coverage, Done, Plan, PlanTask, Record, RoleName
from devloop.concurrency import stop_all
from devloop.engine.engine import Engine
from devloop.engine.plugins import Registration
from devloop.engine.review.rules import shows
from devloop.engine.review.runs import COMMAND_LIMIT_S, as_test_command
from devloop.engine.services import Services
from devloop.evaluation.attempt import Attempt, stored
from devloop.evaluation.bases import project_for, run_on
from devloop.evaluation.results import Conditions
from devloop.evaluation.tasks import Task
from devloop.records.change.plan import PlannedRequirement
from devloop.records.change.tasks import ChangeTask
from devloop.records.roles.review import Defect
from devloop.records.roles.tasks import UnitTask
from devloop.records.state.project import Usage
from devloop.records.state.shipment import Shipment
from devloop.records.text import one_line
from devloop.store import files, layout
from devloop.store.data_dir import DataDir

_SCORE = "review.json"


class ReviewScore(Record):
    name: str
    defect: str  # the one that was planted, if any
    trouble: str = ""  # why it has no score
    objections: list[Defect] = Field(default_factory=list)  # that DevLoop confirmed
    caught: bool = False  # the command of one of them no longer shows it once the planted defect is fixed
    costs_round: bool = False  # of repairs, or of the PM
    remarks: list[str] = Field(default_factory=list)
    usage: Usage = Usage()
    folder: str = ""


class ReviewReport(Record):
    format: Literal[1] = 1
    conditions: Conditions
    reviews: list[ReviewScore]

    @property
    def is_complete(self) -> bool:
        return not any(each.trouble for each in self.reviews)


@dataclass(frozen=True)
class _Author:
    """Plays one of the roles that make a task's change, and asks no model."""

    name: RoleName
    task: Task

    async def run_change(self, task: ChangeTask, context: Context) -> Record:
        assert isinstance(task, PlanTask)
        title = one_line(task.requirement.partition("\n")[0], 100)
        return Plan(title=title, summary=title, requirements=[PlannedRequirement(id="R1", text="As requested above.")])

    async def run(self, task: UnitTask, context: Context) -> Record:
        assert context.workspace
        for path, content in self.task.change.items():
            if task.recipe.is_test(path) == (self.name == "tester"):
                await context.workspace.run(f"install -D -m 644 /dev/stdin {shlex.quote(f'./{path}')}", stdin=content)
        if self.name == "tester":  # they must pass, and what they prove is not what is scored
            return Coverage(tests={}, untested={"R1": "The task brings its own tests."})
        return Done(summary=task.prd.content.title)


@dataclass(frozen=True)
class ReviewEvaluation:
    root: Path
    tasks: Sequence[Task]
    conditions: Conditions
    services: Services
    open_engine: Callable[[Path, Services], AbstractAsyncContextManager[Engine]]
    show: Callable[[str], None]

    async def run(self, *, fresh: bool = False) -> None:
        """Has all the changes that lack a score reviewed at once."""
        with DataDir(self.root).owned():
            due = [each for each in map(self._attempt, self.tasks) if fresh or self._score(each).trouble]
            reviews = [asyncio.create_task(self._review(attempt)) for attempt in due]
            try:
                await asyncio.gather(*reviews)
            finally:
                await stop_all(reviews)

    def report(self) -> ReviewReport:
        return ReviewReport(
            conditions=self.conditions, reviews=[self._score(self._attempt(each)) for each in self.tasks]
        )

    def _attempt(self, task: Task) -> Attempt:
        return Attempt.at(self.root, task, "devloop", self.conditions)

    @staticmethod
    def _score(attempt: Attempt) -> ReviewScore:
        unscored = ReviewScore(name=attempt.task.name, defect=attempt.task.manifest.defect, trouble="It did not end.")
        return stored(attempt.folder / _SCORE, ReviewScore) or unscored

    async def _review(self, attempt: Attempt) -> None:
        task, options, plugins = attempt.task, self.services.options, self.services.plugins
        attempt.set_aside()
        authors = {name: _Author(name, task) for name in ("pm", "coder", "tester")}
        registered = [*plugins.registrations, Registration("roles", "pm", authors["pm"], "the task")]
        spent = attempt.spent_by_others(self.services.clock().astimezone(UTC).date())
        services = replace(
            self.services,
            plugins=replace(plugins, roles={**plugins.roles, **authors}, registrations=registered),
            options=replace(options, review=True, review_rounds=0, daily_token_cap=options.daily_token_cap - spent),
        )
        async with self.open_engine(attempt.folder, services) as engine:
            project = await project_for(engine, task.words.requirement, task.base)
            await engine.at_rest(project.id)
            score = await _scored(engine, project.id, task)
        files.replace(attempt.folder / _SCORE, score.to_file())
        self.show(f"{task.name}: {score.trouble or 'reviewed'}")


async def _scored(engine: Engine, project_id: str, task: Task) -> ReviewScore:
    state, folder = engine.snapshot(project_id), engine.data.folder(project_id)
    score = ReviewScore(
        name=task.name, defect=task.manifest.defect, usage=state.project.total_usage, folder=str(folder.root)
    )
    if not state.project.shipped_tag:
        said = [state.stop.headline, *state.stop.lines] if state.stop else []
        return score.but(trouble=one_line(" ".join(["The change did not get to its review.", *said]), 600))
    if failures := [each.failure for each in state.change.reviews.by.values() if each.failure]:
        return score.but(trouble=f"The review failed: {failures[0]}")
    shipped = folder.read(layout.shipment(state.project.shipped_tag), Shipment).change
    if not (shipped and shipped.review):
        return score.but(trouble="The base's settings turn reviews off.")

    async def is_cured(defect: Defect) -> bool:
        recipe, fixed = (
            as_test_command(shipped.base.recipe, defect.objection.command),
            {**task.base, **task.change, **task.fixed},
        )
        store = engine.object_store(state.project)
        ran = await run_on(engine.services.environments, store, task.base, fixed, recipe, COMMAND_LIMIT_S)
        return not (shows(defect.objection, ran.test) or ran.test.timed_out)

    defects = shipped.review.defects
    return score.but(
        objections=defects,
        caught=bool(task.fixed) and any([await is_cured(each) for each in defects]),
        costs_round=bool(defects or state.change.reviews.challenges),
        remarks=shipped.review.remarks,
    )
