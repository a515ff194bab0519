"""Looks at what people have done with a project's branch. The engine's fetch and each push both begin here."""

from dataclasses import dataclass, replace
from typing import Literal

from devloop.git import GitError
from devloop.product.fetching import Base
from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.product.sources import Source
from devloop.publish.branch import Branch
from devloop.publish.history import contains, relation
from devloop.publish.host import has_code, setting, top_names
from devloop.publish.names import HEADS, free_folder, has_a_proposal
from devloop.publish.remote import Remote, failure
from devloop.records.errors import UsageError
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot

Fault = Literal["rewritten", "unrelated"]


@dataclass(frozen=True)
class Merge:
    """Holds what a forge says was merged, wherever to."""

    branch: str
    commit: str


@dataclass(frozen=True)
class Upstream:
    """Describes the repository that a project is for."""

    remote: Remote
    base: str  # the branch that the project starts from
    slug: str  # names its own branch, and any tags and folder
    merge: Merge | None = None


@dataclass(frozen=True)
class Look:
    """Says where the repository stands. The base, the tip and what was merged are in the object store."""

    refs: dict[str, str]
    base: str | None
    branch: Branch  # as stored, but for a claim, which is now settled
    tip: str | None = None  # of the branch that versions go to, unless that is gone or was merged
    merged: str | None = None  # the tip that was merged, if the branch has been
    fault: Fault | None = None  # why the tip can't be built on
    is_direct: bool = False  # versions go to the base branch itself

    @property
    def has_pushed(self) -> bool:
        return self.branch.has_pushed or self.tip is not None

    @property
    def last_merged(self) -> str | None:
        return self.merged or self.branch.merged


async def fetch_tips(store: ObjectStore, upstream: Upstream, branch: Branch, snapshot: Snapshot) -> Tips:
    """Fetches for the engine. Raises Delayed, Stopped or UsageError."""
    change, is_new = snapshot.change, snapshot.project.is_new
    base = await _fetch(store, upstream, upstream.base, may_be_empty=is_new)
    tips = Tips(upstream.base, base, root=change.root)
    if base is None or not (is_new or branch.name or branch.merged):
        return tips
    look = await look_at(store, upstream, branch, snapshot.project)
    if is_new and not look.has_pushed:
        return replace(tips, root=await free_root(store, upstream, look, snapshot))
    if own := await tip_to_follow(store, look, snapshot):
        return replace(tips, own=None if look.fault else own, pushed=look.branch.tip if look.tip else look.last_merged)
    merged = look.last_merged
    all_was_merged = merged and change.commits and not is_new and await contains(store, merged, change.head)
    if merged and all_was_merged and await _has_taken(store, base.commit, merged):
        # The base takes the branch's place, since after a squash and later edits the two could no longer be merged.
        return replace(tips, own=base.commit, pushed=change.head)
    return replace(tips, pushed=branch.tip)


async def look_at(store: ObjectStore, upstream: Upstream, branch: Branch, project: Project) -> Look:
    """Lists the repository's refs, and fetches what is new. Raises Delayed, Stopped or UsageError."""
    refs = await upstream.remote.refs()

    async def tip_of(name: str) -> str | None:
        listed = refs.get(HEADS + name)
        if listed is None or await store.has(listed):
            return listed
        fetched = await _fetch(store, upstream, name)
        return fetched.commit if fetched else None

    base = await tip_of(upstream.base)
    if branch.claim:
        branch = branch.but(owns_base=branch.claim in refs.values(), claim=None)
    if project.is_new and not any(ref.startswith(HEADS) for ref in refs):
        return Look(refs, None, branch.but(name=""), is_direct=True)
    if base and branch.owns_base and not branch.name and await setting(store.git, base, "pull_requests") != "always":
        fault = await _fault(store, base, branch.tip or branch.merged, None)
        return Look(refs, base, branch, base, fault=fault, is_direct=True)
    if merged := await _merged(store, upstream.merge, branch, base):
        return Look(refs, base, branch, merged=merged)
    tip = await tip_of(branch.name)
    return Look(refs, base, branch, tip, fault=await _fault(store, tip, branch.tip, base) if tip else None)


async def tip_to_follow(store: ObjectStore, look: Look, snapshot: Snapshot) -> str | None:
    """Returns the commit that the next version must hold. Once new software is merged, that is the base's tip."""
    merged, is_proposed = look.last_merged, look.branch.name and not look.merged
    if look.tip or is_proposed or not (snapshot.project.is_new and look.base and merged):
        return look.tip
    is_there = has_code(await top_names(store.git, look.base, snapshot.change.root))
    return look.base if is_there and await _has_taken(store, look.base, merged) else None


async def free_root(store: ObjectStore, upstream: Upstream, look: Look, snapshot: Snapshot) -> str:
    """Returns where new software belongs that has pushed nothing yet: in a folder, if another has taken the root."""
    root = snapshot.change.root
    if root != "." or look.base is None:
        return root
    top = await top_names(store.git, look.base)
    is_taken = has_code(top) or has_a_proposal(look.refs)
    return free_folder(upstream.slug, snapshot.project.name, top) if is_taken else root


async def _has_taken(store: ObjectStore, base: str, merged: str) -> bool:
    """Says whether what was merged went to the base, since a pull request can be pointed elsewhere."""
    return await relation(store, base, merged) in ("holds", "differs")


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


async def _fetch(store: ObjectStore, upstream: Upstream, branch: str, *, may_be_empty: bool = False) -> Base | None:
    try:
        fetched = await store.fetch(Source(upstream.remote.url, upstream.remote.env), HEADS + branch)
    except GitError as error:
        raise failure(str(error)) from None
    if fetched is None and not may_be_empty:
        raise UsageError(f"The repository has no branch {branch}. Create it again.")
    return fetched
