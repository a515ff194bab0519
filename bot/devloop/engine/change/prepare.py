"""Fetches the repository, gets its baseline, and takes in people's commits. It comes before the PM is paid."""

import asyncio

from devloop.engine.change.product import Product
from devloop.engine.change.recipe import find_baseline
from devloop.engine.rules import stops
from devloop.engine.rules.transitions import block
from devloop.engine.services import ProjectContext
from devloop.git import GitError, readable
from devloop.product.objects import Conflict
from devloop.product.origins import SourceDown, Tips
from devloop.proof.baseline import NoBaseline
from devloop.records.change.model import AllowedEdit, Change, ChangeBase, ProductCommit
from devloop.records.errors import UsageError
from devloop.records.messages import Notice
from devloop.records.patch import shown
from devloop.records.progress import Stop
from devloop.records.text import one_line
from devloop.store.step import Step

FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 60.0
LATER_FETCH_LIMIT_S = 60.0
_MOST_COMMITS_NAMED = 50


async def prepare(ctx: ProjectContext) -> None:
    product = Product(ctx)
    await (_refresh(product) if product.change.base else _begin(product))


async def with_latest_base(product: Product) -> Change:
    """Returns the change with the base branch's tip merged in, or as it is if that conflicts or has no baseline."""
    change, base = product.change, product.base
    if not change.tip or change.tip == base.commit or not await product.fork_point(product.head, change.tip):
        return change
    try:
        message = f"Merge branch '{base.branch}'"
        head = await product.objects.merge(
            product.head, change.tip, message, change.author, when=product.ctx.store.clock()
        )
    except Conflict as conflict:
        await _tell_of_old_base(product, f"Merge {base.branch} into the change's branch, and push that.", str(conflict))
        return change
    return await _on_base(product, change.but(head=head, start=head), change.tip) or change


def store_moves(step: Step, moved: Change) -> None:
    """Stores a change whose commits have moved. A command may have touched its drafts meanwhile, and that stands."""
    assert step.state.change
    step.set(change=moved.but(work=step.state.change.work, drafts=step.state.change.drafts))


async def _begin(product: Product) -> None:
    ctx = product.ctx
    try:
        tips = await _wait_for_tips(product)
        async with ctx.store.step() as step:
            step.set_change(outage=None, tip=tips.base.commit)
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
        step.set_change(base=base, start=commit, head=commit, author=tips.author, fetch_due=tips.own is not None)
        summary = f"{counts.passed} tests pass, {counts.failed} fail and {counts.skipped} are skipped"
        step.log("system", "baseline_recorded", summary, commit[:7])


async def _wait_for_tips(product: Product) -> Tips:
    wait_s = FIRST_WAIT_S
    while True:
        try:
            return await _fetch(product)
        except SourceDown as outage:
            if (cause := one_line(f"The repository can't be fetched: {outage}", 500)) != product.change.outage:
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


async def _refresh(product: Product) -> None:
    """Looks for what people have pushed. If the repository can't be reached, the work goes on from what it has."""
    ctx, change, incoming = product.ctx, product.change, product.ctx.state.progress.incoming
    theirs, pushed, failure = None, None, None
    try:
        async with asyncio.timeout(LATER_FETCH_LIMIT_S):
            tips = await _fetch(product)
        change, theirs, pushed = change.but(tip=tips.base.commit, author=tips.author), tips.own, tips.pushed
    except (SourceDown, UsageError, TimeoutError) as error:
        failure = str(error) or "It took too long."
        theirs = incoming if incoming and await product.objects.has(incoming) else None
    try:
        change = await _with_commits(product, change, theirs, pushed) if theirs else change
    except Conflict as conflict:
        if ctx.state.progress.incoming == incoming:  # else a newer commit may have put it right
            await _stop(ctx, stops.conflict({shown(path): "changed on both sides" for path in conflict.paths}))
        return
    if change.head == product.base.commit and change.tip and change.tip != change.head:  # nothing is built on it yet
        change = await _on_base(product, change.but(head=change.tip, start=change.tip), change.tip) or change
    async with ctx.store.step() as step:
        if failure:
            step.log("system", "fetch_failed", failure)
        if change.commits != product.change.commits:
            step.log("human", "commits_merged", "People's commits were taken in", (theirs or "")[:7])
        store_moves(step, change.but(fetch_due=False))
        if step.state.progress.incoming == incoming:
            step.set_progress(incoming=None)


async def _with_commits(product: Product, change: Change, theirs: str, pushed: str | None) -> Change:
    """Returns the change with the tip of its own branch taken in. Raises Conflict."""
    old, objects = product.head, product.objects
    head = await _joined(product, change.author, theirs, pushed)
    if head == old:
        return change
    change = change.but(head=head, start=head)
    if change.tip and (base := await product.fork_point(head, change.tip)) not in (None, product.base.commit):
        assert base
        change = await _on_base(product, change, base) or change  # they merged the base branch, or rebased on it
    assert change.base
    commits = await _commits_since(product, change, change.base.commit)
    touched, changed = await objects.diff(old, head), await objects.diff(change.base.commit, head)
    old_files = set((await objects.files(change.base.commit)).paths)
    tests = sorted(filter(change.base.recipe.is_test, set(touched.paths).intersection(changed.paths)))
    edits = [
        AllowedEdit(test=path, quote=f"Commit {theirs[:7]}", reason="A person changed this file.", since=old)
        for path in tests
        if path in old_files and path.isprintable()
    ]
    # What a test showed in an earlier round says nothing of the test that people have made of it.
    proofs = {name: proof.but(result=None) for name, proof in change.proofs.items()} if tests else change.proofs
    return change.but(commits=commits, edits=[*change.edits, *edits], proofs=proofs)


async def _joined(product: Product, author: str, theirs: str, pushed: str | None) -> str:
    """Returns a commit with both people's work and DevLoop's. Raises Conflict."""
    old, objects, now = product.head, product.objects, product.ctx.store.clock()
    if pushed == old:  # they had all of DevLoop's work, so even a history that they rewrote is what they want
        return theirs
    if pushed and await product.fork_point(pushed, old) == pushed != await product.fork_point(pushed, theirs):
        # They rewrote what they had. A merge would bring back the commits that they dropped.
        patch = await objects.rebase(await objects.diff(pushed, old), pushed, theirs)
        message = product.change.commits[-1].message if product.change.commits else "Carry the work over"
        return await objects.commit(theirs, patch, message, author, when=now) if patch.paths else theirs
    if not await product.fork_point(old, theirs):
        raise Conflict(["(the branch has another history)"], "")
    return await objects.merge(old, theirs, "Merge the branch's new commits", author, when=now)


async def _commits_since(product: Product, change: Change, base: str) -> list[ProductCommit]:
    options = ("--no-merges", "--reverse", f"--max-count={_MOST_COMMITS_NAMED}", "--format=%H%x00%an%x00%s")
    log = readable(await product.objects.git.run("log", *options, f"{base}..{change.head}"))
    known, own_name = {each.commit: each for each in change.commits}, change.author.partition(" <")[0]
    return [
        known.get(commit) or ProductCommit(commit=commit, message=one_line(subject, 200), by_people=author != own_name)
        for commit, author, subject in (line.split("\0", 2) for line in log.split("\n") if line)
    ]


async def _on_base(product: Product, change: Change, commit: str) -> Change | None:
    """Returns the change with a new base, which its head holds. None means that the commit has no baseline."""
    try:
        candidates = await product.ctx.services.environments.candidates(product.objects, change.tip or commit)
        baseline = await product.prover.baseline(commit, candidates)
    except (UsageError, NoBaseline) as error:
        await _tell_of_old_base(product, "It is taken in once its tests can be run.", str(error))
        return None
    change = change.but(base=product.base.but(commit=commit, recipe=baseline.recipe, baseline=baseline.report.counts))
    assert change.head
    if await product.tree(change.head) != await product.tree(commit):
        return change
    # The base has taken in all that was built, so what follows is a new change to it.
    return change.but(merged=list(change.proofs), commits=[], edits=[])


async def _tell_of_old_base(product: Product, remedy: str, why: str) -> None:
    base = product.base
    headline = f"{base.branch} has moved on, but the change is still tested against {base.commit[:7]}."
    async with product.ctx.store.step() as step:
        step.notify(Notice(kind="info", headline=headline, lines=[remedy], log=why))


async def _stop(ctx: ProjectContext, stop: Stop) -> None:
    async with ctx.store.step() as step:
        step.set_change(outage=None, fetch_due=True)
        block(step, stop)
