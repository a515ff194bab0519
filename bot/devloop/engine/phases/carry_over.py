"""Moves new software that was never pushed onto a repository that has changed under it."""

import posixpath
from collections.abc import Iterable

from devloop.engine.product.generated import in_the_way, within
from devloop.engine.product.product import Product
from devloop.product.origins import Tips
from devloop.product.plumbing import EMPTY_TREE
from devloop.records.change.model import Change, ProductCommit
from devloop.records.change.patch import Patch


async def carried_over(product: Product, change: Change, tips: Tips) -> Change:
    """Returns the change as one commit on the tip, if that has another history, or if other code has taken the root."""
    objects, head, generated = product.objects, product.head, change.generated
    if not (tips.base and generated) or tips.own or tips.pushed:
        return change
    tip = tips.base.commit
    origin = await product.fork_point(head, tip)
    if origin and tips.root == change.root:
        return change

    def moved(paths: Iterable[str]) -> list[str]:
        return [within(tips.root, posixpath.relpath(path, change.root)) for path in paths]

    def moving(patch: Patch) -> Patch:
        return Patch(written=dict(zip(moved(patch.written), patch.written.values(), strict=True)))

    async def on_the_tip(commit: str) -> Patch:
        kept = scaffold.without((await objects.diff(generated, commit)).removed)
        ours = moving(Patch(written=kept.written | (await objects.diff(origin or EMPTY_TREE, commit)).written))
        return ours.without(theirs | in_the_way(theirs, ours.written))

    scaffold, theirs = await objects.diff(EMPTY_TREE, generated), set((await objects.files(tip)).paths)
    message = f"Add {product.ctx.sdd.design.product}"
    commit = await objects.commit(tip, await on_the_tip(head), message, change.author, when=product.ctx.store.clock())
    # An edited test is proven again on the code that was there before its unit, which must lie in the new root too.
    earlier = {proof.since for proof in change.proofs.values()}
    since = {each: await product.draft_commit(tip, [await on_the_tip(each)]) for each in sorted(earlier)}
    return change.but(
        root=tips.root,
        generated=await product.draft_commit(None, [moving(scaffold)]),
        head=commit,
        commits=[ProductCommit(commit=commit, message=message)],
        units=[unit.but(paths=moved(unit.paths)) for unit in change.units],
        built={
            key: each.but(test_files=moved(each.test_files), code_files=moved(each.code_files))
            for key, each in change.built.items()
        },
        proofs={
            key: each.but(since=since[each.since], test_files=moved(each.test_files), code_files=moved(each.code_files))
            for key, each in change.proofs.items()
        },
    )
