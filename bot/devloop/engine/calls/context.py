"""Defines what a role is asked in one call, and what it is handed to answer with."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeGuard, TypeVar

from devloop.api import AnswerT, Ask, SessionSpec, Stack, Tool, Workspace
from devloop.concurrency import finish_in_thread
from devloop.engine.calls.journal import CallJournal, read_journal
from devloop.engine.calls.meter import CallMeter, WallClock
from devloop.engine.calls.todos import Todos
from devloop.engine.calls.tools import memory_tool, progress_tools
from devloop.engine.calls.transcript import TranscriptWriter
from devloop.engine.disk_space import DiskCheckedWorkspace, with_disk_space
from devloop.engine.services import ProjectContext
from devloop.records.base import Record
from devloop.records.change.tasks import ChangeTask
from devloop.records.errors import InvalidAnswer, Rejected
from devloop.records.integration.cases import Playback
from devloop.records.integration.job import PlayJob
from devloop.records.roles.agent_state import CallKey, RoleName, Todolist, agent_key
from devloop.records.roles.images import Image
from devloop.records.roles.tasks import ReviewTask, Task
from devloop.store import layout

LEAST_SILENCE_LIMIT_S = 10.0  # otherwise it is half a call's time, so that one budget serves a slow model

_MODES_WITH_A_LESSON = ("incremental", "patch", "retry", "dispute")  # each follows a correction

AcceptedT = TypeVar("AcceptedT")
AskedT = TypeVar("AskedT", bound=Record)


@dataclass(frozen=True)
class Assignment(Generic[AnswerT, AcceptedT]):
    """A task for a role, and the engine's terms for it.

    `check` turns an answer into what the engine keeps of it, or refuses it by raising InvalidAnswer or Rejected.
    """

    role: RoleName
    task: Task | ChangeTask
    answers: Sequence[type[AnswerT]]
    check: Callable[[AnswerT], Awaitable[AcceptedT]]
    unit_id: str | None = None
    workspace: Workspace | None = None
    tools: Sequence[Tool] = ()
    tries: int = 3
    images: Sequence[Image] = ()  # go with each prompt of the call
    note_seen: Callable[[Sequence[Image]], None] = lambda _: None  # is told which images the model was shown


def refuse_if(problems: Sequence[str]) -> None:
    """Sends an answer back to its role, if there is any problem with it."""
    if problems:
        raise InvalidAnswer(problems)


class CallContext(Generic[AnswerT, AcceptedT]):
    def __init__(
        self,
        ctx: ProjectContext,
        assignment: Assignment[AnswerT, AcceptedT],
        call: CallKey,
        call_id: str,
        clock: WallClock,
    ) -> None:
        self._ctx = ctx
        self._assignment = assignment
        self._call = call
        self._accepted: tuple[AnswerT, AcceptedT] | None = None  # so that no answer is checked twice
        self.meter = CallMeter(ctx.store, ctx.account.ledger, ctx.options.daily_token_cap, call, clock)
        self.transcript = TranscriptWriter(ctx.store, self.meter, call, call_id)
        self.todos = Todos(agent_key(call.role, call.unit_id))
        self._journal = CallJournal(ctx.store, self.meter, agent_key(call.role, call.unit_id), {})
        self._asks = 0
        self.session_id: str | None = None  # of the last ask

    async def restore(self) -> None:
        """Go on with the journal and the to-do list of the call that was interrupted."""
        key = self._journal.agent_key
        earlier = await asyncio.to_thread(read_journal, self._ctx.path(layout.call_journal(key)))
        self._journal = replace(self._journal, earlier=earlier)
        if self._ctx.path(layout.todolist(key)).exists():
            self.todos.restore(await self._ctx.read(layout.todolist(key), Todolist))

    @property
    def stacks(self) -> Mapping[str, Stack]:
        return self._ctx.stacks

    @property
    def workspace(self) -> Workspace | None:
        workspace = self._assignment.workspace
        return workspace and DiskCheckedWorkspace(self._ctx.store.folder.root, workspace)

    @property
    def answers(self) -> Sequence[type[Record]]:
        return self._assignment.answers

    def prompt(self, name: str, /, **values: object) -> str:
        return self._ctx.prompts.render(name, **values)

    async def ask(
        self,
        system: str,
        prompt: str,
        answers: Sequence[type[AskedT]],
        tools: Sequence[Tool] = (),
        images: Sequence[Image] = (),
    ) -> AskedT:
        services = self._ctx.services
        self._asks += 1
        private = self._ctx.state.project.origin.private
        memory = await finish_in_thread(
            self._ctx.account.memory.recall, self._call.role, private=private, now=services.clock()
        )
        spec = SessionSpec(
            call=self._call,
            system=f"{system}\n\n{memory}".strip(),
            meter=self.meter,
            tools=[
                *map(self._off_the_clock, self._assignment.tools),
                *tools,
                *self._common_tools(),
            ],
            workspace=self.workspace,
            model=self._ctx.state.project.models.get(self._call.role),
            journal=self._journal.section(str(self._asks)),
            silence_limit_s=max(self._ctx.state.project.agent_wallclock_ms / 2000, LEAST_SILENCE_LIMIT_S),
            report_outage=self.meter.report_outage,
            transcript=self.transcript,
        )
        backend = self._ctx.backend(self._call.role)
        project_id = self._ctx.state.project.id
        async with services.sessions.session(project_id, backend, spec, services.clock) as (self.session_id, session):
            terms = self._assignment
            return await session.ask(
                Ask(prompt, answers, self._problems, terms.tries, [*terms.images, *images], terms.note_seen)
            )

    async def run_job(self, job: PlayJob) -> Playback:
        with self.meter.waiting():  # a job has a limit of its own, which leaves out its time in the queue
            ctx = self._ctx
            return await with_disk_space(ctx.store.folder.root, ctx.services.environments.play(ctx.objects, job))

    async def plan(self, *steps: str) -> None:
        async with self._ctx.store.step() as step:
            self.todos.plan(step, steps)

    async def next_step(self) -> None:
        async with self._ctx.store.step() as step:
            self.todos.advance(step)

    async def accept(self, answer: object) -> AcceptedT:
        """Checks what the role returned: it is a plugin, and may return something other than the model's answer."""
        if not self._is_offered(answer):
            wanted = " or ".join(kind.__name__ for kind in self._assignment.answers)
            raise InvalidAnswer([f"The answer is a {type(answer).__name__}, not a {wanted}."])
        if self._accepted and self._accepted[0] is answer:
            return self._accepted[1]
        return await self._check(answer)

    def _common_tools(self) -> list[Tool]:
        """Returns the tools for memory and progress, whose descriptions every request would pay for.

        A conversation's tools can't change on the way, so a call counts as long only if an attempt has failed.
        """
        if not self._ctx.state.project.is_new or isinstance(self._assignment.task, ReviewTask):
            return []
        store, call = self._ctx.store, self._call
        memory = memory_tool(store, self._ctx.account.memory, call)
        progress = progress_tools(store, call, self.todos) if self.workspace or call.role == "architect" else []
        return [
            replace(memory, is_for_long_calls=call.mode not in _MODES_WITH_A_LESSON),
            *(replace(tool, is_for_long_calls=call.mode != "retry") for tool in progress),
        ]

    def _is_offered(self, answer: object) -> TypeGuard[AnswerT]:
        return isinstance(answer, tuple(self._assignment.answers))

    async def _check(self, answer: AnswerT) -> AcceptedT:
        self._accepted = None
        try:
            with self.meter.waiting():
                accepted = await self._assignment.check(answer)
        except Rejected as rejection:
            raise InvalidAnswer([str(rejection)]) from rejection
        self._accepted = answer, accepted
        return accepted

    async def _problems(self, answer: Record) -> Sequence[str]:
        try:
            if self._is_offered(answer):  # else it answers a role's own question along the way
                await self._check(answer)
        except InvalidAnswer as refusal:
            return refusal.problems
        return []

    def _off_the_clock(self, tool: Tool) -> Tool:
        """Stops the call's clock while the tool runs, since it waits for other agents and for job slots."""

        async def run(arguments: Any) -> str:
            with self.meter.waiting():
                return await tool.run(arguments)

        return replace(tool, run=run)
