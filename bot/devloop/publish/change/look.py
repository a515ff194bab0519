"""Looks at what people have done with a change's branch. The engine's fetch and each push both begin here."""

from dataclasses import dataclass
from typing import Literal

from devloop.git import GitError
from devloop.product.fetching import Base
from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.product.sources import Source
from devloop.publish.change.branch import Branch
from devloop.publish.change.history import contains, relation
from devloop.publish.git import Git
from devloop.publish.names import HEADS
from devloop.publish.remote import Remote, failure
from devloop.records.change.model import Change
from devloop.records.errors import UsageError

Fault = Literal["rewritten", "unrelated"]


@dataclass(frozen=True)
class Merge:
    """Holds what a forge says was merged, wherever to."""

    branch: str
    commit: str


@dataclass(frozen=True)
class Upstream:
    """Describes the repository that a change is for."""

    remote: Remote
    base: str  # the branch that the change starts from
    slug: str  # names its own branch, and any tags
    merge: Merge | None = None


@dataclass(frozen=True)
class Look:
    """Says where the repository stands. The base, the tip and what was merged are in the object store."""

    refs: dict[str, str]
    base: str | None
    tip: str | None = None  # of the change's branch, unless that is gone or was merged
    merged: str | None = None  # the tip that was merged, if the branch has been
    fault: Fault | None = None  # why the tip can't be built on


async def fetch_tips(store: ObjectStore, upstream: Upstream, branch: Branch, change: Change) -> Tips:
    """Fetches for the engine. Raises Delayed, Stopped or UsageError."""
    base = await _fetch(store, upstream, upstream.base)
    if not (branch.name or branch.merged):
        return Tips(upstream.base, base)
    seen = await look_at(store, upstream, branch)
    merged = seen.merged or branch.merged
    all_was_merged = merged and change.commits and await contains(store, merged, change.head)
    if merged and all_was_merged and await relation(store, base.commit, merged) in ("holds", "differs"):
        # The base takes the branch's place, since after a squash and later edits the two could no longer be merged.
        return Tips(upstream.base, base, own=base.commit, pushed=change.head)
    return Tips(upstream.base, base, own=None if seen.fault else seen.tip, pushed=branch.tip)


async def look_at(store: ObjectStore, upstream: Upstream, branch: Branch) -> Look:
    """Lists the repository's refs, and fetches what is new. Raises Delayed, Stopped or UsageError."""
    refs = await upstream.remote.refs(Git(store.path))

    async def tip_of(name: str) -> str | None:
        listed = refs.get(HEADS + name)
        return listed if listed is None or await store.has(listed) else (await _fetch(store, upstream, name)).commit

    base = await tip_of(upstream.base)
    if merged := await _merged(store, upstream.merge, branch, base):
        return Look(refs, base, merged=merged)
    tip = await tip_of(branch.name)
    return Look(refs, base, tip, fault=await _fault(store, tip, branch.tip, base) if tip else None)


async def _merged(store: ObjectStore, merge: Merge | None, branch: Branch, base: str | None) -> str | None:
    if merge and branch.name and merge.branch == branch.name:
        return merge.commit if await store.has(merge.commit) else branch.tip
    return branch.tip if base and branch.tip and await relation(store, base, branch.tip) == "holds" else None


async def _fault(store: ObjectStore, tip: str, before: str | None, base: str | None) -> Fault | None:
    """Allows a rebase, a squash and an amended commit, but no push that only takes work off the branch."""
    found = await relation(store, tip, before or base or tip)
    if found == "unrelated":
        return "unrelated"
    is_cut = found == "lacks" or (found == "differs" and await contains(store, base, tip))
    return "rewritten" if before and is_cut else None


async def _fetch(store: ObjectStore, upstream: Upstream, branch: str) -> Base:
    try:
        fetched = await store.fetch(Source(upstream.remote.url, upstream.remote.env), HEADS + branch)
    except GitError as error:
        raise failure(str(error)) from None
    if fetched is None:
        raise UsageError(f"The repository has no branch {branch}. Create it again.")
    return fetched
