"""`devloop status` reads projects from their files, whether or not a server is running."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from devloop.cli.data import open_data
from devloop.cli.output.terminal import SayCommand, columns, notice_text, printable, usage_text
from devloop.cli.settings import load_settings
from devloop.records.amounts import format_dollars
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.store.data_dir import DataDir
from devloop.store.folder import ProjectFolder


def show_status(project_id: str | None, data_dir: Path | None, *, as_json: bool) -> None:
    data = open_data(load_settings(data_dir=data_dir).data_dir)
    if project_id:
        state = data.folder(project_id).check()
        lines = _details(state, data.has_owner(), SayCommand(project_id, data_dir))
        print(_json(_described(state)) if as_json else printable("\n".join(lines)))
        _name_damaged_logs(data.folder(project_id))
        return
    projects = sorted(_readable_projects(data), key=lambda project: project.created_at)
    if as_json:
        print(_json([project.model_dump(mode="json") for project in projects]))
    elif projects:
        print(_table(projects, data.has_owner()))
    elif not data.project_ids():
        print(f'There are no projects in {data.path}. Start one: devloop run "WHAT TO BUILD"')


def _readable_projects(data: DataDir) -> Iterator[Project]:
    for folder in data.folders():
        try:
            yield folder.check().project
        except OSError as error:
            print(printable(str(error)), file=sys.stderr)


def _name_damaged_logs(folder: ProjectFolder) -> None:
    """Names the logs that are damaged, without which the work goes on."""
    for read in (folder.timeline, folder.changelog):
        try:
            read()
        except OSError as error:
            print(printable(str(error)), file=sys.stderr)


def _standing(project: Project, has_owner: bool) -> str:
    if project.at_work and not has_owner:
        return "interrupted"
    return f"blocked: {project.blocked_reason}" if project.blocked_reason else project.status


def _table(projects: list[Project], has_owner: bool) -> str:
    rows = [("ID", "STATE", "TAG", "TOKENS", "COST", "NAME")]
    rows += [
        (
            p.id,
            _standing(p, has_owner),
            p.shipped_tag or "-",
            f"{p.token_used:,}",
            p.total_usage.cost_text().removeprefix("cost "),
            p.name,
        )
        for p in projects
    ]
    return columns(rows)


def _details(state: Snapshot, has_owner: bool, say: SayCommand) -> Iterator[str]:
    from devloop.cli.into.text import where_it_is  # it brings in GitPython, which the list can do without

    project = state.project
    yield f"{project.id}  {project.name}"
    yield f"State:  {_standing(project, has_owner)}"
    yield f"Tag:    {project.shipped_tag or 'none yet'}"
    yield where_it_is(state, say)
    budget = f"{project.token_budget:,} tokens and {format_dollars(project.cost_budget_usd)}"
    yield f"Spent:  {usage_text(project.total_usage)}, of a budget of {budget}"
    yield from (f"  {key}: {usage_text(usage)}" for key, usage in project.usage.items())
    yield from (f"Unit {unit.id}: {unit.status}" for unit in state.units.units)
    yield from (f"Bug {bug.id}: {bug.status}, {bug.title}" for bug in state.bugs.values() if bug.unresolved)
    if has_owner:
        yield from (f"At work: {agent.label}" for agent in state.running_agents)
        yield from (f"Waiting: {cause}" for cause in state.outages)
    elif project.at_work:
        yield f"\nDevLoop was stopped in the middle of this project. Go on: {say('/resume')}"
    if state.stop:
        yield "\n" + notice_text(state.stop, say)


def _described(state: Snapshot) -> dict[str, object]:
    return state.project.model_dump(mode="json") | {
        "units": [unit.model_dump(mode="json") for unit in state.units.units],
        "agents": [agent.model_dump(mode="json") for agent in state.agents.values()],
        "bugs": [bug.model_dump(mode="json") for bug in state.bugs.values()],
        "stop": state.stop and state.stop.model_dump(mode="json"),
    }


def _json(value: object) -> str:
    return json.dumps(value, indent=2)
