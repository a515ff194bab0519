"""Takes each unit round code, test and retry, as soon as its own dependencies have passed."""

import asyncio
from collections.abc import Iterable

from devloop.concurrency import stop_all
from devloop.engine.build.ahead import TesterAtWork
from devloop.engine.build.coder import code
from devloop.engine.build.draft import change_work, remove_drafts
from devloop.engine.build.judge import judge, judge_again
from devloop.engine.build.merging import on_head
from devloop.engine.build.results import block_unit, failed_runs, give_up
from devloop.engine.build.tester import NoSuite, update_suite
from devloop.engine.product.product import Product
from devloop.engine.review.repairs import call_off, why_hopeless
from devloop.engine.rules import stops
from devloop.engine.rules.schedule import blocked_units, next_move, ready_units
from devloop.engine.rules.transitions import block, move_unit
from devloop.engine.services import ProjectContext
from devloop.records.change.plan import ChangeUnit
from devloop.records.errors import BudgetSpent
from devloop.records.state.runs import RunResult
from devloop.records.state.units import Unit


async def build(ctx: ProjectContext) -> None:
    running: dict[str, asyncio.Task[None]] = {}
    try:
        while _start_ready_units(ctx, running):
            await _until_change(ctx, running.values())
            for unit_id in [unit_id for unit_id, task in running.items() if task.done()]:
                running.pop(unit_id).result()
    except BudgetSpent:
        # The others stop at their next request. What they have in flight is paid for, so it may finish.
        await asyncio.gather(*running.values(), return_exceptions=True)
        raise
    finally:
        await stop_all(running.values())


async def report_stuck(ctx: ProjectContext) -> None:
    async def most_telling_run(unit: Unit) -> RunResult | None:
        runs = await failed_runs(ctx, unit)
        verdicts = [run for run in runs if run.code and unit.reason == "coder_error"]
        return (verdicts or runs)[-1] if runs else None

    for unit in blocked_units(ctx.state):
        if await _called_off(ctx, unit.id):
            return
    blocked = [(unit, await most_telling_run(unit)) for unit in blocked_units(ctx.state)]
    async with ctx.store.step() as step:
        if blocked_units(step.state) == [unit for unit, _ in blocked]:  # else a /resume came meanwhile
            block(step, stops.units_blocked(blocked, step.state.bugs.values(), step.state.project))


def _start_ready_units(ctx: ProjectContext, running: dict[str, asyncio.Task[None]]) -> bool:
    ctx.steered.clear()
    for unit_id in ready_units(ctx.state):
        if unit_id not in running:
            running[unit_id] = asyncio.create_task(_work_on(ctx, unit_id), name=unit_id)
    return bool(running)


async def _until_change(ctx: ProjectContext, tasks: Iterable[asyncio.Task[None]]) -> None:
    steered = asyncio.create_task(ctx.steered.wait())
    try:
        await asyncio.wait([steered, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        steered.cancel()


async def _work_on(ctx: ProjectContext, unit_id: str) -> None:
    product = Product(ctx)
    design = next(unit for unit in product.change.units if unit.id == unit_id)
    # Other units or people may have moved the head since it last handed in.
    if (work := product.change.work.get(unit_id)) and (moved := await on_head(product, work)) != work:
        async with ctx.store.step() as step:
            change_work(step, unit_id, **dict(moved))
    try:
        while not await _called_off(ctx, unit_id) and unit_id in ready_units(ctx.state):
            await _advance(product, design)
    except NoSuite as error:
        async with ctx.store.step() as step:
            give_up(step, unit_id, "tester_error", "the Tester gave no usable suite", str(error))


async def _called_off(ctx: ProjectContext, unit_id: str) -> bool:
    """Drops a repair for a reviewer that can't succeed, so that the green version ships with the fault named."""
    if not (why := why_hopeless(ctx.state, unit_id)):
        return False
    async with ctx.store.step() as step:
        call_off(step, unit_id, why)
    await remove_drafts(ctx, unit_id)
    return True


async def _advance(product: Product, design: ChangeUnit) -> None:
    """Makes the unit's next move."""
    ctx, unit_id = product.ctx, design.id
    match next_move(ctx.state.units[unit_id]):
        case "code":
            await _code_beside_tester(product, design)
        case "update_suite":
            await update_suite(product, design)
        case "judge":
            await judge(product, design)
        case "judge_again":
            await judge_again(product, unit_id)
        case "begin_attempt" | "block":
            async with ctx.store.step() as step:
                if next_move(ctx.state.units[unit_id]) == "block":  # asked again, since /budget may have come meanwhile
                    block_unit(step, unit_id)
                else:
                    move_unit(step, unit_id, "coding")


async def _code_beside_tester(product: Product, design: ChangeUnit) -> None:
    tester = TesterAtWork(product, design)
    try:
        try:
            await code(product, design, tester)
        except BudgetSpent:
            await asyncio.wait([tester.task])
            raise
        unit = product.ctx.state.units[design.id]
        is_done = unit.status == "testing" and not unit.tester_job
        await tester.wait(product.change.work[design.id].code if is_done else None)
    finally:
        await stop_all([tester.task])
