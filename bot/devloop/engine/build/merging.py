"""Merges what was handed in for a unit: the code with the tests, and both with a head that has moved."""

from collections.abc import Iterable

from devloop.engine.product.product import Product
from devloop.product.objects import Conflict
from devloop.records.change.model import Work

CONFLICT = "It was merged with other changes, and holds conflict markers. Resolve them, keeping what both sides meant."
_MARKER = r"^(<{7}|>{7}) [0-9a-f]{40}"  # git labels each side with its commit


async def together(product: Product, work: Work) -> str:
    """Returns a commit of the origin with the Coder's files and the Tester's."""
    patches = [await product.objects.diff(work.origin, commit) for commit in (work.code, work.tests) if commit]
    return await product.draft_commit(work.origin, patches)


async def on_head(product: Product, work: Work) -> Work:
    """Returns the work as merged three-way with the head. Where that conflicts, its files hold markers.

    A conflict that markers can't show, as in a binary or a deleted file, leaves that file as the head has it.
    """

    async def moved(commit: str | None) -> str | None:
        if commit is None:
            return None
        try:
            patch = await objects.rebase(await objects.diff(work.origin, commit), work.origin, head)
        except Conflict as conflict:
            patch = await objects.diff(head, conflict.tree)
            merged = await product.draft_commit(head, [patch])
            unmarked = set(conflict.paths).difference(await conflicted(product, head, merged))
            patch = patch.without(unmarked)
        return await product.draft_commit(head, [patch])

    objects, head = product.objects, product.head
    return (
        work
        if work.origin == head
        else work.but(origin=head, tests=await moved(work.tests), code=await moved(work.code))
    )


async def conflicted(product: Product, origin: str, commit: str | None) -> list[str]:
    """Returns the files to which a commit adds the markers of a merge."""
    if not commit or not (written := (await product.objects.diff(origin, commit)).written):
        return []

    async def marks(where: str, paths: Iterable[str]) -> set[tuple[str, str]]:
        found = await product.objects.search(where, _MARKER, paths=[f":(literal){path}" for path in paths])
        return {(match.path, match.text) for match in found}

    if new := await marks(commit, written):
        new -= await marks(origin, {path for path, _ in new})
    return sorted({path for path, _ in new})
