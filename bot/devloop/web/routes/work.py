"""Serves what a project's work has left: units, runs, bugs and logs."""

from contextlib import suppress
from typing import TypeVar

from aiohttp import web
from pydantic import Field

from devloop.records.base import Record
from devloop.records.design.model import UnitId
from devloop.records.integration.cases import IntegrationRunId
from devloop.records.logs import ChangelogEntry, TimelineEntry
from devloop.records.messages import Notice
from devloop.records.roles.triage import Triage
from devloop.records.state.bugs import Bug
from devloop.records.state.units import Unit
from devloop.store import layout
from devloop.store.folder import ProjectFolder
from devloop.web.errors import not_found
from devloop.web.operations import PROJECT, Opened, Operations
from devloop.web.paging import Paging, as_it_is, from_the_end, in_order, newest_first
from devloop.web.rendering import as_html
from devloop.web.views import IntegrationRun, NoticeView, Page, UnitRun, UnitView

RunT = TypeVar("RunT", UnitRun, IntegrationRun)

operations = Operations()


class UnitPath(Record):
    unit_id: UnitId


class ScreenshotPath(Record):
    run_id: IntegrationRunId
    name: str = Field(pattern=r"^\d{1,3}\.png$")


@operations.get(f"{PROJECT}/units")
def list_units(project: Opened, query: Paging) -> Page[UnitView]:
    """List the units in the design's order, each with its criteria, any contract and its last run."""
    return in_order(project.state.units.units, query, lambda unit: _unit(project, unit))


@operations.get(f"{PROJECT}/units/{{unit_id}}/runs")
def list_unit_runs(project: Opened, path: UnitPath, query: Paging) -> Page[UnitRun]:
    """List the runs of a unit's tests, newest first."""
    folder, unit_id = project.folder, path.unit_id
    if unit_id not in project.state.units.graph:
        raise not_found(f"unit {unit_id} in {project.id}")
    return newest_first(_run_ids(folder, unit_id), query, lambda run_id: _run(folder, UnitRun, run_id, unit_id))


@operations.get(f"{PROJECT}/runs")
def list_integration_runs(project: Opened, query: Paging) -> Page[IntegrationRun]:
    """List the integration runs, newest first, each with its triage."""
    return newest_first(_run_ids(project.folder), query, lambda run_id: _run(project.folder, IntegrationRun, run_id))


@operations.get(f"{PROJECT}/runs/{{run_id}}/screenshots/{{name}}", media_types=["image/png"])
def get_screenshot(project: Opened, path: ScreenshotPath) -> web.Response:
    """Get a screenshot of a page, by the name that an integration run gives it."""
    try:
        png = project.folder.inside(layout.screenshot(path.run_id, path.name)).read_bytes()
    except FileNotFoundError:
        raise not_found(f"screenshot {path.name} in {path.run_id}") from None
    return web.Response(body=png, content_type="image/png")


@operations.get(f"{PROJECT}/bugs")
def list_bugs(project: Opened, query: Paging) -> Page[Bug]:
    """List the bugs as they now stand, newest first."""
    return newest_first(list(project.state.bugs.values()), query, as_it_is)


@operations.get(f"{PROJECT}/timeline")
def list_timeline(project: Opened, query: Paging) -> Page[TimelineEntry]:
    """List the audit log, newest first."""
    return from_the_end(project.folder, layout.TIMELINE, TimelineEntry, query, total=None)


@operations.get(f"{PROJECT}/changelog")
def list_changelog(project: Opened, query: Paging) -> Page[ChangelogEntry]:
    """List what each revision changed, newest first."""
    return newest_first(project.folder.changelog(), query, as_it_is)


@operations.get(f"{PROJECT}/notices")
def list_notices(project: Opened, query: Paging) -> Page[NoticeView]:
    """List what the project has told people, newest first."""
    page = from_the_end(project.folder, layout.NOTICES, Notice, query, total=project.state.progress.last_notice_id)
    return Page(items=list(map(_notice, page.items)), total=page.total, next_cursor=page.next_cursor)


def _notice(notice: Notice) -> NoticeView:
    is_prose = notice.kind in ("reply", "info") or notice.topic == "question"  # others list tests and paths
    return NoticeView(**dict(notice), lines_html=list(map(as_html, notice.lines)) if is_prose else [])


def _unit(project: Opened, unit: Unit) -> UnitView:
    result = None
    if unit.last_run:
        with suppress(FileNotFoundError):  # a step is removing the unit
            result = _run(project.folder, UnitRun, unit.last_run, unit.id)
    if (change := project.state.change).plan and not project.state.project.is_new:
        part = next(each for each in change.units if each.id == unit.id)
        requirements = [each for each in change.plan.requirements if each.id in part.requirements]
        return UnitView(**dict(unit), summary=part.summary, acceptance=requirements, result=result)
    assert project.state.sdd
    design = project.state.sdd.design.unit(unit.id)
    contract = design.contract(unit.contract_hash)
    return UnitView(
        **dict(unit), summary=design.summary, contract=contract, acceptance=design.acceptance, result=result
    )


def _run_ids(folder: ProjectFolder, unit_id: str | None = None) -> list[str]:
    folder.inside(layout.run("", unit_id))
    return sorted(path.parent.name for path in folder.root.glob(layout.result("run-*", unit_id)))


def _run(folder: ProjectFolder, kind: type[RunT], run_id: str, unit_id: str | None = None) -> RunT:
    run = folder.read(layout.result(run_id, unit_id), kind)
    with suppress(FileNotFoundError):
        return run.but(triage=folder.read(layout.triage(run_id, unit_id), Triage))
    return run
