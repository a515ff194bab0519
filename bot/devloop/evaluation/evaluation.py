"""Runs a whole evaluation: it checks every task, then builds and scores each in turn.

Whatever is on disk is not done again.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from devloop.comments.parser import parse_comment
from devloop.engine.engine import Engine
from devloop.engine.services import Services
from devloop.evaluation.attempt import Attempt, short, stored
from devloop.evaluation.baseline import build_alone
from devloop.evaluation.baseline_journal import spent_alone
from devloop.evaluation.pipeline import build_with_roles, spent_by_roles
from devloop.evaluation.results import Built, Conditions, Report, Stop, TaskReport, report_of
from devloop.evaluation.scorer import HiddenTests, Scorer
from devloop.evaluation.tasks import Task
from devloop.records.base import digest, tree_digest
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.records.text import one_line
from devloop.store import files
from devloop.store.data_dir import DataDir

# One may be that task's own bad luck. After two, each further attempt would only wait out the same outage.
_MOST_HELD_UP_IN_A_ROW = 2
_SPENT = {"devloop": spent_by_roles, "baseline": spent_alone}
_CAPPED = "The daily cap is reached. Go on after midnight UTC, or raise DEVLOOP_DAILY_TOKEN_CAP."


@dataclass(frozen=True)
class Evaluation:
    root: Path
    tasks: Sequence[Task]
    conditions: Conditions
    services: Services
    scorer: Scorer
    open_engine: Callable[[Path, Services], AbstractAsyncContextManager[Engine]]
    show: Callable[[str], None]  # is given progress, which may hold a model's words

    async def run(self, *, fresh: bool = False) -> None:
        """Builds and scores the tasks.

        No model is asked until every task is known to be sound. Raises UsageError and EnvironmentFault.
        """
        for task in self.tasks:
            self._check_feedback(task)
        with DataDir(self.root).owned():
            await self.services.sandbox.check()
            exams = {task.name: await self._hidden_tests(task, fresh=fresh) for task in self.tasks}
            attempts = [attempt for task in self.tasks for attempt in self._attempts(task)]
            for attempt in attempts if fresh else []:
                attempt.set_aside()
            held_up = 0
            for attempt in attempts:
                if not _is_built(attempt) and held_up < _MOST_HELD_UP_IN_A_ROW:
                    attempt.keep_built(built := await self._build(attempt))
                    held_up = 0 if built.is_over else held_up + 1
                if _is_built(attempt) and not attempt.score:
                    await self._score(attempt, exams[attempt.task.name])

    def report(self) -> Report:
        """Reports what is on disk, so it also works after an interruption."""
        return report_of(self.conditions, [self._task_report(task) for task in self.tasks])

    def _check_feedback(self, task: Task) -> None:
        """Refuses feedback that holds a command, which DevLoop would obey and the baseline take for text."""
        commands = list(self.services.plugins.commands.values())
        for path, text in zip(task.feedback_files, task.words.feedback, strict=True):
            comment = parse_comment(text, commands)
            if comment.calls:
                name = comment.calls[0][0].name
                raise UsageError(f"{path}: a line is read as the command /{name}. Put it in `backticks`.")
            if not comment.feedback:
                raise UsageError(f"{path}: as a comment, this says nothing that DevLoop would take as feedback.")

    async def _hidden_tests(self, task: Task, *, fresh: bool) -> HiddenTests:
        if fresh or not (hidden := stored(self._hidden_tests_path(task), HiddenTests)):
            self.show(f"{task.name}: checking its tests")
            hidden = await self.scorer.prepare(task)
            files.replace(self._hidden_tests_path(task), hidden.to_file())
        return hidden

    async def _build(self, attempt: Attempt) -> Built:
        self.show(f"{_label(attempt)}: {'going on' if attempt.folder.exists() else 'building'}")
        options, today = self.services.options, self.services.clock().astimezone(UTC).date()
        cap = options.daily_token_cap - attempt.spent_by_others(today)
        services = replace(self.services, options=replace(options, daily_token_cap=cap))
        async with attempt.building():
            if attempt.builder == "baseline":
                built = await build_alone(attempt.folder, services, attempt.task.words, self.show)
            else:
                async with self.open_engine(attempt.folder, services) as engine:
                    built = await build_with_roles(engine, attempt.task.words, attempt.task.base)
        if built.stop and built.stop.outside and built.stop.reason == "token_budget":
            built = built.but(stop=built.stop.but(detail=_CAPPED))  # the builder knows only its share of the cap
        if built.stop:
            self.show(f"{_label(attempt)}: stopped ({built.stop.reason}): {one_line(built.stop.detail, 300)}")
        return built

    async def _score(self, attempt: Attempt, hidden: HiddenTests) -> None:
        try:
            score, log = await self.scorer.score(attempt.task, hidden, attempt.candidate)
        except EnvironmentFault as fault:
            detail = f"The tests could not be run: {one_line(str(fault), 1000)}"
            attempt.keep_fault(Stop(round=attempt.task.words.rounds, reason="environment", detail=detail, outside=True))
            return
        attempt.keep_score(score, log)
        self.show(f"{_label(attempt)}: {len(score.passed)} of {len(hidden.tests)} hidden tests pass")

    def _task_report(self, task: Task) -> TaskReport:
        hidden = stored(self._hidden_tests_path(task), HiddenTests)
        return TaskReport(
            name=task.name,
            rounds=task.words.rounds,
            tests=task.manifest.count,
            pass_on_nothing=hidden.pass_on_nothing if hidden else [],
            results={attempt.builder: attempt.result(_SPENT[attempt.builder]) for attempt in self._attempts(task)},
        )

    def _attempts(self, task: Task) -> list[Attempt]:
        return [Attempt.at(self.root, task, builder, self.conditions) for builder in self.conditions.digests]

    def _hidden_tests_path(self, task: Task) -> Path:
        key = digest(task.tests_digest, tree_digest(task.base)) if task.base else task.tests_digest
        return self.root / task.name / f"hidden-tests-{short(key)}.json"


def _is_built(attempt: Attempt) -> bool:
    return (built := attempt.built) is not None and built.is_over


def _label(attempt: Attempt) -> str:
    return f"{attempt.task.name}, {attempt.builder}"
