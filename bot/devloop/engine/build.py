"""L1: each unit goes round code, test, retry, and starts as soon as its own dependencies have passed."""

import asyncio
from collections.abc import Iterable

from devloop.engine import stops
from devloop.engine.attempts import Attempt
from devloop.engine.drafts import Draft
from devloop.engine.judging import block_unit, give_up, judge, judge_again
from devloop.engine.moves import block, move_unit
from devloop.engine.schedule import blocked_units, ready_units
from devloop.engine.suites import NoSuite, suite_is_current, tend_suite
from devloop.engine.workshop import Workshop
from devloop.records.errors import BudgetSpent
from devloop.records.runs import RunResult
from devloop.store.stopping import stop_all


async def build(shop: Workshop) -> None:
    running: dict[str, asyncio.Task[None]] = {}
    try:
        while _start_ready_units(shop, running):
            await _until_change(shop, running.values())
            for unit_id in [unit_id for unit_id, task in running.items() if task.done()]:
                running.pop(unit_id).result()
    except BudgetSpent:
        # The others stop at their next request. What they have in flight is paid for, so it may finish.
        await asyncio.gather(*running.values(), return_exceptions=True)
        raise
    finally:
        await stop_all(running.values())


async def report_stuck(shop: Workshop) -> None:
    async def most_telling_run(unit_id: str) -> RunResult | None:
        draft = Draft(shop, unit_id)
        runs = await draft.failed_runs()
        verdicts = [run for run in runs if run.code and draft.unit.reason == "coder_error"]
        return (verdicts or runs)[-1] if runs else None

    blocked = [(unit, await most_telling_run(unit.id)) for unit in blocked_units(shop.state)]
    async with shop.store.step() as step:
        if blocked_units(step.state) == [unit for unit, _ in blocked]:  # else a /resume came meanwhile
            block(step, stops.units_blocked(blocked, step.state.bugs.values(), step.state.project))


def _start_ready_units(shop: Workshop, running: dict[str, asyncio.Task[None]]) -> bool:
    shop.steered.clear()
    for unit_id in ready_units(shop.state):
        if unit_id not in running:
            running[unit_id] = asyncio.create_task(_work_on(Draft(shop, unit_id)), name=unit_id)
    return bool(running)


async def _until_change(shop: Workshop, tasks: Iterable[asyncio.Task[None]]) -> None:
    steered = asyncio.create_task(shop.steered.wait())
    try:
        await asyncio.wait([steered, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        steered.cancel()


async def _work_on(draft: Draft) -> None:
    if draft.unit.status == "passed":
        await judge_again(draft)
        return
    await draft.open()
    try:
        while draft.unit_id in ready_units(draft.shop.state):
            await _advance(draft)
    except NoSuite as error:
        async with draft.shop.store.step() as step:
            give_up(step, draft.unit_id, "tester_error", "the Tester gave no usable suite", str(error))


async def _advance(draft: Draft) -> None:
    """One move of P-1, from wherever the unit stands."""
    unit = draft.unit
    if unit.status == "coding":
        await _code_beside_tester(draft)
    elif unit.tester_due or (unit.status == "testing" and not suite_is_current(unit)):
        await tend_suite(draft)
    elif unit.status == "testing":
        await judge(draft)
    else:
        async with draft.shop.store.step() as step:
            if unit.status == "pending" or step.state.units[unit.id].may_retry:
                move_unit(step, unit.id, "coding")
            else:
                block_unit(step, unit.id)


async def _code_beside_tester(draft: Draft) -> None:
    tester = asyncio.create_task(tend_suite(draft))
    try:
        try:
            await Attempt(draft, tester).make()
        except BudgetSpent:
            await asyncio.wait([tester])
            raise
        await tester
    finally:
        await stop_all([tester])
