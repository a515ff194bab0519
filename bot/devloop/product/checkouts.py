"""Makes writable trees of a commit, for sandboxes: throwaway ones for runs, and drafts for agents.

Where overlays work, a tree is four layers. From the bottom: what the install added, the one checkout of the base that
all share, the difference from the base to the commit, and a folder that takes the writes. Elsewhere it is a copy.
"""

import asyncio
import posixpath
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import Field

from devloop.concurrency import finish_in_thread
from devloop.git import stoppable
from devloop.product import layers, plumbing
from devloop.product.changes import Written, read_changes, stamp_files
from devloop.product.objects import Conflict, ObjectStore
from devloop.product.submodules import WholeTree
from devloop.records.base import Record
from devloop.records.change.patch import Changes, RepoPath
from devloop.sandbox.folder_cache import FolderCache
from devloop.sandbox.holds import alone
from devloop.sandbox.isolation import WORK, Mounts, Overlay
from devloop.sandbox.sandbox import SCRATCH_KEPT
from devloop.sandbox.scratch import drop_abandoned, remove_folder, reopen, scratch_folder
from devloop.store import files

CHECKOUTS_KEPT = timedelta(days=7)  # after their last use
_STATE = "draft.json"


@dataclass(frozen=True)
class Checkout:
    """Stands for a writable tree. Sandboxes that follow one another see each other's writes; two at once may not."""

    store: ObjectStore
    tree: WholeTree
    folder: Path  # takes the writes. It holds the whole tree only if there is no overlay
    overlay: Overlay | None

    def mounted(self, mounts: Mounts) -> Mounts:
        """Adds this tree to a sandbox's mounts, at /work."""
        reopen(self.folder)
        overlays = {**mounts.overlays, WORK: self.overlay} if self.overlay else mounts.overlays
        # With no sandbox, git would else take a repository that the tree happens to lie in for the tree's own.
        env = {"GIT_CEILING_DIRECTORIES": str(self.folder.parent), **mounts.env}
        return replace(mounts, writable={WORK: self.folder, **mounts.writable}, overlays=overlays, env=env)

    async def save_additions(self, into: Path) -> None:
        """Moves what an install added into a new folder, for other trees. Its changes to tracked files are dropped.

        The tree must have been made with no additions, and is of no use afterwards.
        """

        def move() -> None:
            into.mkdir(parents=True, exist_ok=True)
            with plumbing.reading(self.store.git) as objects:
                layers.move_untracked(objects, self.tree.entry, self.folder, into)

        await stoppable(move)


class _State(Record):
    """Holds what a draft's folder needs, besides the object store, in order to be understood."""

    commit: str
    is_copy: bool
    additions: RepoPath | None
    generation: int = 0  # names the folder that holds the files, so that a new one takes over in one step
    keep: list[RepoPath] = Field(default_factory=list)
    conflicts: list[RepoPath] = Field(default_factory=list)


@dataclass(frozen=True)
class Draft(Checkout):
    """Stands for an agent's tree, which lasts until its folder is removed."""

    home: Path
    conflicts: Sequence[str]  # files that were given conflict markers when the draft last moved to another commit

    async def patch(self) -> Changes:
        """Says what changed since the commit, and what is left out. Raises Rejected, with words for the author."""
        state = _read_state(self.home)
        return await _changes(self.store, self.home, state, state.keep)

    async def keep(self, paths: Collection[str]) -> None:
        """Puts these files or folders in every later patch, even if they are ignored or look like a cache."""
        named = {posixpath.normpath(path.removeprefix(f"{WORK}/")) for path in paths}
        async with alone(self.home / "flock"):
            state = _read_state(self.home)
            await _write_state(self.home, state.but(keep=sorted({*state.keep, *named})))


class Checkouts:
    """Makes trees. Pass `overlays=False` if they are to be used with no sandbox.

    `base` is a commit that many trees are close to, and is the only one that is checked out whole.
    `additions` is a folder from `Checkout.save_additions`, which must stay while the tree is in use.
    """

    def __init__(self, cache_dir: Path, *, overlays: bool = True) -> None:
        self._checkouts = FolderCache(cache_dir.resolve() / "checkouts")
        self._trees = cache_dir.resolve() / "trees"
        self._overlays = overlays
        self._probed: dict[int, bool] = {}  # by device
        self._probing = asyncio.Lock()

    @asynccontextmanager
    async def fresh(
        self, store: ObjectStore, commit: str, *, base: str | None = None, additions: Path | None = None
    ) -> AsyncIterator[Checkout]:
        """Yields a tree of which nothing is kept."""
        tree, base_tree = await _trees(store, commit, base)
        async with AsyncExitStack() as stack:
            scratch = await stack.enter_async_context(scratch_folder(self._trees))
            (folder := scratch / "tree").mkdir()
            if await self.has_overlays(self._trees):
                overlay = Overlay(await self._lower_layers(stack, store, tree, base_tree, additions, scratch), scratch)
            else:
                overlay = None
                await stoppable(layers.write_copy, store.git, base_tree.id, tree.id, additions, folder)
            yield Checkout(store, tree, folder, overlay)

    @asynccontextmanager
    async def draft(
        self, store: ObjectStore, commit: str, home: Path, *, base: str | None = None, additions: Path | None = None
    ) -> AsyncIterator[Draft]:
        """Opens the draft in the folder `home`, or begins one there. It needs nothing of the cache to last.

        A draft of another commit is moved to this one: its changes are merged three-way.
        """
        home = home.resolve()
        tree, base_tree = await _trees(store, commit, base)
        is_copy = not (await self.has_overlays(self._trees) and await self.has_overlays(home))
        wanted = _State(commit=commit, is_copy=is_copy, additions=additions and str(additions))
        async with alone(home / "flock"):
            state = await _prepare_draft(store, home, wanted, tree, base_tree)
        async with aclosing(AsyncExitStack()) as stack:  # an agent's errors must not pass for the scratch folders'
            overlay = None
            if not is_copy:
                scratch = await stack.enter_async_context(scratch_folder(self._trees))
                lower = await self._lower_layers(stack, store, tree, base_tree, additions, scratch)
                await drop_abandoned(time.time() - SCRATCH_KEPT.total_seconds(), home)
                overlay = Overlay(lower, await stack.enter_async_context(scratch_folder(home)))
            yield Draft(store, tree, _generation(home, state) / "tree", overlay, home, state.conflicts)

    async def has_overlays(self, folder: Path) -> bool:
        """Says whether this folder's file system can hold an overlay's layers. Each is tried once."""
        if not self._overlays:
            return False
        folder.mkdir(parents=True, exist_ok=True)
        async with self._probing:
            if (device := folder.stat().st_dev) not in self._probed:
                self._probed[device] = await layers.overlays_work_in(folder)
            return self._probed[device]

    async def clean_up(self, now: datetime) -> None:
        """Drops the checkouts that nobody has used lately, and the trees of a process that was killed."""
        await drop_abandoned((now - SCRATCH_KEPT).timestamp(), self._trees)
        await asyncio.to_thread(self._checkouts.drop_unused, (now - CHECKOUTS_KEPT).timestamp())

    async def _lower_layers(
        self,
        stack: AsyncExitStack,
        store: ObjectStore,
        tree: WholeTree,
        base: WholeTree,
        additions: Path | None,
        scratch: Path,
    ) -> list[Path]:
        async def check_out(folder: Path) -> None:
            await stoppable(plumbing.check_out, store.git, base.id, folder)

        checkout = await stack.enter_async_context(self._checkouts.using(f"{base.id}-{boot_id()}", check_out))
        lower = [additions.resolve(), checkout] if additions else [checkout]
        if tree.id != base.id:
            (difference := scratch / "difference").mkdir()
            await stoppable(layers.write_difference, store.git, base.id, tree.id, difference, as_layer=True)
            lower.append(difference)
        return lower


async def _trees(store: ObjectStore, commit: str, base: str | None) -> tuple[WholeTree, WholeTree]:
    tree = await store.whole_tree(commit)
    return tree, await store.whole_tree(base) if base and base != commit else tree


async def _prepare_draft(store: ObjectStore, home: Path, wanted: _State, tree: WholeTree, base: WholeTree) -> _State:
    """Returns the state of a draft that is as wanted, making its files anew if need be. A kill loses nothing."""
    old = _read_state(home) if (home / _STATE).exists() else None
    if old and (old.commit, old.is_copy) == (wanted.commit, wanted.is_copy):
        if old.additions == wanted.additions:
            return old
        if not old.is_copy:
            return await _write_state(home, old.but(additions=wanted.additions))
    state, carried = wanted, tree
    if old:
        commit, conflicts = await _carry(store, home, old, wanted.commit)
        state = wanted.but(generation=old.generation + 1, keep=old.keep, conflicts=list(conflicts))
        carried = await store.whole_tree(commit)
    if (generation := _generation(home, state)).exists():
        await remove_folder(generation)

    def fill() -> None:
        files.make_folder(folder := generation / "tree")
        if state.is_copy:
            layers.write_copy(store.git, base.id, tree.id, _additions(state), folder)
            files.replace(generation / "stamps", stamp_files(folder), verbatim=True)
        if carried.id != tree.id:
            layers.write_difference(store.git, tree.id, carried.id, folder, as_layer=not state.is_copy)

    await stoppable(fill)
    await _write_state(home, state)
    for other in set(home.glob("files-*")) - {generation}:
        await remove_folder(other)
    return state


async def _carry(store: ObjectStore, home: Path, old: _State, commit: str) -> tuple[str, Sequence[str]]:
    """Commits a draft's changes on top of another commit, with single ignored files that may yet be kept."""
    changes = await _changes(store, home, old, old.keep, limited=False)
    if ignored := [each.path for each in changes.left_out if each.reason == "ignored" and each.path[-1] != "/"]:
        changes = await _changes(store, home, old, [*old.keep, *ignored], limited=False)
    conflicts: Sequence[str] = ()
    try:
        patch = await store.rebase(changes.patch, old.commit, commit)
    except Conflict as conflict:
        patch, conflicts = await store.diff(commit, conflict.tree), conflict.paths
    return await store.commit(commit, patch, "A draft", "devloop"), conflicts


async def _changes(
    store: ObjectStore, home: Path, state: _State, keep: Collection[str], *, limited: bool = True
) -> Changes:
    generation = _generation(home, state)
    reopen(generation / "tree")
    stamps = (generation / "stamps").read_bytes() if state.is_copy else None
    written = Written(generation / "tree", await store.whole_tree(state.commit), _additions(state), stamps)
    async with scratch_folder() as scratch:
        return await stoppable(read_changes, store.git, written, keep, scratch, limited=limited)


def _generation(home: Path, state: _State) -> Path:
    return home / f"files-{state.generation}"


def _additions(state: _State) -> Path | None:
    return Path(state.additions) if state.additions else None


def _read_state(home: Path) -> _State:
    return _State.model_validate_json((home / _STATE).read_bytes())


async def _write_state(home: Path, state: _State) -> _State:
    await finish_in_thread(files.replace, home / _STATE, state.to_file(), verbatim=True)
    return state


def boot_id() -> str:
    """Tells this start of the machine from others. Checkouts are not synced, so none is trusted after a power cut."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    return ""
