"""Stopping for a restart, and `/resume`."""

from collections.abc import Mapping

from devloop.engine import stops
from devloop.engine.calls import pause_agent
from devloop.engine.judging import give_up
from devloop.engine.moves import block, carry_on, free_unit
from devloop.engine.revisions import archive_unit
from devloop.records.actions import Resume
from devloop.records.agent_state import ROLE_TITLES
from devloop.records.base import Tree, under
from devloop.records.errors import UsageError
from devloop.records.progress import Commit, Repairs
from devloop.records.snapshot import Snapshot
from devloop.records.units import Unit
from devloop.store import layout
from devloop.store.step import Step

_DIRTY_TREE_CHOICES = ("commit_as_wip", "reset_hard", "manual_inspect")
_NEEDS_OTHER_WORDS = {
    "question": "The PM is waiting for an answer. Give it in a plain comment.",
    "queued": "The project is in the queue, and goes on by itself.",
    "approval": "The plan is waiting for /approve, or for a comment that changes it.",
}


class NothingToResume(UsageError):
    """A mirror may still have something to try again."""


def await_decision(step: Step) -> None:
    """The project was at work when its last owner ended. It waits for a person before it spends more."""
    pause_agents(step, "agent_paused_by_recovery")
    interrupted = [agent for agent in step.state.agents.values() if agent.status == "paused"]
    for agent in interrupted:
        position = {"last_step": agent.current_step, "total": agent.total_steps}
        options = ["resume_from_step", "restart_fresh", "abort"]
        step.emit(
            "resume_decision_needed", {"agent": agent.key, "call_id": agent.call_id, **position, "options": options}
        )
    block(step, stops.recovery(interrupted))


def pause_agents(step: Step, kind: str) -> None:
    """Of a project in which nothing runs: those whose end was never stored."""
    for agent in step.state.running_agents:
        pause_agent(step, agent, kind)


def resume(step: Step, action: Resume, drafts: Mapping[str, Tree]) -> None:
    """`drafts` holds each unit's code as it stands, for `restart_fresh` to archive."""
    units, reasons = _chosen_units(step.state, action), step.state.unsettled_stops
    _check(step.state, action, units)
    for unit in units:
        if action.choice == "restart_fresh":
            archive_unit(step, unit.id, under("draft", drafts.get(unit.id, {})))
            step.replace_folder(layout.draft_code(unit.id), {})
            free_unit(step, unit.id, failed_runs=[], tester_due=None)
        elif action.choice == "abort" and unit.status != "blocked":
            give_up(step, unit.id, "aborted", "a person aborted the attempt")
        elif action.choice != "abort" and unit.status == "blocked":
            free_unit(step, unit.id)
    if action.choice == "commit_as_wip":
        step.commit(Commit(kind="wip", subject="wip: edits made in the project's folder", author="human", paths=["."]))
    if reasons & {"l2_blocked", "l2_exhausted"}:
        step.set_progress(repairs=Repairs())
        step.set(units=step.state.units.but(l2_rounds=0))
    step.set_progress(woken_from=None)
    if step.state.stop:
        carry_on(step)


def _chosen_units(state: Snapshot, action: Resume) -> list[Unit]:
    # While the project is at work, a unit that is not blocked belongs to its running loop.
    stopped = ("blocked",) if state.project.at_work else ("blocked", "coding", "testing", "failed")
    units = [unit for unit in state.units.units if unit.status in stopped]
    return (
        units if action.target is None or action.target in ROLE_TITLES else [u for u in units if u.id == action.target]
    )


def _check(state: Snapshot, action: Resume, units: list[Unit]) -> None:
    project, target = state.project, action.target
    if project.ended or not (state.unsettled_stops or units):
        raise NothingToResume(f"The build is not blocked: the project is {project.status}.")
    if project.blocked_reason in _NEEDS_OTHER_WORDS:
        raise UsageError(_NEEDS_OTHER_WORDS[project.blocked_reason])
    if target and target not in ROLE_TITLES and not units:
        if target in state.units.graph:
            raise UsageError(f"{target} is not blocked: it is {state.units[target].status}.")
        raise UsageError(
            f"There is no unit or role {target}. The units are: {', '.join(state.units.graph) or 'none yet'}."
        )
    if action.choice in _DIRTY_TREE_CHOICES and project.blocked_reason != "dirty_tree":
        raise UsageError(f"{action.choice} applies only when files in the project's folder were edited.")
    if action.choice == "manual_inspect":
        raise UsageError("The project stays stopped while you look at its folder. Type /resume once it is clean.")
    if action.choice == "abort" and not units:
        raise UsageError("No unit was interrupted, so there is nothing to abort. /abandon ends the project.")
