"""Applies each command to a project, or says why it doesn't apply."""

from collections.abc import Callable
from typing import Any

from devloop.engine.inbox.resume import resume
from devloop.engine.rules import bugs, stops
from devloop.engine.rules.pull_request import set_pull
from devloop.engine.rules.transitions import (
    block,
    change_unit,
    is_answered_by_commit,
    move_project,
    resume_listening,
    return_to,
    shelve_if_closed,
    unblock,
    wake_for_feedback,
)
from devloop.engine.rules.verdicts import WHOLE_INTEGRATION, WHOLE_RUN
from devloop.records import events
from devloop.records.actions import (
    Abandon,
    Action,
    Approve,
    CloseBug,
    GiveFeedback,
    Pause,
    Reply,
    ReportBug,
    Resume,
    SetBudget,
    SignOff,
    Start,
    WithdrawFeedback,
)
from devloop.records.amounts import format_dollars, format_duration
from devloop.records.errors import IllegalTransition, UsageError
from devloop.records.messages import Message, Notice, Suggestion
from devloop.records.prd.model import Feedback
from devloop.records.state.project import BudgetName
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import one_line
from devloop.store.step import Step

# These limit feedback that no PRD revision has taken up yet, and bug reports with no case yet. Commands never wait.
MAX_WAITING_MESSAGES = 200
MAX_WAITING_CHARACTERS = 2_000_000

_BUDGETS: dict[BudgetName, str] = {
    "cost_budget_usd": "The cost budget",
    "token_budget": "The token budget",
    "retry_budget": "The limit on a unit's attempts",
    "l2_budget": "The limit on rounds of repair",
    "agent_wallclock_ms": "The time for an agent's call",
    "integrator_wallclock_ms": "The time for an integration run",
}


def act(step: Step, action: Action, message: Message) -> None:
    """Carries out an action. Raises UsageError, before it has changed the project, if it doesn't apply."""
    project = step.state.project
    if isinstance(action, Reply):
        step.notify(action.notice.but(reply_to=message.id))
    elif isinstance(action, GiveFeedback) and not (action.addressed or step.state.listening):
        _set_aside(step, action, message)
    elif project.withdrawn and not isinstance(action, Start | GiveFeedback | SetBudget):
        raise UsageError("Nothing was built, and DevLoop is not working on this. /start asks for a build.")
    elif isinstance(action, Resume):
        step.emit(events.ResumeRequested(by=message.author))
        resume(step, action)
    elif project.ended:
        ended = "abandoned" if project.status == "abandoned" else "signed off"
        raise UsageError(f"This project was {ended}, so it takes no more changes. Start a new one instead.")
    else:
        _HANDLERS[type(action)](step, action, message)


def reply(step: Step, message: Message, headline: str, *suggestions: Suggestion) -> None:
    step.notify(Notice(kind="reply", headline=headline, suggestions=suggestions, reply_to=message.id))


def close(step: Step, message: Message) -> None:
    step.set_progress(closed=True)
    if message.addressed and _would_spend(step):
        block(step, stops.closed(message.author))
    shelve_if_closed(step)


def reopen(step: Step, message: Message) -> None:
    step.set_progress(closed=False)
    set_pull(step, merged=None)
    if step.state.project.withdrawn:
        return
    resume_listening(step)
    stop, progress = step.state.stop, step.state.progress
    has_work = step.state.project.status == "shipped" and (progress.incoming or progress.pull.has_work)
    if has_work or is_answered_by_commit(step.state) or (message.addressed and stop and stop.topic == "closed"):
        unblock(step)


def calls_for_work(state: Snapshot, action: Action) -> bool:
    """Says whether the action brings DevLoop back to a project that it was not listening to."""
    if isinstance(action, GiveFeedback):
        return action.addressed
    if isinstance(action, Resume | Approve):
        return state.stop is not None
    return isinstance(action, Start) or (isinstance(action, ReportBug) and state.is_designed)


def _would_spend(step: Step) -> bool:
    return step.state.project.at_work or step.state.project.blocked_reason == "queued"


def _give_feedback(step: Step, action: GiveFeedback, message: Message) -> None:
    _check_backlog(step, action.text)
    step.set_progress(feedback=[*step.state.progress.feedback, _feedback(action, message)])
    wake_for_feedback(step)


def _withdraw_feedback(step: Step, action: WithdrawFeedback, message: Message) -> None:
    progress, wanted = step.state.progress, action.message_id
    found = [each for each in progress.withdrawable if (each.id == wanted if wanted else each.author == message.author)]
    if not found:
        which = "That comment is not waiting" if wanted else "No comment of yours is waiting"
        raise UsageError(f"{which}. To undo one that the PM has taken up, say so in another.")
    said = found[-1]
    left = [each for each in progress.feedback if each is not said]
    step.set_progress(feedback=left, withdrawn=[*progress.withdrawn, said.id])
    reply(step, message, f"Withdrawn: “{one_line(said.text, 80)}”")
    if left or not step.state.project.at_work:
        return
    if progress.woken_from:
        return_to(step, progress.woken_from)
        step.set_progress(woken_from=None)
        shelve_if_closed(step)
    else:
        unblock(step)


def _set_aside(step: Step, action: GiveFeedback, message: Message) -> None:
    if not step.state.project.ended:
        _check_backlog(step, action.text)
        step.set_progress(set_aside=[*step.state.progress.set_aside, _feedback(action, message)])


def _feedback(action: GiveFeedback, message: Message) -> Feedback:
    return Feedback(id=message.id, author=message.author, text=action.text, edit=message.kind == "edit")


def _check_backlog(step: Step, text: str) -> None:
    progress = step.state.progress
    waiting = [each.text for each in (*progress.feedback, *progress.set_aside)]
    waiting += [step.state.bugs[bug].detail for bug in progress.reports]
    if len(waiting) >= MAX_WAITING_MESSAGES or len(text) + sum(map(len, waiting)) > MAX_WAITING_CHARACTERS:
        raise UsageError(
            f"This was not taken: {len(waiting)} comments are waiting, and the limit is {MAX_WAITING_MESSAGES}, or "
            f"{MAX_WAITING_CHARACTERS:,} characters. Say it again once they are applied. Commands still work."
        )


def _start(step: Step, _: Start, message: Message) -> None:
    step.set_progress(must_build=step.state.prd is None)
    if step.state.project.withdrawn:
        unblock(step)


def _pause(step: Step, _: Pause, message: Message) -> None:
    if not _would_spend(step):
        raise UsageError(f"There is nothing to pause: the project is {step.state.project.status}.")
    block(step, stops.paused(message.author))


def _abandon(step: Step, _: Abandon, message: Message) -> None:
    move_project(step, "abandoned")


def _sign_off(step: Step, _: SignOff, message: Message) -> None:
    project = step.state.project
    if project.status != "shipped":
        why = "feedback is waiting" if step.state.progress.feedback else f"the project is {project.status}"
        raise UsageError(f"Only a shipped version with no feedback waiting can be signed off, and {why}.")
    move_project(step, "shipped-final")


def _approve(step: Step, _: Approve, message: Message) -> None:
    if "approval" not in step.state.unsettled_stops or not step.state.prd:
        raise UsageError("No plan is waiting for approval.")
    step.set_progress(approved_rev=step.state.prd.rev, woken_from=None)
    if step.state.project.blocked_reason == "approval":
        unblock(step)


def _set_budget(step: Step, action: SetBudget, message: Message) -> None:
    if action.at_least and (present := getattr(step.state.project, action.name)) >= action.value:
        reply(step, message, f"{_budget_is(action.name, 'stays at', present)}, which is enough.", *_resume_hint(step))
        return
    if stop := step.state.stop:  # a stored stop may suggest an exact figure, which could now lower the budget
        safe = [each for each in stop.suggestions if not each.type.startswith("/budget") or " at least " in each.type]
        step.set_progress(stop=stop.but(suggestions=safe))
    step.set_project(**{action.name: action.value})
    step.set(units=step.state.units.but(l2_budget=step.state.project.l2_budget))
    for unit in step.state.units.units:
        change_unit(step, unit.id, retry_budget=step.state.project.retry_budget)
    said = f"{_budget_is(action.name, 'is now', getattr(step.state.project, action.name))}."
    if action.name == "cost_budget_usd" and step.state.project.total_usage.unpriced_requests:
        said += " It can't count requests to a model whose price is unknown. The operator sets DEVLOOP_MODEL_PRICES."
    reply(step, message, said, *_resume_hint(step))


def _budget_is(name: BudgetName, verb: str, value: float) -> str:
    if name == "cost_budget_usd":
        amount = format_dollars(value)
    else:
        amount = format_duration(round(value)) if name.endswith("_ms") else f"{value:,}"
    return f"{_BUDGETS[name]} {verb} {amount}"


def _report_bug(step: Step, action: ReportBug, message: Message) -> None:
    if not step.state.is_designed:
        raise UsageError("Nothing has been built yet. To change the plan, write a plain comment.")
    _check_backlog(step, action.text)
    bug = bugs.open_bug(step, source="human", title=action.text, detail=action.text, affected_units=[])
    step.set_progress(reports=[*step.state.progress.reports, bug.id])
    if step.state.project.status == "shipped":
        unblock(step)
    when = "DevLoop will" if step.state.project.at_work else "Once the project goes on, DevLoop will"
    reply(step, message, f"Recorded as {bug.id}. {when} write a test that shows it, and then fix it.")


def _close_bug(step: Step, action: CloseBug, message: Message) -> None:
    for bug_id in filter(None, (action.bug_id, action.duplicate_of)):
        if bug_id not in step.state.bugs:
            raise UsageError(f"There is no bug {bug_id}. /status lists the open ones.")
    bug = step.state.bugs[action.bug_id]
    if action.status == "wontfix" and bug.test_name in (WHOLE_RUN, WHOLE_INTEGRATION):
        raise UsageError(f"{bug.id} can't be waived: it is about {bug.test_name.strip('()')}, not about one test.")
    try:
        bugs.move_bug(step, bug.id, action.status, message.author, note=action.note, duplicate_of=action.duplicate_of)
    except IllegalTransition:
        why = "of itself" if action.duplicate_of == bug.id else f"while it is {bug.status}"
        raise UsageError(f"{bug.id} can't be closed as {action.status} {why}.") from None
    step.set_progress(reports=[other for other in step.state.progress.reports if other != bug.id])
    if stop := step.state.stop:
        still_open = [suggestion for suggestion in stop.suggestions if bug.id not in suggestion.type]
        step.set_progress(stop=stop.but(suggestions=still_open))
    if action.status == "duplicate":
        outcome = f"{bug.id} is closed as a duplicate of {action.duplicate_of}."
    else:
        waiver = f" {bug.test_name} is waived, and each version's notes will say so." if bug.test_name else ""
        outcome = f"{bug.id} will not be fixed.{waiver}"
    reply(step, message, outcome, *_resume_hint(step))


def _resume_hint(step: Step) -> list[Suggestion]:
    stop = step.state.stop
    resumable = stop and any(suggestion.type == "/resume" for suggestion in stop.suggestions)
    return [Suggestion(type="/resume", effect="go on")] if resumable else []


_HANDLERS: dict[type, Callable[[Step, Any, Message], None]] = {
    GiveFeedback: _give_feedback,
    WithdrawFeedback: _withdraw_feedback,
    Start: _start,
    Pause: _pause,
    Abandon: _abandon,
    SignOff: _sign_off,
    Approve: _approve,
    SetBudget: _set_budget,
    ReportBug: _report_bug,
    CloseBug: _close_bug,
}
