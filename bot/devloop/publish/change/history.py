"""Answers questions about two commits of the object store."""

from datetime import UTC, datetime
from typing import Literal

from devloop.git import GitError
from devloop.product.objects import Conflict, ObjectStore

Relation = Literal["holds", "lacks", "differs", "unrelated"]

_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # so that asking again stores no new commit


async def contains(store: ObjectStore, tip: str | None, commit: str | None) -> bool:
    """Tells whether a commit is the tip, or one of its ancestors."""
    if tip is None or commit is None:
        return False
    return tip == commit or await _fork_point(store, tip, commit) == commit


async def relation(store: ObjectStore, tip: str, commit: str) -> Relation:
    """Tells whether a tip holds a commit's changes, even rebased or squashed, lacks some, or has them otherwise."""
    if (fork := tip if tip == commit else await _fork_point(store, tip, commit)) in (None, commit):
        return "holds" if fork else "unrelated"
    try:
        merged = await store.merge(tip, commit, "A trial", "devloop", when=_ANY_TIME)
    except Conflict:
        return "differs"
    return "lacks" if (await store.diff(tip, merged)).paths else "holds"


async def _fork_point(store: ObjectStore, one: str, other: str) -> str | None:
    try:
        return await store.git.text("merge-base", one, other)
    except GitError as error:
        if error.exit_code != 1:
            raise
    return None
