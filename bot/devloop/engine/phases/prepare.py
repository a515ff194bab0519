"""Fetches the repository, gets its baseline, and takes in people's commits. It comes before the PM is paid."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from devloop.engine.phases.carry_over import carried_over
from devloop.engine.phases.recipe import find_baseline
from devloop.engine.phases.upstream import on_base, store_moves, with_commits
from devloop.engine.product.product import Product
from devloop.engine.rules import stops
from devloop.engine.rules.schedule import blocked_units
from devloop.engine.rules.transitions import block, free_unit, leave_draft, reset_unit
from devloop.engine.services import ProjectContext
from devloop.git import GitError
from devloop.product.objects import Conflict
from devloop.product.origins import SourceDown, Tips
from devloop.proof.baseline import NoBaseline
from devloop.records.change.model import Change, ChangeBase
from devloop.records.change.patch import shown
from devloop.records.errors import UsageError
from devloop.records.messages import Notice
from devloop.records.state.progress import Stop
from devloop.records.text import one_line
from devloop.store.step import Step

T = TypeVar("T")

FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 60.0
LATER_FETCH_LIMIT_S = 60.0


async def prepare(ctx: ProjectContext) -> None:
    product = Product(ctx)
    await (_refresh(product) if product.change.base else _begin(product))


async def _begin(product: Product) -> None:
    ctx = product.ctx
    try:
        tips = await _wait_for_tips(product)
        if ctx.state.project.is_new:  # its base will be the scaffold
            async with ctx.store.step() as step:
                step.set(change=_told_of(step.state.change, tips).but(root=tips.root, outage=None, fetch_due=False))
                step.set_progress(incoming=None)
            return
        assert tips.base, "only new software is given an empty repository"
        async with ctx.store.step() as step:
            step.set_change(outage=None, tip=tips.base.commit, branch=tips.branch)
            if tips.base.warnings and tips.base.commit != product.change.tip:
                headline = "DevLoop can't see all of this repository."
                step.notify(Notice(kind="info", headline=headline, lines=tips.base.warnings))
            step.log("system", "base_fetched", f"Getting the baseline of {tips.branch}", tips.base.commit[:7])
        baseline = await find_baseline(product, tips.base.commit)
    except (UsageError, NoBaseline) as error:
        await _stop(ctx, stops.for_repository(error))
        return
    commit, counts = baseline.commit, baseline.report.counts
    base = ChangeBase(
        branch=tips.branch, commit=commit, recipe=baseline.recipe, baseline=counts, warnings=tips.base.warnings
    )
    async with ctx.store.step() as step:
        # A branch that is there already is taken in by the next pass, as people's commits are.
        step.set(change=_told_of(step.state.change, tips).but(base=base, head=commit, fetch_due=tips.own is not None))
        summary = f"{counts.passed} tests pass, {counts.failed} fail and {counts.skipped} are skipped"
        step.log("system", "baseline_recorded", summary, commit[:7])


def _told_of(change: Change, tips: Tips) -> Change:
    tip = tips.base.commit if tips.base else None
    return change.but(
        tip=tip,
        branch=tips.branch,
        author=tips.author,
        takes_workflows=tips.takes_workflows,
        wants_signatures=tips.wants_signatures,
    )


async def _wait_for_tips(product: Product) -> Tips:
    async def fetch() -> Tips:
        try:
            return await _fetch(product)
        except SourceDown:
            if product.ctx.state.project.mode == "linked-new" and not product.change.base:
                return Tips(product.change.branch, None, takes_workflows=False)  # it was empty, so nothing is missed
            raise

    return await patiently(product, fetch, "The repository can't be fetched")


async def patiently(product: Product, call: Callable[[], Awaitable[T]], trouble: str) -> T:
    """Repeats a call for as long as the repository can't be reached, and says so once."""
    wait_s = FIRST_WAIT_S
    while True:
        try:
            return await call()
        except SourceDown as outage:
            if (cause := one_line(f"{trouble}: {outage}", 500)) != product.change.outage:
                async with product.ctx.store.step() as step:
                    if not product.change.outage:
                        step.notify(
                            Notice(kind="info", headline="DevLoop is waiting, and keeps trying.", lines=[cause])
                        )
                    step.set_change(outage=cause)
        await asyncio.sleep(wait_s)
        wait_s = min(2 * wait_s, LONGEST_WAIT_S)


async def _fetch(product: Product) -> Tips:
    project = product.ctx.state.project
    if (source := product.ctx.sources.get(project.origin.kind)) is None:
        raise UsageError(f"This process can't fetch for a project from {project.origin.kind}. Use `devloop serve`.")
    try:
        return await source.fetch(project, product.objects)
    except GitError as error:
        raise UsageError(f"Git can't fetch the repository: {error}") from error


async def _fetch_again(product: Product) -> Tips:
    state = product.ctx.state
    if state.progress.incoming and state.project.is_new:  # only the source can say whether it has to move for them
        return await _wait_for_tips(product)
    async with asyncio.timeout(LATER_FETCH_LIMIT_S):
        return await _fetch(product)


async def _refresh(product: Product) -> None:
    """Looks for what people have pushed. If the repository can't be reached, the work goes on from what it has."""
    ctx, change, incoming = product.ctx, product.change, product.ctx.state.progress.incoming
    theirs, pushed, failure = None, None, None
    try:
        tips = await _fetch_again(product)
        change, theirs, pushed = _told_of(change, tips), tips.own, tips.pushed
        change = await carried_over(product, change, tips)
    except (SourceDown, UsageError, TimeoutError) as error:
        failure = str(error) or "It took too long."
        theirs = incoming if incoming and await product.objects.has(incoming) else None
    try:
        change = await (_with_peoples_work if ctx.state.project.is_new else _with_upstream)(
            product, change, theirs, pushed
        )
    except Conflict as conflict:
        if ctx.state.progress.incoming == incoming:  # else a newer commit may have put it right
            await _stop(ctx, stops.conflict({shown(path): "changed on both sides" for path in conflict.paths}))
        return
    async with ctx.store.step() as step:
        if failure:
            step.log("system", "fetch_failed", failure)
        if change.commits != product.change.commits:
            step.log("human", "commits_merged", "People's commits were taken in", (theirs or "")[:7])
        if step.state.project.is_new and change.head != product.head:  # the commit may be what they lacked
            for unit in blocked_units(step.state):
                free_unit(step, unit.id)
        if change.root != step.state.change.root:
            _start_again(step)
        store_moves(step, change.but(fetch_due=False, outage=None))
        if step.state.progress.incoming == incoming:
            step.set_progress(incoming=None)


async def _with_upstream(product: Product, change: Change, theirs: str | None, pushed: str | None) -> Change:
    change = await with_commits(product, change, theirs, pushed) if theirs else change
    if change.head == product.base.commit and change.tip and change.tip != change.head:  # nothing is built on it yet
        return await on_base(product, change.but(head=change.tip), change.tip) or change
    return change


async def _with_peoples_work(product: Product, change: Change, theirs: str | None, pushed: str | None) -> Change:
    """Merges people's commits into new software. Its base is not the branch's, and the phase `scaffold` moves it."""
    if theirs:
        change = (await with_commits(product, change.but(tip=None), theirs, pushed)).but(tip=change.tip)
    has_moved = change.head != product.head or change.tip not in (product.change.tip, product.head)
    return change.but(generated_for="") if has_moved else change


def _start_again(step: Step) -> None:
    """Drops what was handed in for units that have not passed, since it lies in the old root."""
    for unit_id in step.state.change.work:
        leave_draft(step, "coder", unit_id)
        leave_draft(step, "tester", unit_id)
        reset_unit(step, unit_id)
    step.set_change(work={})


async def _stop(ctx: ProjectContext, stop: Stop) -> None:
    async with ctx.store.step() as step:
        step.set_change(outage=None, fetch_due=True)
        block(step, stop)
