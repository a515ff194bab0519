"""Carries out `/resume`, with its choices."""

from datetime import timedelta

from devloop.engine.build.results import give_up
from devloop.engine.calls.journal import forget_call
from devloop.engine.rules.transitions import free_unit, leave_draft, unblock
from devloop.records.actions import Resume
from devloop.records.errors import UsageError
from devloop.records.roles.agent_state import ROLES, agent_key
from devloop.records.state.progress import Commit, Repairs
from devloop.records.state.project import BlockedReason
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Unit
from devloop.store.step import Step

RESUME_TOKEN_LIFE = timedelta(hours=24)
DIRTY_TREE_CHOICES = ("commit_as_wip", "reset_hard", "manual_inspect")

_NOT_LIFTED_BY_RESUME = {
    "question": "The PM is waiting for an answer. Give it in a plain comment.",
    "queued": "The project is in the queue, and goes on by itself.",
    "approval": "The plan is waiting for /approve, or for a comment that changes it.",
}


class NothingToResume(UsageError):
    """The project is not stopped, though a mirror may still have something to try again."""


def expire_tokens(step: Step) -> None:
    """Forgets the calls that a crash interrupted over a day ago, so that they start afresh."""
    if step.state.project.blocked_reason != "recovery":
        return
    for agent in step.state.agents.values():
        if agent.resume_token and step.now - agent.updated_at >= RESUME_TOKEN_LIFE:
            forget_call(step, agent.key)
            step.put_agent(agent.but(resumes=None, resume_token=None))  # still paused: that marks it as expired
            step.log("system", "resume_token_expired", f"{agent.label} will start afresh")


def restart_expired(step: Step) -> None:
    expire_tokens(step)
    for unit in step.state.units.units if step.state.project.blocked_reason == "recovery" else []:
        coder = step.state.agents.get(agent_key("coder", unit.id))
        if unit.status == "coding" and coder and coder.status == "paused" and not coder.resume_token:
            _start_empty(step, unit.id)


def resume(step: Step, action: Resume) -> None:
    """Lifts the stop as the action chooses."""
    units, reasons = _chosen_units(step.state, action), step.state.unsettled_stops
    _check(step.state, action, units)
    if action.choice == "restart_fresh":
        _forget_calls(step, action.target)
    if action.choice != "abort":
        restart_expired(step)
    for unit in (step.state.units[unit.id] for unit in units):
        if action.choice == "restart_fresh" and action.target in (None, "coder", unit.id):
            _start_empty(step, unit.id)
        elif action.choice == "abort" and unit.status != "blocked":
            give_up(step, unit.id, "aborted", "a person aborted the attempt")
        elif action.choice != "abort" and unit.status == "blocked":
            free_unit(step, unit.id)
    if action.choice == "commit_as_wip":
        step.commit(Commit(kind="wip", subject="wip: edits made in the project's folder", author="human", paths=["."]))
    _lift_stop(step, reasons)


def _lift_stop(step: Step, reasons: set[BlockedReason]) -> None:
    if reasons & {"l2_blocked", "l2_exhausted"}:
        step.set_progress(repairs=Repairs())
        step.set(units=step.state.units.but(l2_rounds=0))
    if step.state.stop:
        step.set_change(fetch_due=True)
    step.set_progress(woken_from=None)
    if step.state.stop:
        unblock(step)


def _forget_calls(step: Step, target: str | None) -> None:
    for agent in step.state.agents.values():
        if agent.status != "running" and target in (None, agent.agent, agent.unit_id):
            forget_call(step, agent.key)


def _start_empty(step: Step, unit_id: str) -> None:
    change, kept = step.state.change, ""
    if work := change.work.get(unit_id):
        leave_draft(step, "coder", unit_id)  # its folder stays until the unit passes
        step.set_change(work=change.work | {unit_id: work.but(code=None, message="")})
        kept = f"; what it had handed in is the commit {work.code}" if work.code else ""
    free_unit(step, unit_id, failed_runs=[], tester_job=None)
    step.log("system", "draft_archived", f"{unit_id} starts again from nothing{kept}", f"unit/{unit_id}")


def _chosen_units(state: Snapshot, action: Resume) -> list[Unit]:
    # While the project is at work, a unit that is not blocked belongs to its running loop.
    stopped = ("blocked",) if state.project.at_work else ("blocked", "coding", "testing", "failed")
    units = [unit for unit in state.units.units if unit.status in stopped]
    return units if action.target is None or action.target in ROLES else [u for u in units if u.id == action.target]


def _check(state: Snapshot, action: Resume, units: list[Unit]) -> None:
    project, target = state.project, action.target
    if project.ended or not (state.unsettled_stops or units):
        raise NothingToResume(f"The build is not blocked: the project is {project.status}.")
    if project.blocked_reason in _NOT_LIFTED_BY_RESUME:
        raise UsageError(_NOT_LIFTED_BY_RESUME[project.blocked_reason])
    if target and target not in ROLES and not units:
        if target in state.units.graph:
            raise UsageError(f"{target} is not blocked: it is {state.units[target].status}.")
        raise UsageError(
            f"There is no unit or role {target}. The units are: {', '.join(state.units.graph) or 'none yet'}."
        )
    if action.choice in DIRTY_TREE_CHOICES and project.blocked_reason != "dirty_tree":
        raise UsageError(f"{action.choice} applies only when files in the project's folder were edited.")
    if action.choice == "manual_inspect":
        raise UsageError("The project stays stopped while you look at its folder. Type /resume once it is clean.")
    if action.choice == "abort" and not units:
        raise UsageError("No unit was interrupted, so there is nothing to abort. /abandon ends the project.")
