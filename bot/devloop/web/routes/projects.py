"""Serves the list of projects, and one project's state."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from pydantic import Field

from devloop.documents.revisions import latest_rev
from devloop.github.bot import GitHubBot
from devloop.github.state.pushed import Pushed
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.records.base import Record
from devloop.records.roles.agent_state import AgentState, Todolist
from devloop.records.state.project import Project, ProjectId, ProjectStatus, Usage
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.catalog import UNREADABLE, Entry
from devloop.store.damage import Unreadable
from devloop.store.data_dir import NoSuchProject
from devloop.store.folder import ProjectFolder
from devloop.web.issues import issue_url
from devloop.web.operations import API, PROJECT, Opened, Operations
from devloop.web.paging import ABOUT_CURSOR, Limit
from devloop.web.views import AgentView, ChangeView, ProjectDetail, ProjectPage, ProjectSummary, UnreadableProject

operations = Operations()


class Listing(Record):
    status: Literal[ProjectStatus, "unreadable"] | None = None
    limit: Limit = 20
    cursor: str | None = Field(default=None, pattern=r"^([0-9]{1,18}\.p-[a-z0-9]{6})?$", description=ABOUT_CURSOR)


class Deleted(Record):
    id: ProjectId


@operations.get(f"{API}/projects")
async def list_projects(projects: Projects, query: Listing) -> ProjectPage:
    """List the projects, newest first."""
    created_us, _, project_id = (query.cursor or "").partition(".")
    before = (int(created_us), project_id) if query.cursor else None
    found = projects.newest(query.limit + 1, before=before, status=query.status)
    entries, total = found[: query.limit], projects.count(query.status)
    return ProjectPage(
        items=await asyncio.to_thread(lambda: list(_summaries(projects, entries))),
        total=total,
        next_cursor=f"{entries[-1].created_us}.{entries[-1].id}" if len(found) > query.limit else None,
    )


@operations.get(PROJECT)
def get_project(projects: Projects, project: Opened, bot: GitHubBot | None) -> ProjectDetail:
    """Get a project: its state, spend, units and agents."""
    issue = issue_url(project.state.project, bot.settings.api_url) if bot else None
    return detail_of(project.state, project.folder, projects.phase(project.id), issue)


@operations.delete(PROJECT)
async def delete_project(project: Opened, projects: Projects) -> Deleted:
    """Delete a project that has ended or is paused. What it pushed or posted stays."""
    await projects.delete(project.id)
    return Deleted(id=project.id)


def detail_of(state: Snapshot, folder: ProjectFolder, phase: str | None, issue: str | None = None) -> ProjectDetail:
    progress, has_ended = state.progress, state.project.ended
    return ProjectDetail(
        **dict(ProjectSummary.of(state.project)),
        last_event_id=state.progress.last_event_id,
        stop=state.stop,
        spent_by_role=_by_role(state.project),
        prd_rev=latest_rev(state, "prd"),
        sdd_rev=latest_rev(state, "sdd"),
        l2_rounds=state.units.l2_rounds,
        tags=state.progress.tags,
        waiting_feedback=0 if has_ended else len(progress.feedback) + len(progress.questioned),
        withdrawable=[] if has_ended else [each.id for each in progress.withdrawable],
        withdrawn_feedback=progress.withdrawn,
        phase=phase,
        head_commit=state.change.head,
        stale_units=[unit_id for unit_id, built in state.change.built.items() if built.is_stale],
        unresolved_bugs=sum(bug.unresolved for bug in state.bugs.values()),
        entry=state.sdd.design.entry if state.sdd else None,
        issue_url=issue,
        change=_change(state, folder),
        units=state.units.units,
        agents=[_agent(agent, folder) for agent in sorted(state.agents.values(), key=lambda each: each.started_at)],
    )


def _change(state: Snapshot, folder: ProjectFolder) -> ChangeView | None:
    change = state.change
    if state.project.is_new:
        return None
    branch, pull = Branch(), None
    with suppress(ValueError):  # a damaged file is the publisher's to report
        branch, pull = Branch.load(folder.root), Pushed.load(folder.root).pull_request
    has_arrived = change.shipped is not None and branch.arrived == change.shipped
    return ChangeView(
        base=change.base,
        outage=change.outage if state.project.at_work else None,
        shipped_commit=change.shipped,
        branch=branch.name if has_arrived and branch.name else None,
        is_merged=has_arrived and not branch.name,
        pull_request_url=pull.url if pull else None,
    )


def _summaries(projects: Projects, entries: Sequence[Entry]) -> Iterator[ProjectSummary | UnreadableProject]:
    for entry in entries:
        try:
            if entry.status == UNREADABLE:
                projects.folder(entry.id).check()  # which says why
            yield ProjectSummary.of(projects.project(entry.id))
        except NoSuchProject:
            continue  # someone has removed its folder
        except OSError as error:
            yield UnreadableProject(id=entry.id, error=str(error))


def _by_role(project: Project) -> dict[str, Usage]:
    spent: dict[str, Usage] = defaultdict(Usage)
    for key, usage in project.usage.items():
        spent[key.partition("@")[0]] += usage
    return spent


def _agent(agent: AgentState, folder: ProjectFolder) -> AgentView:
    todolist = None
    with suppress(FileNotFoundError, Unreadable):  # it has none yet; and the work goes on without one
        todolist = folder.read(layout.todolist(agent.key), Todolist)
    return AgentView(**dict(agent), title=agent.label, todolist=todolist)
