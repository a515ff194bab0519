"""Builds a task with the built-in agent alone, which has the Coder's model and a whole project's budget."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from devloop.api import Ask, SessionSpec
from devloop.engine.services import Services
from devloop.evaluation.baseline_journal import BaselineJournal, Section
from devloop.evaluation.baseline_workspace import BaselineWorkspace
from devloop.evaluation.results import Built, Stop
from devloop.evaluation.tasks import Words
from devloop.records.base import Record
from devloop.records.errors import (
    AgentTimeout,
    BudgetSpent,
    CostBudgetSpent,
    DailyCapReached,
    EnvironmentFault,
    InvalidAnswer,
    ProviderError,
    Rejected,
)
from devloop.records.proof.checks import InstallFailed
from devloop.records.roles.agent_state import CallKey
from devloop.records.text import one_line

# By the names of a project's stops, each with whether the cause lies outside the builder. The first match counts.
_STOPS: dict[type[Exception], tuple[str, bool]] = {
    DailyCapReached: ("token_budget", True),
    CostBudgetSpent: ("cost_budget", False),
    BudgetSpent: ("token_budget", False),
    InvalidAnswer: ("invalid_answer", False),
    ProviderError: ("provider", True),
    EnvironmentFault: ("environment", True),
    OSError: ("storage", True),
}
_ACCEPTED = ""


class Finished(Record):
    """The software is ready to hand over."""

    summary: str


async def build_alone(folder: Path, services: Services, words: Words, show: Callable[[str], None]) -> Built:
    """Builds a task with one agent. If it stops early, its files are scored as they stand."""
    agent = _Agent(
        services, words, BaselineWorkspace(folder, services.environments), BaselineJournal(folder, services, show)
    )
    round_, stop, candidate = 1, None, None
    try:
        await agent.workspace.prepare()
        for round_ in range(1, words.rounds + 1):
            await agent.finish(round_)
    except tuple(_STOPS) as error:
        reason, outside = next(meaning for kind, meaning in _STOPS.items() if isinstance(error, kind))
        stop = Stop(round=round_, reason=reason, detail=one_line(str(error), 1000), outside=outside)
    with suppress(Rejected, EnvironmentFault, InstallFailed):
        candidate = await agent.workspace.candidate()
    return Built(folder=str(agent.workspace.work), usage=agent.journal.usage, stop=stop, candidate=candidate)


@dataclass(frozen=True)
class _Agent:
    services: Services
    words: Words
    workspace: BaselineWorkspace
    journal: BaselineJournal
    ordinals: Iterator[int] = field(default_factory=lambda: count(1))

    async def finish(self, round_: int) -> None:
        """Works on a round, in at most as many calls as a Coder gets attempts.

        A call that ended in an earlier run is not made again.
        """
        failure = _ACCEPTED
        for _ in range(self.services.options.budgets.retry_budget):
            ordinal = next(self.ordinals)
            if (ending := self.journal.recall(f"{ordinal} ended")) is None:
                await self.journal.keep(f"{ordinal} ended", ending := await self._call(ordinal, round_, failure))
            if (failure := ending) == _ACCEPTED:
                return
        raise InvalidAnswer([failure])

    async def _call(self, ordinal: int, round_: int, failure: str) -> str:
        prompts = self.services.prompts
        prompt = prompts.render(
            "baseline/task",
            requirement=self.words.requirement,
            feedback=self.words.feedback[: round_ - 1],
            files=await self._file_names(),
            failure=failure,
        )
        spec = SessionSpec(
            call=CallKey(role="coder", mode="baseline", ordinal=ordinal),
            system=prompts.render("baseline/system", stacks=self.workspace.stacks),
            meter=self.journal,
            tools=[self.workspace.tool],
            workspace=self.workspace,
            journal=Section(self.journal, f"{ordinal}:"),
        )
        session = await self.services.plugins.backends["builtin"].open(spec)
        try:
            await session.ask(Ask(prompt, [Finished], self._problems))
        except (InvalidAnswer, AgentTimeout) as error:
            return str(error) or type(error).__name__
        finally:
            await session.close()
        return _ACCEPTED

    async def _file_names(self) -> list[str]:
        with suppress(Rejected):  # it hears of that when it submits
            return list(await self.workspace.files())
        return []

    async def _problems(self, _: Finished) -> list[str]:
        try:
            await self.workspace.candidate()
        except Rejected as reason:
            return [str(reason)]
        return []
