"""What a role is handed for one call."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from devloop.api import AnswerT, Ask, SessionSpec, Stack, Tool, Workspace
from devloop.concurrency import finish_in_thread
from devloop.engine.calls.journal import CallJournal, read_journal
from devloop.engine.calls.meter import CallMeter, WallClock
from devloop.engine.calls.todos import Todos
from devloop.engine.calls.tools import agent_tools, repository_tools
from devloop.engine.disk_space import DiskCheckedWorkspace
from devloop.engine.services import ProjectContext
from devloop.records.agent_state import CallKey, RoleName, Todolist, agent_key
from devloop.records.base import Record
from devloop.records.errors import InvalidAnswer, Rejected
from devloop.records.jobs import Job, JobResult
from devloop.records.tasks import Task
from devloop.store import layout
from devloop.store.step import Step

LEAST_SILENCE_LIMIT_S = 10.0  # otherwise it is half a call's time, so that one budget serves a slow model


async def _no_problems(_: Any) -> Sequence[str]:
    return []


@dataclass(frozen=True)
class Assignment:
    """A task for a role, and the engine's terms for it."""

    role: RoleName
    task: Task
    answers: tuple[type[Record], ...]
    problems: Callable[[Any], Awaitable[Sequence[str]]] = _no_problems  # may also raise Rejected
    unit_id: str | None = None
    workspace: Workspace | None = None
    tools: Sequence[Tool] = ()
    tries: int = 3
    lay_out: Callable[[Step], None] = lambda _: None  # fills the workspace, unless the call is being resumed


class CallContext:
    def __init__(self, ctx: ProjectContext, assignment: Assignment, call: CallKey, clock: WallClock) -> None:
        self._shop = ctx
        self._assignment = assignment
        self._call = call
        self._accepted: Record | None = None
        self.meter = CallMeter(ctx, call, clock)
        self.todos = Todos(agent_key(call.role, call.unit_id))
        self._journal = CallJournal(ctx, self.meter, agent_key(call.role, call.unit_id), {})
        self._asks = 0
        self.session_id: str | None = None  # of the last ask

    async def take_up(self) -> None:
        """Go on with the journal and the to-do list of the call that was interrupted."""
        key = self._journal.agent_key
        earlier = await asyncio.to_thread(read_journal, self._shop.path(layout.call_journal(key)))
        self._journal = replace(self._journal, earlier=earlier)
        if self._shop.path(layout.todolist(key)).exists():
            self.todos.take_up(await self._shop.read(layout.todolist(key), Todolist))

    @property
    def stacks(self) -> Mapping[str, Stack]:
        return self._shop.services.plugins.stacks

    @property
    def workspace(self) -> Workspace | None:
        workspace = self._assignment.workspace
        return workspace and DiskCheckedWorkspace(self._shop.store.folder.root, workspace, self._install)

    async def _install(self) -> None:
        with self.meter.waiting():  # a slow index is not the agent's failure
            await self._shop.services.sandbox.install(list(self._shop.sdd.packages.values()))

    def prompt(self, name: str, /, **values: object) -> str:
        return self._shop.services.prompts.render(name, **values)

    async def ask(
        self, system: str, prompt: str, answers: Sequence[type[AnswerT]], tools: Sequence[Tool] = ()
    ) -> AnswerT:
        services = self._shop.services
        self._asks += 1
        private = self._shop.state.project.origin.private
        memory = await finish_in_thread(
            self._shop.account.memory.recall, self._call.role, private=private, now=services.clock()
        )
        spec = SessionSpec(
            call=self._call,
            system=f"{system}\n\n{memory}".strip(),
            meter=self.meter,
            tools=[
                *map(self._off_the_clock, self._assignment.tools),
                *tools,
                *repository_tools(self._shop.path(layout.SURROUNDINGS)),
                *agent_tools(self._shop, self._call, self.todos),
            ],
            workspace=self.workspace,
            model=self._shop.state.project.models.get(self._call.role),
            journal=self._journal.section(str(self._asks)),
            silence_limit_s=max(self._shop.state.project.agent_wallclock_ms / 2000, LEAST_SILENCE_LIMIT_S),
            report_outage=self.meter.report_outage,
        )
        backend = services.plugins.backends[
            services.options.role_backends.get(self._call.role, services.options.backend)
        ]
        project_id = self._shop.state.project.id
        async with services.sessions.session(project_id, backend, spec, services.clock) as (self.session_id, session):
            return await session.ask(Ask(prompt, answers, self._problems, self._assignment.tries))

    async def run_job(self, job: Job) -> JobResult:
        with self.meter.waiting():  # a job has a limit of its own, which leaves out its time in the queue
            return await self._shop.run_job(job)

    async def plan(self, *steps: str) -> None:
        async with self._shop.store.step() as step:
            self.todos.plan(step, steps)

    async def next_step(self) -> None:
        async with self._shop.store.step() as step:
            self.todos.advance(step)

    async def check(self, answer: object) -> None:
        """A role is a plugin, and may return something other than what the model was held to."""
        if not isinstance(answer, self._assignment.answers):
            wanted = " or ".join(kind.__name__ for kind in self._assignment.answers)
            raise InvalidAnswer([f"The answer is a {type(answer).__name__}, not a {wanted}."])
        if answer is not self._accepted and (problems := await self._problems(answer)):
            raise InvalidAnswer(problems)

    async def _problems(self, answer: Record) -> Sequence[str]:
        if not isinstance(answer, self._assignment.answers):
            return []  # a role's own question along the way
        try:
            with self.meter.waiting():
                problems = await self._assignment.problems(answer)
        except Rejected as rejection:
            problems = [str(rejection)]
        self._accepted = None if problems else answer
        return problems

    def _off_the_clock(self, tool: Tool) -> Tool:
        """The engine's tools wait for other agents and for job slots."""

        async def run(arguments: Any) -> str:
            with self.meter.waiting():
                return await tool.run(arguments)

        return replace(tool, run=run)
