"""Takes each unit round code, test and retry, as soon as its own dependencies have passed."""

import asyncio
from collections.abc import Iterable

from devloop.concurrency import stop_all
from devloop.engine.build.coder import CoderCall
from devloop.engine.build.draft import Draft
from devloop.engine.build.judge import block_unit, give_up, judge, judge_again
from devloop.engine.build.tester import NoSuite, update_suite
from devloop.engine.rules import stops
from devloop.engine.rules.schedule import blocked_units, next_move, ready_units
from devloop.engine.rules.transitions import block, move_unit
from devloop.engine.services import ProjectContext
from devloop.records.errors import BudgetSpent
from devloop.records.runs import RunResult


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
    async def most_telling_run(unit_id: str) -> RunResult | None:
        draft = Draft(ctx, unit_id)
        runs = await draft.failed_runs()
        verdicts = [run for run in runs if run.code and draft.unit.reason == "coder_error"]
        return (verdicts or runs)[-1] if runs else None

    blocked = [(unit, await most_telling_run(unit.id)) for unit in blocked_units(ctx.state)]
    async with ctx.store.step() as step:
        if blocked_units(step.state) == [unit for unit, _ in blocked]:  # else a /resume came meanwhile
            block(step, stops.units_blocked(blocked, step.state.bugs.values(), step.state.project))


def _start_ready_units(ctx: ProjectContext, running: dict[str, asyncio.Task[None]]) -> bool:
    ctx.steered.clear()
    for unit_id in ready_units(ctx.state):
        if unit_id not in running:
            running[unit_id] = asyncio.create_task(_work_on(Draft(ctx, unit_id)), name=unit_id)
    return bool(running)


async def _until_change(ctx: ProjectContext, tasks: Iterable[asyncio.Task[None]]) -> None:
    steered = asyncio.create_task(ctx.steered.wait())
    try:
        await asyncio.wait([steered, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        steered.cancel()


async def _work_on(draft: Draft) -> None:
    if next_move(draft.unit) == "judge_again":  # it tests the committed files, and needs no draft
        await _advance(draft)
        return
    await draft.open()
    try:
        while draft.unit_id in ready_units(draft.ctx.state):
            await _advance(draft)
    except NoSuite as error:
        async with draft.ctx.store.step() as step:
            give_up(step, draft.unit_id, "tester_error", "the Tester gave no usable suite", str(error))


async def _advance(draft: Draft) -> None:
    """Makes the unit's next move."""
    match next_move(draft.unit):
        case "code":
            await _code_beside_tester(draft)
        case "update_suite":
            await update_suite(draft)
        case "judge":
            await judge(draft)
        case "judge_again":
            await judge_again(draft)
        case "begin_attempt" | "block":
            async with draft.ctx.store.step() as step:
                if next_move(draft.unit) == "block":  # asked again, since /budget may have come meanwhile
                    block_unit(step, draft.unit_id)
                else:
                    move_unit(step, draft.unit_id, "coding")


async def _code_beside_tester(draft: Draft) -> None:
    tester = asyncio.create_task(update_suite(draft))
    try:
        try:
            await CoderCall(draft, tester).make()
        except BudgetSpent:
            await asyncio.wait([tester])
            raise
        await tester
    finally:
        await stop_all([tester])
