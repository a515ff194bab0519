"""Wraps every call to a role, and stores its start, its answer or its error."""

import asyncio
import secrets
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Generic

import structlog

from devloop.api import AnswerT
from devloop.engine.calls.context import AcceptedT, Assignment, CallContext
from devloop.engine.calls.journal import forget_call
from devloop.engine.calls.meter import WallClock
from devloop.engine.calls.tools import source_of
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import Record, digest
from devloop.records.change.tasks import ChangeTask
from devloop.records.errors import AgentTimeout, BudgetSpent, EnvironmentFault, InvalidAnswer, ProviderError
from devloop.records.roles.agent_state import AgentError, AgentState, CallKey, RoleName, agent_key
from devloop.store import layout
from devloop.store.step import Step

# A role can be blamed for these. Other errors leave its call to be made again, under the same ordinal.
ROLE_FAULTS = (InvalidAnswer, AgentTimeout)
# After these the conversation goes on. After others it might be the cause, as when it has outgrown the model.
_INTERRUPTIONS = (BudgetSpent, EnvironmentFault, OSError)


@asynccontextmanager
async def call_role(
    ctx: ProjectContext, assignment: Assignment[AnswerT, AcceptedT]
) -> AsyncIterator[tuple[AcceptedT, Step]]:
    """Calls a role, and yields what the check accepted with the step that ends the call, to be stored as one."""
    call = _Call(ctx, assignment)
    try:
        async with ctx.store.step() as step:
            call.note_start(step)
        answer, accepted = await call.run()
        async with ctx.store.step() as step:
            call.note_answer(step, answer)
            yield accepted, step
    except (Exception, asyncio.CancelledError) as error:
        async with ctx.store.step() as step:
            call.note_error(step, error)
        raise


def pause_agent(step: Step, agent: AgentState, kind: str) -> None:
    step.put_agent(agent.but(status="paused", outage=None, resume_token=secrets.token_urlsafe(16)))
    step.log("system", kind, f"{agent.label} was interrupted", _ref(agent))
    step.emit(events.AgentPaused(*_about(agent)))


class _Call(Generic[AnswerT, AcceptedT]):
    def __init__(self, ctx: ProjectContext, assignment: Assignment[AnswerT, AcceptedT]) -> None:
        project, role = ctx.state.project, assignment.role
        self._ctx = ctx
        self._assignment = assignment
        self._id = f"call-{secrets.token_hex(6)}"
        self._key = agent_key(role, assignment.unit_id)
        self._counter = f"{self._key}/{assignment.task.mode}"
        self._ordinal = ctx.state.progress.calls.get(self._counter, 0) + 1
        limit_ms = project.integrator_wallclock_ms if role == "integrator" else project.agent_wallclock_ms
        self._clock = WallClock(limit_ms / 1000)
        key = CallKey(role=role, mode=assignment.task.mode, unit_id=assignment.unit_id, ordinal=self._ordinal)
        self._context = CallContext(ctx, assignment, key, self._id, self._clock)
        self._began = time.monotonic()
        # What the work itself changes (the draft, the units' states) doesn't make it another task.
        self._digest = digest(key.heading, assignment.task.model_dump_json(exclude={"files", "excerpts", "situation"}))
        earlier = ctx.state.agents.get(self._key)
        self._resuming = earlier is not None and earlier.resumes == self._digest

    async def run(self) -> tuple[Record, AcceptedT]:
        name, task = self._assignment.role, self._assignment.task
        is_change = isinstance(task, ChangeTask)
        run = self._ctx.services.plugins.change_role(name).run_change if is_change else self._ctx.role(name).run
        if self._resuming:
            await self._context.restore()
        with structlog.contextvars.bound_contextvars(call=self._id, agent=self._key):
            async with self._context.meter.streaming(), self._clock.running():
                answer = await run(task, self._context)
                return answer, await self._context.accept(answer)

    def note_start(self, step: Step) -> None:
        agent = AgentState(
            agent=self._assignment.role,
            unit_id=self._assignment.unit_id,
            mode=self._assignment.task.mode,
            status="running",
            call_id=self._id,
            last_input_ref=layout.call_snapshot(self._id, "in"),
            resumes=self._digest,
            started_at=step.now,
            updated_at=step.now,
        )
        step.write(agent.last_input_ref, self._assignment.task.to_file())
        if not self._resuming:
            forget_call(step, self._key)
            step.remove(layout.todolist(self._key))
        step.put_agent(agent)
        step.log("system", "agent_started", f"{agent.who} started", _ref(agent))
        step.emit(events.AgentStarted(*_about(agent)))

    def note_answer(self, step: Step, answer: Record) -> None:
        self._context.todos.close(step, "done")
        self._context.transcript.end(step, "done")
        output = layout.call_snapshot(self._id, "out")
        agent = step.state.agents[self._key].but(
            status="done", outage=None, last_output_ref=output, session_id=self._context.session_id
        )
        step.write(output, answer.to_file())
        step.put_agent(agent)
        forget_call(step, self._key)
        self._count(step)
        duration_ms, tokens = round((time.monotonic() - self._began) * 1000), self._context.meter.tokens
        summary = f"{agent.who} finished in {duration_ms / 1000:,.1f} s"
        step.log(source_of(agent.agent), "agent_done", summary, _ref(agent), tokens=tokens)
        step.emit(events.AgentDone(*_about(agent), duration_ms=duration_ms, tokens=tokens))

    def note_error(self, step: Step, error: BaseException) -> None:
        agent = step.state.agents.get(self._key)
        if agent is None or agent.call_id != self._id or agent.status != "running":
            return  # it was stopped before its start was stored, or after its end
        if isinstance(error, asyncio.CancelledError):
            self._context.transcript.end(step, "paused")
            pause_agent(step, agent, "agent_paused")
            return
        self._context.transcript.end(step, "error", str(error))
        if not (isinstance(error, _INTERRUPTIONS) or (isinstance(error, ProviderError) and error.is_resumable)):
            self._context.todos.close(step, "failed")
            forget_call(step, self._key)
        stack = "".join(traceback.format_tb(error.__traceback__))
        failure = AgentError(code=type(error).__name__, message=str(error), stack=stack)
        step.put_agent(step.state.agents[self._key].but(status="error", error=failure, outage=None))
        if isinstance(error, ROLE_FAULTS):
            self._count(step)
        step.log("system", "agent_error", failure.message, _ref(agent))
        step.emit(events.AgentFailed(*_about(agent), code=failure.code, message=failure.message))

    def _count(self, step: Step) -> None:
        step.set_progress(calls=step.state.progress.calls | {self._counter: self._ordinal})


def _about(agent: AgentState) -> tuple[RoleName, str | None, str, str]:
    """Gives the fields that every event of a call begins with."""
    return agent.agent, agent.unit_id, agent.mode, agent.call_id


def _ref(agent: AgentState) -> str:
    return f"agent/{agent.agent}/{agent.call_id}"
