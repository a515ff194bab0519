"""Answers questions about two commits of the object store."""

from datetime import UTC, datetime
from typing import Literal

from devloop.product.objects import Conflict, ObjectStore
from devloop.records.base import digest
from devloop.records.change.model import ChangeBase

Relation = Literal["holds", "lacks", "differs", "unrelated"]

_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # so that asking again stores no new commit


async def contains(store: ObjectStore, tip: str | None, commit: str | None) -> bool:
    """Tells whether a commit is the tip, or one of its ancestors."""
    if tip is None or commit is None:
        return False
    return tip == commit or await store.fork_point(tip, commit) == commit


async def relation(store: ObjectStore, tip: str, commit: str) -> Relation:
    """Tells whether a tip holds a commit's changes, even rebased or squashed, lacks some, or has them otherwise."""
    if (fork := tip if tip == commit else await store.fork_point(tip, commit)) in (None, commit):
        return "holds" if fork else "unrelated"
    try:
        merged = await store.merge(tip, commit, "A trial", "devloop", when=_ANY_TIME)
    except Conflict:
        return "differs"
    return "lacks" if (await store.diff(tip, merged)).paths else "holds"


async def concern(store: ObjectStore, base: ChangeBase, commit: str, tip: str) -> str | None:
    """Returns the tip if it conflicts, or else a digest of its edits to the same code, which may be the same fix."""
    if (found := await relation(store, tip, commit)) != "lacks":
        return tip if found == "differs" else None
    ours, theirs = await store.diff(base.commit, commit), await store.diff(base.commit, tip)
    code = (path for path in ours.paths if not (base.recipe.is_test(path) or path.endswith((".md", ".rst", ".txt"))))
    blobs = [theirs.written[path].blob for path in code if path in theirs.written]
    return digest(*blobs).removeprefix("sha256:") if blobs else None
