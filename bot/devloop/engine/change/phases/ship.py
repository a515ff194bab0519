"""Ships a version of a change: the commit that was tested, with all that its pull request says."""

from devloop.concurrency import uninterrupted
from devloop.engine.change.locks import lock_warnings
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import shipped_change
from devloop.engine.phases.ship import NEXT_STEPS, mark_shipped, note_shipment
from devloop.engine.rules.pull_request import give_owed_replies
from devloop.engine.rules.schedule import release_tag
from devloop.engine.rules.transitions import move_project
from devloop.engine.services import ProjectContext
from devloop.records.change.shipped import ShippedChange
from devloop.records.integration.cases import IntegrationResult
from devloop.records.messages import Notice
from devloop.records.proof.verdict import Verdict
from devloop.records.shipment import Shipment
from devloop.records.snapshot import Snapshot
from devloop.store import layout


async def ship(ctx: ProjectContext) -> None:
    product, run_id = Product(ctx), ctx.state.progress.to_ship
    assert run_id
    shipped = shipped_change(product.change, await ctx.read(layout.whole_verdict(run_id), Verdict))
    shipped = shipped.but(not_proven=[*shipped.not_proven, *await lock_warnings(product)])
    assert shipped.commit == (await ctx.read(layout.result(run_id), IntegrationResult)).commit, (
        "only a tested commit ships"
    )
    await ctx.store.catch_up_git()
    tag = release_tag(ctx.state)

    async def tag_and_tell() -> None:
        await product.objects.keep(f"{ctx.state.project.id}/{tag}", shipped.commit)
        sha = await ctx.git.tag(tag, "HEAD", f"Shipped {shipped.commit} after {run_id}\n\n{_proof(shipped)}")
        async with ctx.store.step() as step:
            shipment = Shipment(
                tag=tag,
                commit=sha,
                at=step.now,
                previous_tag=step.state.project.shipped_tag,
                units=[],
                integration_run=run_id,
                cases_passed=[],
                tried_on_old_data=False,
                change=shipped,
            )
            step.set_change(shipped=shipped.commit, fetch_due=True)
            note_shipment(step, shipment, give_owed_replies(step, shipped, _notice(step.state, shipped, tag)))

    await uninterrupted(tag_and_tell())


async def settle(ctx: ProjectContext) -> None:
    """Ends a round whose plan has shipped. Tags never move, so people's commits raise the design's revision."""
    change = Product(ctx).change
    async with ctx.store.step() as step:
        if change.head == change.shipped or (change.merged and not change.commits):
            step.set_change(fetch_due=True)
            mark_shipped(step)
        else:
            move_project(step, "running")
            step.set(units=step.state.units.but(sdd_rev=str(int(step.state.units.sdd_rev) + 1)))


def _proof(shipped: ShippedChange) -> str:
    shown = sum(each.status in ("proven", "preserved") for each in shipped.criteria)
    after = shipped.verdict.after
    failing = f", and {len(old)} fail as they do on the base" if (old := shipped.verdict.already_failing) else ""
    passing = "The test command passes" if shipped.verdict.exit_code_only else f"{after.passed} tests pass"
    return f"Requirements that tests show: {shown} of {len(shipped.criteria)}. {passing}{failing}."


def _notice(state: Snapshot, shipped: ShippedChange, tag: str) -> Notice:
    lines = [
        shipped.title,
        _proof(shipped),
        *shipped.not_proven,
        *(f"Decided: {decision}" for decision in shipped.decisions),
        *(f"The old test {edit.test} was changed: {edit.reason}" for edit in shipped.edits),
        *(f"Still open: {bug.id}, {bug.title}" for bug in state.bugs.values() if bug.unresolved and not bug.test_name),
    ]
    outcome = "is ready" if shipped.is_proven else "is ready, but not proven"
    headline = f"Version {state.units.prd_rev} of the change {outcome}."
    return Notice(kind="shipped", headline=headline, lines=lines, suggestions=NEXT_STEPS, tag=tag)
