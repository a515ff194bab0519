"""Ships the commit that was tested, with what was proven of it, and tags a project that has ended."""

from devloop.concurrency import uninterrupted
from devloop.documents.product import DOCUMENTS
from devloop.engine.phases.signing import sign_if_demanded
from devloop.engine.product.generated import within
from devloop.engine.product.locks import lock_warnings
from devloop.engine.product.product import Product
from devloop.engine.product.shipments import as_new_software, passing_tests
from devloop.engine.review.calls import reviewers_of
from devloop.engine.review.rules import after_shipping, with_review
from devloop.engine.rules import bugs
from devloop.engine.rules.pull_request import give_owed_replies
from devloop.engine.rules.revisions import DesignRevision, committed_files, write_design
from devloop.engine.rules.rounds import shipped_change
from devloop.engine.rules.schedule import closing_tag, release_tag
from devloop.engine.rules.transitions import move_project, unblock
from devloop.engine.services import ProjectContext
from devloop.publish.clone import update_clone
from devloop.records import events
from devloop.records.integration.cases import IntegrationResult
from devloop.records.messages import Notice, Suggestion
from devloop.records.proof.verdict import Verdict
from devloop.records.state.progress import Repairs
from devloop.records.state.shipment import Shipment
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.step import Step

NEXT_STEPS = [
    Suggestion(type="", effect="ask for a change"),
    Suggestion(type="/bug TEXT", effect="report a bug"),
    Suggestion(type="/sign-off", effect="accept this version as final"),
]


async def ship(ctx: ProjectContext) -> None:
    product, run_id, tag = Product(ctx), ctx.state.progress.to_ship, release_tag(ctx.state)
    assert run_id
    if not await sign_if_demanded(product):
        return
    result = await ctx.read(layout.result(run_id), IntegrationResult)
    shipped = shipped_change(product.change, await ctx.read(layout.whole_verdict(run_id), Verdict))
    assert result.commit
    assert await product.tree(shipped.commit) == await product.tree(result.commit), "only tested files ship"
    shipped = with_review(shipped, result.commit, product.change.reviews, ctx.prd, await reviewers_of(product))
    await ctx.store.catch_up_git()
    shipment = Shipment(
        tag=tag,
        commit=await ctx.git.head(),
        at=ctx.store.clock(),
        previous_tag=ctx.state.project.shipped_tag,
        units=[],
        integration_run=run_id,
        cases_passed=[],
        tried_on_old_data=result.tried_on_old_data,
        screenshots=result.screenshots,
        change=shipped.but(not_proven=[*shipped.not_proven, *await lock_warnings(product), *_not_varied(result)]),
    )
    if ctx.state.project.is_new:
        passing = passing_tests((await product.baseline(shipped.commit)).report, shipped.verdict)
        shipment = as_new_software(shipment, ctx.state, result, passing)
        paths = (await product.objects.files(shipped.commit)).paths  # a person may have deleted a document
        shipment = shipment.but(documents=[each for each in DOCUMENTS if within(product.change.root, each) in paths])

    async def tag_and_tell() -> None:
        await product.objects.keep(f"{ctx.state.project.id}/{tag}", shipped.commit)
        sha = await ctx.git.tag(tag, "HEAD", f"Shipped {shipped.commit} after {run_id}\n\n{_proof(shipment)}")
        await update_clone(ctx.objects, ctx.state, {tag: shipped.commit})
        async with ctx.store.step() as step:
            _note_shipment(step, shipment.but(commit=sha), shipped.commit)

    await uninterrupted(tag_and_tell())


async def settle(ctx: ProjectContext) -> None:
    """Ends a round whose plan has shipped. Tags never move, so people's commits raise the design's revision."""
    product, sdd = Product(ctx), ctx.state.sdd
    change = product.change
    # Any other head has to ship although its files are the same, since only a shipped commit can be pushed.
    is_there = change.head in (change.shipped, change.tip)
    is_same = is_there and change.shipped and await product.tree(product.head) == await product.tree(change.shipped)
    is_taken_in = not sdd and change.merged and not change.commits
    committed = await committed_files(ctx) if sdd and not is_same else {}
    async with ctx.store.step() as step:
        move_project(step, "running")
        if is_same or is_taken_in:
            _mark_shipped(step)
        elif sdd:
            why = "Follow-up on the pull request" if step.state.progress.pull.owed else "People's own commits"
            write_design(step, DesignRevision(sdd.design, why, "human_commit", [], committed))
        else:
            step.set(units=step.state.units.but(sdd_rev=str(int(step.state.units.sdd_rev) + 1)))


async def tag_final(ctx: ProjectContext) -> None:
    """Tags a project that was signed off or abandoned."""
    await ctx.store.catch_up_git()
    project, tag = ctx.state.project, closing_tag(ctx.state)
    is_abandoned = project.status == "abandoned"
    if is_abandoned:
        revision, headline = "HEAD", f"Abandoned. What was committed is kept under the tag {tag}."
    else:
        revision, headline = f"refs/tags/{project.shipped_tag}", f"Signed off: {project.shipped_tag} is now also {tag}."
    if commit := ctx.state.change.head if is_abandoned else ctx.state.change.shipped:
        await ctx.objects.keep(f"{project.id}/{tag}", commit)
    sha = await ctx.git.tag(tag, revision, headline)
    if not project.is_new:  # its repository gets no tag
        ended = "Abandoned" if is_abandoned else "Signed off"
        headline = f"{ended}. DevLoop adds nothing more to this change, and leaves its branch as it is."
    async with ctx.store.step() as step:
        _note_tag(step, tag, sha)
        step.notify(Notice(kind="ended", headline=headline, tag=tag))
    await update_clone(ctx.objects, ctx.state)


def _not_varied(result: IntegrationResult) -> list[str]:
    return [
        f"The case {case} passes after a repair, and was not played with other inputs." for case in result.not_varied
    ]


def _note_shipment(step: Step, shipment: Shipment, commit: str) -> None:
    """Stores a version whose tag has been made, and tells people of it."""
    tag, sha, notice = shipment.tag, shipment.commit, _notice(step.state, shipment)
    step.write(layout.shipment(tag), shipment.to_file())
    _note_tag(step, tag, sha)
    bugs.note_ship(step, shipment.integration_run)
    step.set_project(shipped_tag=tag)
    step.set_change(shipped=commit, reviews=after_shipping(step.state.change.reviews, is_new=step.state.project.is_new))
    if step.state.project.is_new:  # the next version lists only its own
        step.set_change(commits=[], edits=[])
    step.set_progress(repairs=Repairs(), to_ship=None, unshipped=[])
    step.emit(events.ProjectShipped(final_rev=int(step.state.units.prd_rev), tag=tag, sha=sha))
    assert shipment.change
    step.notify(give_owed_replies(step, shipment.change, notice))
    _mark_shipped(step)


def _mark_shipped(step: Step) -> None:
    step.set_change(fetch_due=True)
    move_project(step, "running")
    move_project(step, "shipped")
    progress = step.state.progress
    if progress.feedback or progress.reports or progress.incoming or (progress.pull.has_work and step.state.listening):
        unblock(step)


def _note_tag(step: Step, tag: str, sha: str) -> None:
    step.set_progress(tags=[*step.state.progress.tags, tag])
    step.log("system", "git_tagged", tag, sha[:7])
    step.emit(events.GitTagged(tag=tag, sha=sha))


def _proof(shipment: Shipment) -> str:
    shipped = shipment.change
    assert shipped
    if shipment.units:
        tests, cases = sum(len(unit.passed) for unit in shipment.units), len(shipment.cases_passed)
        return f"Unit tests passed: {tests}. Integration cases passed: {cases} of {cases}."
    shown = sum(each.status in ("proven", "preserved") for each in shipped.criteria)
    after = shipped.verdict.after
    failing = f", and {len(old)} fail as they do on the base" if (old := shipped.verdict.already_failing) else ""
    passing = "The test command passes" if shipped.verdict.exit_code_only else f"{after.passed} tests pass"
    return f"Requirements that tests show: {shown} of {len(shipped.criteria)}. {passing}{failing}."


def _notice(state: Snapshot, shipment: Shipment) -> Notice:
    shipped, sdd = shipment.change, state.sdd
    assert shipped
    lines = [
        *([f"Changed: {change}" for change in state.progress.unshipped] if sdd else [shipped.title]),
        _proof(shipment),
        *shipped.not_proven,
        *(f"Waived, so not run: {case}" for case in shipment.cases_waived),
        *(f"Passes, but was never seen to fail: {test}" for unit in shipment.units for test in unit.unproven),
        *(
            [f"Case {case.case} was removed or loosened, as allowed by: {case.quote}" for case in sdd.loosened]
            if sdd
            else [f"Decided: {decision}" for decision in shipped.decisions]
        ),
        *(f"The old test {edit.test} was changed: {edit.reason}" for edit in shipped.edits),
        *(f"Remark from review: {remark}" for remark in (shipped.review.remarks if shipped.review else [])),
        *(f"Still open: {bug.id}, {bug.title}" for bug in state.bugs.values() if bug.unresolved and not bug.test_name),
    ]
    ready = "of the change is ready" if shipped.is_proven else "of the change is ready, but not proven"
    headline = f"Version {state.units.prd_rev} {'is shipped' if sdd else ready}."
    return Notice(kind="shipped", headline=headline, lines=lines, suggestions=NEXT_STEPS, tag=shipment.tag)
