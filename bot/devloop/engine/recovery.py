"""Recovers a project that was at work when its last owner ended."""

from devloop.engine.calls.call import pause_agent
from devloop.engine.calls.transcript import count_cut_off_requests
from devloop.engine.inbox.resume import restart_expired
from devloop.engine.rules import stops
from devloop.engine.rules.transitions import block, move_project, unblock
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import digest
from devloop.records.state.snapshot import Snapshot
from devloop.store.step import Step

_CHOICES = ["resume_from_step", "restart_fresh", "abort"]


async def recover(ctx: ProjectContext) -> None:
    """Pauses the interrupted agents, and waits for a person, unless the operator has chosen to go on unasked."""
    await count_cut_off_requests(ctx)
    position = _position(ctx.state)
    # Stopped twice at one point, it may itself be what brings the process down.
    by_itself = ctx.options.recovery == "auto" and ctx.state.progress.resumed_by_itself_at != position
    async with ctx.store.step() as step:
        pause_agents(step, "agent_paused_by_recovery")
        if by_itself:
            _go_on(step, position)
        else:
            _ask(step)


def pause_agents(step: Step, kind: str) -> None:
    """Pauses the agents whose end was never stored. Nothing may be running in the project."""
    for agent in step.state.running_agents:
        pause_agent(step, agent, kind)


def _ask(step: Step) -> None:
    interrupted = [agent for agent in step.state.agents.values() if agent.status == "paused"]
    for agent in interrupted:
        step.emit(
            events.ResumeDecisionNeeded(agent.key, agent.call_id, agent.current_step, agent.total_steps, _CHOICES)
        )
    block(step, stops.recovery(interrupted))


def _go_on(step: Step, position: str) -> None:
    move_project(step, "blocked", "recovery")
    restart_expired(step)
    step.set_progress(resumed_by_itself_at=position)
    step.log("system", "resumed_by_itself", "Going on after a restart")
    unblock(step)


def _position(state: Snapshot) -> str:
    """Digests how far the work has come, in finished requests, calls, runs and tags."""
    usage, progress = state.project.total_usage, state.progress
    return digest(repr((usage.requests - usage.estimated_requests, progress.calls, progress.runs, progress.tags)))
