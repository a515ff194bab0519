"""Takes each unit round code, test and retry, as soon as its own dependencies have passed."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Protocol

from devloop.concurrency import stop_all
from devloop.engine.build.draft import failed_runs
from devloop.engine.build.judge import block_unit, give_up
from devloop.engine.build.tester import NoSuite
from devloop.engine.rules import stops
from devloop.engine.rules.schedule import blocked_units, next_move, ready_units
from devloop.engine.rules.transitions import block, move_unit
from devloop.engine.services import ProjectContext
from devloop.records.errors import BudgetSpent
from devloop.records.runs import RunResult
from devloop.records.units import Unit


class UnitBuilder(Protocol):
    """Makes the moves of one unit, on its own kind of draft."""

    async def open(self) -> None: ...

    async def code(self, suite_ready: asyncio.Task[None]) -> None: ...

    async def update_suite(self) -> None:
        """Has the Tester do whatever is due. Raises NoSuite."""

    async def judge(self) -> None: ...

    async def judge_again(self) -> None: ...


BuilderFor = Callable[[ProjectContext, str], UnitBuilder]


async def build(ctx: ProjectContext, builder_for: BuilderFor) -> None:
    running: dict[str, asyncio.Task[None]] = {}
    try:
        while _start_ready_units(ctx, running, builder_for):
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

    blocked = [(unit, await most_telling_run(unit)) for unit in blocked_units(ctx.state)]
    async with ctx.store.step() as step:
        if blocked_units(step.state) == [unit for unit, _ in blocked]:  # else a /resume came meanwhile
            block(step, stops.units_blocked(blocked, step.state.bugs.values(), step.state.project))


def _start_ready_units(ctx: ProjectContext, running: dict[str, asyncio.Task[None]], builder_for: BuilderFor) -> bool:
    ctx.steered.clear()
    for unit_id in ready_units(ctx.state):
        if unit_id not in running:
            running[unit_id] = asyncio.create_task(_work_on(ctx, unit_id, builder_for(ctx, unit_id)), name=unit_id)
    return bool(running)


async def _until_change(ctx: ProjectContext, tasks: Iterable[asyncio.Task[None]]) -> None:
    steered = asyncio.create_task(ctx.steered.wait())
    try:
        await asyncio.wait([steered, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        steered.cancel()


async def _work_on(ctx: ProjectContext, unit_id: str, builder: UnitBuilder) -> None:
    if next_move(ctx.state.units[unit_id]) == "judge_again":  # it tests the committed files, and needs no draft
        await builder.judge_again()
        return
    await builder.open()
    try:
        while unit_id in ready_units(ctx.state):
            await _advance(ctx, unit_id, builder)
    except NoSuite as error:
        async with ctx.store.step() as step:
            give_up(step, unit_id, "tester_error", "the Tester gave no usable suite", str(error))


async def _advance(ctx: ProjectContext, unit_id: str, builder: UnitBuilder) -> None:
    """Makes the unit's next move."""
    match next_move(ctx.state.units[unit_id]):
        case "code":
            await _code_beside_tester(builder)
        case "update_suite":
            await builder.update_suite()
        case "judge":
            await builder.judge()
        case "judge_again":
            await builder.judge_again()
        case "begin_attempt" | "block":
            async with ctx.store.step() as step:
                if next_move(ctx.state.units[unit_id]) == "block":  # asked again, since /budget may have come meanwhile
                    block_unit(step, unit_id)
                else:
                    move_unit(step, unit_id, "coding")


async def _code_beside_tester(builder: UnitBuilder) -> None:
    tester = asyncio.create_task(builder.update_suite())
    try:
        try:
            await builder.code(tester)
        except BudgetSpent:
            await asyncio.wait([tester])
            raise
        await tester
    finally:
        await stop_all([tester])
