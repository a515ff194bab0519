"""Shares out what a change must still do among units. The Architect is called only if one Coder can't do it all."""

from collections.abc import Sequence

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.upstream import store_moves, with_latest_base
from devloop.engine.product.product import Product
from devloop.engine.product.reading import excerpts, outline, reading_tools
from devloop.engine.rules import stops
from devloop.engine.rules.remedies import count_design_round
from devloop.engine.rules.revisions import adopt_contract
from devloop.engine.rules.rounds import ONLY_UNIT, due_requirements
from devloop.engine.rules.transitions import block, change_unit, leave_draft, move_project
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import digest
from devloop.records.change.checks import split_problems
from devloop.records.change.model import Change, Work
from devloop.records.change.plan import ChangeUnit, PlannedRequirement, Split
from devloop.records.change.tasks import SplitTask
from devloop.records.state.progress import Commit
from devloop.records.state.units import Suite, Unit
from devloop.store import layout
from devloop.store.step import Step


async def split(ctx: ProjectContext) -> None:
    product, progress = Product(ctx), ctx.state.progress
    if not (due_requirements(product.change) or progress.redesign or _is_mending(product.change)):
        async with ctx.store.step() as step:
            _call_off_round(step)
        return
    if (moved := await with_latest_base(product)) != product.change:
        async with ctx.store.step() as step:
            store_moves(step, moved)
            step.log("system", "base_moved", f"{product.base.branch} was merged in", (moved.tip or "")[:7])
    change, triage = product.change, progress.redesign
    if not triage and (units := units_without_architect(change)):
        async with ctx.store.step() as step:
            _store(step, units)
        return

    async def check(answer: Split) -> Split:
        refuse_if(split_problems(answer.units, [each.id for each in due_requirements(change)]))
        return answer

    tools = reading_tools(product.objects, product.head)
    assignment = Assignment("architect", await _task(product), [Split], check, tools=tools)
    async with call_role(ctx, assignment) as (answer, step):
        _store(step, answer.units)
        if triage:
            count_design_round(step, triage, progress.redesign_for or "")


async def seek_approval(ctx: ProjectContext) -> None:
    async with ctx.store.step() as step:
        block(step, stops.approval(ctx.prd, {unit.id: unit.summary for unit in Product(ctx).change.units}))


def units_without_architect(change: Change) -> list[ChangeUnit] | None:
    """Returns the unfinished units if they still cover what is due, else one unit if the PM says that it will do."""
    assert change.plan
    due, unfinished = [each.id for each in due_requirements(change)], _unfinished(change)
    if unfinished and sorted(due) == sorted(name for unit in unfinished for name in unit.requirements):
        return unfinished
    if change.plan.needs_architect or len(unfinished) > 1:
        return None
    unit_id = unfinished[0].id if unfinished else ONLY_UNIT
    return [ChangeUnit(id=unit_id, summary=change.plan.title, paths=[], requirements=due)]


def _unfinished(change: Change) -> list[ChangeUnit]:
    units = [unit for unit in change.units if unit.id in change.work]
    return [unit.but(depends_on=[need for need in unit.depends_on if need in change.work]) for unit in units]


async def _task(product: Product) -> SplitTask:
    change, objects = product.change, product.objects
    assert change.plan
    assert change.planned_at
    files, stale = await objects.files(product.head), await objects.diff(change.planned_at, product.head)
    places = [it for it in change.plan.places if not (it.path in stale.paths or product.base.recipe.is_test(it.path))]
    return SplitTask(
        prd=product.ctx.prd,
        requirements=due_requirements(change),
        conventions=change.plan.conventions,
        outline=outline(files.paths),
        files=await excerpts(files, places),
        unfinished=_unfinished(change),
        triage=product.ctx.state.progress.redesign,
    )


def _is_mending(change: Change) -> bool:
    return any(work.is_repair for work in change.work.values())


def _store(step: Step, designs: Sequence[ChangeUnit]) -> None:
    """Begins a round. A unit that keeps its id keeps what was handed in for it."""
    change = step.state.change
    assert change.head
    _set_units(step, designs)
    for design in designs:
        requirements = [each for each in due_requirements(change) if each.id in design.requirements]
        _give_work(step, design, change.work.get(design.id) or Work(origin=change.head, requirements=[]), requirements)


def _give_work(step: Step, design: ChangeUnit, before: Work, requirements: list[PlannedRequirement]) -> None:
    change, unit = step.state.change, step.state.units[design.id]
    work = before.but(requirements=requirements, is_repair=before.is_repair and not requirements)
    step.set_change(work=change.work | {unit.id: work})
    contract = digest(design.to_line(), *(each.to_line() for each in requirements))
    if unit.contract_hash != contract or unit.status == "passed":
        adopt_contract(step, unit.id, contract)
        is_tested = work.tests and before.requirements == requirements
        change_unit(
            step, unit.id, suite=Suite(contract_hash=contract, tests=work.coverage.names) if is_tested else None
        )


def _call_off_round(step: Step) -> None:
    """Makes what has passed the whole change, since all that was left to do has been withdrawn."""
    last = step.state.change.units[-1].but(depends_on=[], requirements=[])
    _set_units(step, [last])
    leave_draft(step, "coder", last.id)
    leave_draft(step, "tester", last.id)
    step.set_change(work={})
    change_unit(step, last.id, status="passed", tester_job=None, failed_runs=[])


def _set_units(step: Step, designs: Sequence[ChangeUnit]) -> None:
    """Writes a revision of the design, and drops the work of the units that it no longer has."""
    state, change = step.state, step.state.change
    assert state.prd
    rev, ids = int(state.units.sdd_rev) + 1, [design.id for design in designs]
    units = [
        state.units[design.id].but(depends_on=design.depends_on)
        if design.id in state.units.graph
        else Unit(
            id=design.id,
            type=design.id[-2:],
            depends_on=design.depends_on,
            retry_budget=state.project.retry_budget,
            contract_hash=digest(),
        )
        for design in designs
    ]
    move_project(step, "running")
    step.set(units=state.units.but(units=units, prd_rev=str(state.prd.rev), sdd_rev=str(rev)))
    step.set_change(units=list(designs), work={key: work for key, work in change.work.items() if key in ids})
    step.set_progress(changes=[], redesign=None, redesign_for=None, to_triage=[])
    for unit_id in [key for key in change.work if key not in ids]:
        leave_draft(step, "coder", unit_id)
        leave_draft(step, "tester", unit_id)
    for design in designs:
        step.write(layout.contract(design.id), design.to_file())
    summary, paths = ", ".join(ids), list(map(layout.contract, ids))
    step.commit(Commit(kind="sdd", subject=f"sdd: rev {rev} · {summary}", author="architect", paths=paths))
    step.log("system", "units_planned", summary, f"sdd@rev{rev}")
    step.emit(events.SddUpdated(rev=rev, mode="generate", summary=summary))
