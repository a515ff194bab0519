"""Defines the commands that only tell: `/status` and `/help`."""

from collections.abc import Callable, Iterator, Mapping

from devloop.api import Action, Command, Invocation, Notice, Reply, Snapshot, Suggestion, Usage, one_line

_MAX_BUGS = 20
_STATES = {"prd_drafting": "being specified", "shipped-final": "signed off"}


async def _status(invocation: Invocation) -> Action:
    snapshot = invocation.snapshot
    project, stop = snapshot.project, snapshot.stop
    notice = Notice(
        kind="reply",
        topic="status",
        headline=f"{one_line(project.name, 80)} is {_STATES.get(project.status, project.status)}.",
        lines=[*_standing(snapshot), *_units(snapshot), *_bugs(snapshot), *_spending(snapshot)],
        suggestions=stop.suggestions if stop else [],
    )
    return Reply(notice=notice)


def _standing(snapshot: Snapshot) -> Iterator[str]:
    if snapshot.stop:
        yield f"Stopped: {snapshot.stop.headline.removeprefix('Stopped: ')}"
        yield from snapshot.stop.lines
    yield from _change(snapshot)
    if snapshot.project.shipped_tag:
        yield f"Latest version: {snapshot.project.shipped_tag}"
    if snapshot.running_agents:
        yield f"At work: {', '.join(agent.label for agent in snapshot.running_agents)}"
    if snapshot.progress.feedback:
        yield f"Comments waiting to be applied: {len(snapshot.progress.feedback)}"


def _change(snapshot: Snapshot) -> Iterator[str]:
    change = snapshot.change
    if snapshot.project.is_new:  # its base is only a scaffold
        yield from filter(None, [change.outage])
    elif base := change.base:
        counts = base.baseline
        yield f"A change to {base.branch} at {base.commit[:7]} (baseline: {counts.passed} pass, {counts.failed} fail)"
    elif snapshot.project.at_work:
        yield change.outage or "Fetching the repository, installing it and running its tests"
    if change.shipped:
        yield f"Latest commit: {change.shipped[:7]}"


def _units(snapshot: Snapshot) -> Iterator[str]:
    for unit in snapshot.units.units:
        number = unit.retries + (unit.status != "blocked")  # blocking has counted the last attempt
        attempt = f", attempt {number} of {unit.retry_budget}" if unit.retries else ""
        reason = f" ({one_line(unit.reason, 200)})" if unit.reason and unit.status in ("failed", "blocked") else ""
        yield f"Unit {unit.id}: {unit.status}{attempt}{reason}"


def _bugs(snapshot: Snapshot) -> Iterator[str]:
    unresolved = [bug for bug in snapshot.bugs.values() if bug.unresolved]
    if snapshot.bugs:
        yield f"Bugs: {len(unresolved)} unresolved of {len(snapshot.bugs)}"
    for bug in unresolved[-_MAX_BUGS:]:
        yield f"{bug.id} ({bug.status}): {one_line(bug.title, 120)}"


def _spending(snapshot: Snapshot) -> Iterator[str]:
    project = snapshot.project
    total = project.total_usage
    estimated = f"; {total.estimated_requests} of {total.requests} requests estimated"
    yield (
        f"Tokens: {project.token_used:,} of {project.token_budget:,}"
        f"{f' ({project.cost_of_budget})' if total.requests else ''}"
        f"{estimated if total.estimated_requests else ''}"
    )
    if by_role := _shares(project.usage, lambda key: key.partition("@")[0]):
        yield f"By role: {by_role}"
    if by_unit := _shares(project.usage, lambda key: key.partition("@")[2]):
        yield f"By unit: {by_unit}"


def _shares(usage: Mapping[str, Usage], group_of: Callable[[str], str]) -> str:
    groups: dict[str, Usage] = {}
    for key, spent in usage.items():
        if group := group_of(key):
            groups[group] = groups.get(group, Usage()) + spent
    return "; ".join(f"{group} {spent.tokens:,} ({spent.cost_text()})" for group, spent in groups.items())


async def _help(invocation: Invocation) -> Action:
    notice = Notice(
        kind="reply",
        headline="Commands",
        lines=["Put a command at the start of a line. Any other text is feedback for the next version."],
        suggestions=[Suggestion(type=command.usage, effect=command.help) for command in invocation.commands],
    )
    return Reply(notice=notice)


STATUS = Command("status", "/status", "Report the state, units, bugs, tokens and cost", _status)
HELP = Command("help", "/help", "List the commands", _help)
