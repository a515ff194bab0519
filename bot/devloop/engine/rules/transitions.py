"""Changes a project's or a unit's state, each time with its event and its line in the timeline."""

from devloop.engine.rules import bugs, stops
from devloop.records import events
from devloop.records.base import FieldOf
from devloop.records.messages import Message
from devloop.records.roles.agent_state import agent_key
from devloop.records.state.progress import Stop
from devloop.records.state.project import BlockedReason, ProjectStatus
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Unit, UnitStatus
from devloop.store.step import Step

# A comment is the natural answer to these stops.
_AWAITING_COMMENT: set[BlockedReason] = {"unit_blocked", "l2_blocked", "l2_exhausted", "question", "approval"}
# After any other stop, a comment must not start the spending again.
_LIFTED_BY_FEEDBACK: set[BlockedReason] = _AWAITING_COMMENT | {"invalid_answer", "provider", "environment"}
# A person may well be answering these stops with a commit.
_LIFTED_BY_COMMITS: set[BlockedReason | None] = {"conflict", "repository", "unit_blocked", "l2_blocked", "l2_exhausted"}


def move_project(step: Step, to: ProjectStatus, reason: BlockedReason | None = None) -> None:
    before = step.state.project.status
    if before == to != "blocked":
        return
    step.set(project=step.state.project.moved(to, step.now, reason))
    step.emit(events.ProjectState(from_=before, to=to, blocked_reason=reason))
    step.log("system", "project_state", f"{before} → {to}" + (f" ({reason})" if reason else ""))


def unblock(step: Step) -> None:
    drafting = step.state.prd is None or step.state.progress.feedback
    move_project(step, "prd_drafting" if drafting else "running")


def block(step: Step, stop: Stop) -> None:
    move_project(step, "blocked", stop.reason)
    step.set_progress(stop=step.notify(stop.notice))
    suggestion = "; ".join(f"{s.type or 'a comment'}: {s.effect}" for s in stop.notice.suggestions)
    if not step.state.progress.closed:
        step.emit(events.InterventionNeeded(reason=stop.reason, suggestion=suggestion))
    if stop.reason in _AWAITING_COMMENT and step.state.progress.feedback:
        wake_for_feedback(step)
    elif stop.reason in _AWAITING_COMMENT and step.state.listening and is_answered_by_commit(step.state):
        unblock(step)
    shelve_if_closed(step)


def return_to(step: Step, stop: Stop) -> None:
    """Puts the project back in a stop that people have already been told of."""
    move_project(step, "blocked", stop.reason)
    step.set_progress(stop=stop.notice)


def shelve_if_closed(step: Step) -> None:
    """Turns a stop into a pause while the issue is closed, so that the project waits for nobody."""
    reason, notice = step.state.project.blocked_reason, step.state.stop
    if step.state.progress.closed and notice and reason and reason not in ("paused", "queued"):
        step.set_progress(shelved=Stop(reason=reason, notice=notice))
        return_to(step, Stop(reason="paused", notice=stops.shelved(notice)))


def resume_listening(step: Step) -> None:
    """Brings back the stop that was shelved, and takes the comments that were set aside as feedback."""
    progress = step.state.progress
    if step.state.project.ended:
        return
    step.set_progress(shelved=None, set_aside=[], feedback=[*progress.feedback, *progress.set_aside])
    if progress.shelved:
        return_to(step, progress.shelved)
    if progress.set_aside:
        wake_for_feedback(step)


def wake_for_feedback(step: Step) -> None:
    """Puts the project back to work, unless its stop is one that only `/resume` lifts."""
    project, notice = step.state.project, step.state.stop
    if project.blocked_reason and notice:
        if project.blocked_reason not in _LIFTED_BY_FEEDBACK:
            return
        if project.blocked_reason in _AWAITING_COMMENT - {"question"} and not is_answered_by_commit(step.state):
            step.set_progress(woken_from=Stop(reason=project.blocked_reason, notice=notice))
    if not project.at_work:
        unblock(step)


def is_answered_by_commit(state: Snapshot) -> bool:
    """Says whether people's commit waits to be merged, and may be what the present stop asks for."""
    return state.progress.incoming is not None and state.project.blocked_reason in _LIFTED_BY_COMMITS


def note_commits(step: Step, message: Message) -> None:
    """Queues people's commit for merging. The newest holds the earlier ones, so it takes their place."""
    project = step.state.project
    if project.ended:
        return
    step.set_progress(incoming=message.commit)
    if (earlier := step.state.progress.woken_from) and earlier.reason in _LIFTED_BY_COMMITS:
        step.set_progress(woken_from=None)
    if step.state.listening and (project.status == "shipped" or is_answered_by_commit(step.state)):
        unblock(step)


def move_unit(step: Step, unit_id: str, to: UnitStatus, **changes: FieldOf[Unit]) -> None:
    before = step.state.units[unit_id]
    _announce(step, before, before.moved(to).but(**changes))
    if to == "coding":
        bugs.begin_fixing(step, unit_id)
    elif to == "failed":
        bugs.stop_fixing(step, unit_id)


def reset_unit(step: Step, unit_id: str, **changes: FieldOf[Unit]) -> None:
    before = step.state.units[unit_id]
    _announce(step, before, before.reset().but(**changes))


def free_unit(step: Step, unit_id: str, **changes: FieldOf[Unit]) -> None:
    """Resets a unit at a person's word. The Coder may object again, or a wrong test could stand for ever."""
    reset_unit(step, unit_id, disputes=0, blamed=False, **changes)


def change_unit(step: Step, unit_id: str, **changes: FieldOf[Unit]) -> None:
    step.put_unit(step.state.units[unit_id].but(**changes))


def leave_draft(step: Step, role: str, unit_id: str) -> None:
    """Has an agent of a change begin its next call in a new checkout."""
    change, key = step.state.change, agent_key(role, unit_id)
    step.set_change(drafts=change.drafts | {key: change.drafts.get(key, 0) + 1})


def next_run_id(step: Step, prefix: str) -> str:
    """Takes the next id for a run. The last four digits count up per project and day."""
    today = f"{step.now:%Y%m%d}"
    counts = {stem: count for stem, count in step.state.progress.runs.items() if stem.endswith(today)}
    stem = f"{prefix}-{today}"
    counts[stem] = counts.get(stem, 0) + 1
    step.set_progress(runs=counts)
    return f"{stem}-{counts[stem]:04}"


def _announce(step: Step, before: Unit, after: Unit) -> None:
    step.put_unit(after)
    if before.status == after.status:
        return
    step.emit(events.UnitState(unit_id=after.id, from_=before.status, to=after.status, retries=after.retries))
    why = f" ({after.reason})" if after.status in ("failed", "blocked") else ""
    step.log("system", f"unit_{after.status}", f"{after.id}: {before.status} → {after.status}{why}", f"unit/{after.id}")
