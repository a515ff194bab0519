"""Every stop says why, and what to type next."""

import errno
import math
from collections.abc import Iterable, Mapping, Sequence

from devloop.engine.rules.verdicts import WHOLE_INTEGRATION, WHOLE_RUN
from devloop.git import GitError
from devloop.proof.baseline import NoBaseline
from devloop.records.amounts import format_duration
from devloop.records.errors import (
    AgentTimeout,
    BudgetSpent,
    CostBudgetSpent,
    DailyCapReached,
    DiskFull,
    EnvironmentFault,
    InvalidAnswer,
    ProviderError,
)
from devloop.records.messages import Notice, Suggestion
from devloop.records.prd.model import Prd, Question
from devloop.records.proof.checks import InstallFailed
from devloop.records.roles.agent_state import AgentState
from devloop.records.roles.triage import Triage
from devloop.records.state.bugs import Bug
from devloop.records.state.progress import Stop
from devloop.records.state.project import BlockedReason, Project
from devloop.records.state.runs import RunResult
from devloop.records.state.units import FailureReason, Unit
from devloop.records.text import trimmed
from devloop.store import layout

_COMMENT = ""
_UNIT_REASONS: dict[FailureReason, str] = {
    "test_red": "its tests still fail",
    "timeout": "the Coder ran out of time",
    "coder_error": "the Coder gave no usable answer",
    "blame": "the Coder blames a dependency or the contract",
    "tester_error": "the Tester gave no usable suite",
    "weak_tests": "some criteria have only tests that were never seen to fail",
    "no_change": "neither the Coder nor the Tester changed a file",
    "aborted": "its work was aborted",
}


def paused(by: str) -> Stop:
    return _stop("paused", f"Paused by {by}. Nothing is being spent.", {"/resume": "go on"})


def closed(by: str) -> Stop:
    stop = _stop("paused", f"Paused, because {by} closed the issue. Reopen it to go on.", {"/resume": "go on as it is"})
    return stop.but(notice=stop.notice.but(topic="closed"))


def shelved(stop: Notice) -> Notice:
    """Says what a project whose issue is closed had stopped for. The same words still get it going."""
    lines = ["Until then, DevLoop reads only commands and comments that mention it.", stop.headline, *stop.lines]
    return stop.but(topic="closed", headline="On hold, because the issue is closed. Reopen it to go on.", lines=lines)


def queued(place: int) -> Stop:
    lines = ["The server is working on as many projects as it may. This one goes on by itself."]
    return _stop("queued", f"Waiting in the queue, at place {place}.", {"/pause": "leave the queue"}, lines)


def conflict(refused: Mapping[str, str]) -> Stop:
    lines = [
        "Your commits are untouched. Undo the changes to these files in a new commit, and the work goes on.",
        "To have such a change made all the same, ask for it in a comment afterwards.",
    ]
    files = "\n".join(f"{path}: {why}" for path, why in refused.items())
    return _stop("conflict", "Stopped: your commits can't be merged.", {"/resume": "look again"}, lines, files)


def for_repository(error: Exception) -> Stop:
    """Says why nothing can be built on a repository as it is, and what to commit there."""
    next_steps = {"/resume": "fetch the repository again, once that is put right"}
    if not isinstance(error, NoBaseline):
        return _stop(
            "repository", "Stopped: DevLoop can't work on the repository as it is.", next_steps, log=str(error)
        )
    lines = [error.cause, *getattr(error, "__notes__", []), error.advice]
    ran = [f"$ {error.command}\n{trimmed(error.output.strip(), 3000)}"] if error.command else []
    log = "\n\n".join([error.block.strip(), *ran])
    return _stop(
        "repository", "Stopped: the repository's tests can't be run, so there is no baseline.", next_steps, lines, log
    )


def unsigned(error: Exception) -> Stop:
    headline = "Stopped: the version has passed, but the repository demands signed commits, and they can't be signed."
    return _stop("repository", headline, {"/resume": "try again, once that is put right"}, log=str(error))


def question(asked: Question) -> Stop:
    headline = "Two instructions conflict." if asked.conflict else "The PM has a question."
    stop = _stop("question", headline, {_COMMENT: "answer it"}, [asked.question])
    return stop.but(notice=stop.notice.but(topic="question"))


def approval(prd: Prd, units: Mapping[str, str]) -> Stop:
    lines = [
        *(f"{requirement.id}: {requirement.text}" for requirement in prd.content.requirements),
        *(f"Assumed: {assumption}" for assumption in prd.content.scope.decisions),
        *(f"Unit {unit_id}: {summary}" for unit_id, summary in units.items()),
    ]
    next_steps = {"/approve": "build it", _COMMENT: "change the plan"}
    return _stop("approval", f"The plan for {prd.content.title} waits for your approval.", next_steps, lines)


def units_blocked(blocked: Sequence[tuple[Unit, RunResult | None]], bugs: Iterable[Bug], project: Project) -> Stop:
    lines, logs = [], []
    for unit, run in blocked:
        attempts = "1 attempt" if unit.retries == 1 else f"{unit.retries} attempts"
        lines.append(f"{unit.id}: {_UNIT_REASONS[unit.reason or 'test_red']}, after {attempts}.")
        for failure in run.failures[:3] if run else []:
            logs.append(f"{unit.id}: {failure.test}: {failure.hint}\n{failure.stack}".strip())
        if run:
            logs.append(f"All of it is in the project's folder, in {layout.result(run.run_id, unit.id)}")
    next_steps = {
        "/resume": "try again, with a fresh budget of retries",
        _COMMENT: "give a hint or change what is asked",
    }
    red = {(unit.id, failure.test) for unit, run in blocked if run for failure in run.failures}
    waivable = (bug for bug in bugs if bug.unresolved and bug.test_name != WHOLE_RUN)
    if bug := next((bug for bug in waivable if (bug.unit_id, bug.test_name) in red), None):
        next_steps[f"/wontfix {bug.id} NOTE"] = f"waive {bug.test_name} first"
    if any(unit.reason == "timeout" for unit, _ in blocked):
        next_steps[_longer_calls(project)] = "allow longer calls first"
    names = ", ".join(unit.id for unit, _ in blocked)
    return _stop("unit_blocked", f"Stopped: {names} could not be made to pass.", next_steps, lines, "\n\n".join(logs))


def needs_a_person(
    headline: str, triage: Triage, failures: str, project: Project, reason: BlockedReason = "l2_blocked"
) -> Stop:
    lines = [f"Diagnosis ({triage.category}, confidence {triage.confidence:g}): {triage.root_cause}"]
    next_steps = {_COMMENT: "say what should happen", "/resume": "try again, with a fresh budget of rounds"}
    if triage.category == "infra_flake" and WHOLE_INTEGRATION in failures:
        next_steps[_longer_runs(project)] = "allow longer runs first"
    return _stop(reason, headline, next_steps, lines, failures)


def dirty_tree(files: Sequence[str]) -> Stop:
    next_steps = {
        "/resume commit_as_wip": "keep the edits in the record; they are no part of the software",
        "/resume reset_hard": "set them aside in a git stash",
        "/resume": "go on, once you have cleaned the folder yourself",
    }
    return _stop("dirty_tree", "Stopped: files in the project's folder were edited.", next_steps, log="\n".join(files))


def recovery(interrupted: Sequence[AgentState]) -> Stop:
    next_steps = {
        "/resume": "go on from the drafts",
        "/resume restart_fresh": "start the interrupted units again from nothing",
        "/resume abort": "block the interrupted units",
    }
    lines = [f"{agent.label} was interrupted." for agent in interrupted]
    return _stop("recovery", "DevLoop was stopped in the middle of this project.", next_steps, lines)


def for_error(error: Exception, project: Project) -> Stop:
    once_fixed = {"/resume": "go on, once that is put right"}
    once_raised = {"/resume": "go on, once it is raised"}
    match error:
        case DailyCapReached():
            next_steps = {"/resume": "go on after midnight UTC, or once the operator raises DEVLOOP_DAILY_TOKEN_CAP"}
            return _stop("token_budget", f"Stopped: {error}.", next_steps)
        case CostBudgetSpent():
            dollars = math.ceil(200 * max(project.cost_budget_usd, project.total_usage.cost_usd)) / 100
            next_steps = {_raising("cost", f"{dollars:.2f}"): "raise the budget", **once_raised}
            return _stop("cost_budget", f"Stopped: {error}.", next_steps)
        case BudgetSpent():
            doubled = 2 * max(project.token_budget, project.token_used)
            next_steps = {_raising("tokens", doubled): "raise the budget", **once_raised}
            return _stop("token_budget", f"Stopped: {error}.", next_steps)
        case ProviderError():
            return _stop("provider", "Stopped: the model could not be used.", once_fixed, [str(error)])
        case NoBaseline() | InstallFailed():
            return for_repository(error)
        case EnvironmentFault() if not _is_full_disk(error.__cause__):
            return _stop("environment", "Stopped: this machine could not run the work.", once_fixed, log=str(error))
        case AgentTimeout():
            next_steps = {_longer_calls(project): "allow longer calls", "/resume": "ask again"}
            return _stop("invalid_answer", "Stopped: the model ran out of time twice.", next_steps, log=str(error))
        case InvalidAnswer():
            next_steps = {"/resume": "ask again", _COMMENT: "make the request clearer or smaller"}
            return _stop("invalid_answer", "Stopped: the model gave no usable answer.", next_steps, log=str(error))
        case OSError() | GitError() | EnvironmentFault():
            return _stop("storage", "Stopped: the project's files could not be written.", once_fixed, log=str(error))
    lines = [f"{type(error).__name__}: {error}", "The work so far is kept. The operator's log has the traceback."]
    return _stop("fatal", "Stopped by an unexpected error in DevLoop or a plugin.", {"/resume": "try again"}, lines)


def _is_full_disk(cause: BaseException | None) -> bool:
    return isinstance(cause, DiskFull) or (isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT))


def _stop(
    reason: BlockedReason, headline: str, next_steps: Mapping[str, str], lines: Sequence[str] = (), log: str = ""
) -> Stop:
    suggestions = [Suggestion(type=words, effect=effect) for words, effect in next_steps.items()]
    notice = Notice(kind="blocked", headline=headline, lines=lines, log=trimmed(log, 20_000), suggestions=suggestions)
    return Stop(reason=reason, notice=notice)


def _raising(budget: str, amount: object) -> str:
    """Writes a command that stays harmless when it is copied after the budget was set higher."""
    return f"/budget {budget} at least {amount}"


def _longer_calls(project: Project) -> str:
    return _raising("agent time", format_duration(max(30 * 60_000, 2 * project.agent_wallclock_ms)))


def _longer_runs(project: Project) -> str:
    return _raising("integrator time", format_duration(max(15 * 60_000, 2 * project.integrator_wallclock_ms)))


def not_reproduced(bug: Bug, lines: list[str], log: str = "") -> Notice:
    return Notice(
        kind="reply",
        headline=f"{bug.id} could not be reproduced, so nothing was changed.",
        lines=lines,
        log=log,
        suggestions=[
            Suggestion(type="/bug TEXT", effect="give the exact calls, what you expected and what you got"),
            Suggestion(type=f"/wontfix {bug.id} NOTE", effect="close it"),
        ],
    )
