"""Takes into a change what people have pushed, to the base branch or to its own."""

from devloop.engine.product.product import Product
from devloop.git import readable
from devloop.product.objects import Conflict
from devloop.proof.baseline import NoBaseline
from devloop.records.change.model import Change, OldTestEdit, ProductCommit
from devloop.records.errors import UsageError
from devloop.records.messages import Notice
from devloop.records.text import one_line
from devloop.store.step import Step

_MOST_COMMITS_NAMED = 50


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
        if not product.ctx.state.progress.pull.base_moved:  # else it is resolved before this round ships
            remedy = f"Merge {base.branch} into the change's branch, and push that."
            await _tell_of_old_base(product, remedy, str(conflict))
        return change
    return await on_base(product, change.but(head=head), change.tip) or change


def store_moves(step: Step, moved: Change) -> None:
    """Stores a change whose commits have moved. A command may have touched its drafts meanwhile, and that stands."""
    step.set(change=moved.but(work=step.state.change.work, drafts=step.state.change.drafts))


async def with_commits(product: Product, change: Change, theirs: str, pushed: str | None) -> Change:
    """Returns the change with the tip of its own branch taken in. Raises Conflict."""
    old, objects = product.head, product.objects
    head = await _joined(product, change.author, theirs, pushed)
    if head == old:
        return change
    change = change.but(head=head)
    if change.tip and (base := await product.fork_point(head, change.tip)) not in (None, product.base.commit):
        assert base
        change = await on_base(product, change, base) or change  # they merged the base branch, or rebased on it
    assert change.base
    commits = await _commits_since(product, change, change.base.commit)
    touched, changed = await objects.diff(old, head), await objects.diff(change.base.commit, head)
    old_files = set((await objects.files(change.base.commit)).paths)
    tests = sorted(filter(change.base.recipe.is_test, set(touched.paths).intersection(changed.paths)))
    edits = [
        OldTestEdit(test=path, quote=f"Commit {theirs[:7]}", reason="A person changed this file.")
        for path in tests
        if path in old_files and path.isprintable()
    ]
    return change.but(commits=commits, edits=[*change.edits, *edits])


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


async def on_base(product: Product, change: Change, commit: str) -> Change | None:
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
