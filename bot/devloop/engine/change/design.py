"""Shares out what a change must still do among units. The Architect is called only if one Coder can't do it all."""

from collections.abc import Sequence

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.change.prepare import with_latest_base
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import ONLY_UNIT, due_requirements
from devloop.engine.change.survey import excerpts, outline, reading_tools
from devloop.engine.phases.remedies import count_design_round
from devloop.engine.rules import stops
from devloop.engine.rules.revisions import adopt_contract
from devloop.engine.rules.transitions import block, change_unit, move_project
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import digest
from devloop.records.change.checks import split_problems
from devloop.records.change.model import Change, Work
from devloop.records.change.plan import ChangeUnit, Split
from devloop.records.change.tasks import SplitTask
from devloop.records.progress import Commit
from devloop.records.units import Suite, Unit
from devloop.store import layout
from devloop.store.step import Step


async def design(ctx: ProjectContext) -> None:
    product, progress = Product(ctx), ctx.state.progress
    if (moved := await with_latest_base(product)) != product.change:
        async with ctx.store.step() as step:
            step.set(change=moved.but(drafts=product.change.drafts))
            step.log("system", "base_moved", f"{product.base.branch} was merged in", (moved.tip or "")[:7])
    change, triage = product.change, progress.redesign
    if not triage and (units := units_without_architect(change)):
        async with ctx.store.step() as step:
            _store(step, units)
        return

    async def check(split: Split) -> Split:
        refuse_if(split_problems(split.units, [each.id for each in due_requirements(change)]))
        return split

    tools = reading_tools(product.objects, product.head)
    async with call_role(ctx, Assignment("architect", await _task(product), [Split], check, tools=tools)) as (
        split,
        step,
    ):
        _store(step, split.units)
        if triage:
            count_design_round(step, triage, progress.redesign_for or "", {})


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
    return SplitTask(
        prd=product.ctx.prd,
        requirements=due_requirements(change),
        conventions=change.plan.conventions,
        outline=outline(files.paths),
        files=await excerpts(files, change.plan.places, stale.paths),
        unfinished=_unfinished(change),
        triage=product.ctx.state.progress.redesign,
    )


def _store(step: Step, designs: Sequence[ChangeUnit]) -> None:
    """Begins a round. A unit that keeps its id keeps what was handed in for it."""
    state, change = step.state, step.state.change
    assert change
    assert change.head
    assert state.prd
    due, known = due_requirements(change), {unit.id: unit for unit in state.units.units}
    rev, work, units = int(state.units.sdd_rev) + 1, {}, []
    for design in designs:
        requirements = [each for each in due if each.id in design.requirements]
        before = change.work.get(design.id) or Work(origin=change.head, requirements=[])
        work[design.id] = before.but(requirements=requirements, is_repair=before.is_repair and not requirements)
        contract = digest(design.to_line(), *(each.to_line() for each in requirements))
        new = Unit(
            id=design.id,
            type=design.id[-2:],
            depends_on=[],
            retry_budget=state.project.retry_budget,
            contract_hash=contract,
        )
        units.append((known.get(design.id, new).but(depends_on=design.depends_on), contract))
        step.write(layout.contract(design.id), design.to_file())
    move_project(step, "running")
    step.set(units=state.units.but(units=[unit for unit, _ in units], prd_rev=str(state.prd.rev), sdd_rev=str(rev)))
    step.set_change(units=list(designs), work=work, start=change.head)
    step.set_progress(changes=[], redesign=None, redesign_for=None, to_triage=[])
    for unit, contract in units:
        if unit.contract_hash != contract or unit.status == "passed":
            adopt_contract(step, unit.id, contract)
            change_unit(step, unit.id, suite=None, verdict=None)
        before = change.work.get(unit.id) or work[unit.id]
        if before.tests and before.requirements == work[unit.id].requirements:
            tests = [test for tests in before.coverage.tests.values() for test in tests]
            change_unit(step, unit.id, suite=Suite(contract_hash=contract, tests=tests))
    summary = ", ".join(design.id for design in designs)
    paths = [layout.contract(design.id) for design in designs]
    step.commit(Commit(kind="sdd", subject=f"sdd: rev {rev} · {summary}", author="architect", paths=paths))
    step.log("system", "units_planned", summary, f"sdd@rev{rev}")
    step.emit(events.SddUpdated(rev=rev, mode="generate", summary=summary))
