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

    scaffold, built = await objects.diff(EMPTY_TREE, generated), await objects.diff(origin or EMPTY_TREE, head)
    kept = scaffold.without((await objects.diff(generated, head)).removed)
    ours, theirs = moving(Patch(written=kept.written | built.written)), set((await objects.files(tip)).paths)
    message = f"Add {product.ctx.sdd.design.product}"
    patch = ours.without(theirs | in_the_way(theirs, ours.written))
    commit = await objects.commit(tip, patch, message, change.author, when=product.ctx.store.clock())
    return change.but(
        root=tips.root,
        generated=await product.draft_commit(None, [moving(scaffold)]),
        head=commit,
        commits=[ProductCommit(commit=commit, message=message)],
        built={
            key: each.but(test_files=moved(each.test_files), code_files=moved(each.code_files))
            for key, each in change.built.items()
        },
    )
