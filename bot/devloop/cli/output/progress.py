"""Shows live progress: a line for each thing that happened and, on a terminal, who is at work now."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text

from devloop.cli.output.terminal import notice_text, printable
from devloop.engine.engine import Engine
from devloop.records.change.model import ChangeBase
from devloop.records.logs import Event
from devloop.records.messages import Notice
from devloop.records.roles.agent_state import role_title
from devloop.records.text import one_line

Line = tuple[str, str]  # the text and its style


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def live_progress(engine: Engine, out: Console, how_to_say: Callable[[str, str], str] | None) -> Iterator[None]:
    """Shows progress while the block runs.

    `how_to_say` gives the command that says some words to a project. Without it, notices are left to GitHub.
    """
    began = time.monotonic()
    bases: dict[str, str] = {}  # by project: the commit whose baseline was last shown

    def say(line: Line, limit: int = 200) -> None:
        minutes, seconds = divmod(int(time.monotonic() - began), 60)
        out.print(Text.assemble((f"{minutes:2}:{seconds:02}  ", "dim"), (one_line(line[0], limit), line[1])))

    def show(event: Event) -> None:
        state = engine.snapshot(event.project_id)
        base = None if state.project.is_new else state.change.base
        if base and state.project.at_work and bases.get(event.project_id) != base.commit:
            bases[event.project_id] = base.commit
            say(_baseline_line(base))
        if event.name == "notice" and how_to_say:
            notice = Notice.model_validate(event.data)
            out.print("\n" + notice_text(notice, lambda words: how_to_say(event.project_id, words)))
        elif line := _agent_line(event) or (_project_line if state.project.is_new else _change_line)(event):
            say(line, 400 if event.name == "agent.outage" else 200)
        is_preparing = not (state.project.is_new or base) and state.project.at_work
        if is_preparing and event.name in ("project.created", "project.state"):
            say(("Getting the repository's baseline. The first time, this installs and runs all its tests.", ""))
        at_work = [agent.label + " (waiting for the model)" * bool(agent.outage) for agent in state.running_agents]
        at_work += [f"testing {unit.id}" for unit in state.units.units if unit.status == "testing"]
        at_work += ["getting the baseline"] if is_preparing else []
        spent = f"{state.project.token_used:,} tokens, {state.project.total_usage.cost_text()}"
        status.update(Text(printable(" · ".join([*at_work, spent]))))

    with out.status("") as status:
        engine.subscribe(show)
        yield


def _agent_line(event: Event) -> Line | None:
    data: dict[str, Any] = event.data
    match event.name:
        case "agent.todolist":
            unit = f" of {data['unit_id']}" if data["unit_id"] else ""
            return f"{role_title(data['agent'])}{unit}: {data['description']}", ""
        case "agent.error":
            return f"{role_title(data['agent'])} stopped: {data['message']}", "red"
        case "agent.outage":
            now = f"waiting. {data['cause']}" if data["cause"] else "no longer waiting for the model."
            return f"{role_title(data['agent'])} is {now}", "yellow"
    return None


def _baseline_line(base: ChangeBase) -> Line:
    counts = base.baseline
    tests = f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.skipped:,} skipped"
    return f"Baseline of {base.branch} at {base.commit[:7]}: {tests}", "cyan"


def _change_line(event: Event) -> Line | None:
    """Words an event of a change, which has a plan in place of documents, and whose tags stay in the data folder."""
    data: dict[str, Any] = event.data
    match event.name:
        case "prd.updated":
            return f"Plan revision {data['rev']}: {data['changeSummary']}", "cyan"
        case "integration.result":
            first = next((f"{failure['case']}: {failure['mismatch']}" for failure in data["failures"]), None)
            return _result(f"The whole change: {data['passed']} of {data['total']} tests", data, first)
        case "sdd.updated" | "git.tagged":
            return None
    return _project_line(event)


def _project_line(event: Event) -> Line | None:
    data: dict[str, Any] = event.data
    match event.name:
        case "project.created":
            return f"Project {event.project_id}: {data['name']}", "bold"
        case "prd.updated":
            return f"PRD revision {data['rev']}: {data['changeSummary']}", "cyan"
        case "sdd.updated":
            return f"Design revision {data['rev']}: {data['summary']}", "cyan"
        case "unit.result":
            return _result(f"{data['unit_id']}: {data['passed']} of {data['total']} tests", data, data["first_failure"])
        case "integration.result":
            first = next((f"{failure['case']}: {failure['mismatch']}" for failure in data["failures"]), None)
            return _result(f"Integration: {data['passed']} of {data['total']} cases", data, first)
        case "triage.result":
            return f"Triage: {data['category']}, {data['root_cause']}", "yellow"
        case "git.tagged":
            return f"Tagged {data['tag']}", "bold green"
    return None


def _result(counted: str, data: dict[str, Any], first_failure: str | None) -> Line:
    return (f"✓ {counted} pass", "green") if data["ok"] else (f"✗ {counted} pass; {first_failure}", "red")
