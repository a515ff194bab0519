"""Brings a project and its branch level: people's commits go to the engine, and shipped commits to the branch."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from devloop.concurrency import finish_in_thread
from devloop.product.plumbing import EMPTY_TREE
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.errors import Overtaken, Stopped
from devloop.publish.history import contains, relation
from devloop.publish.host import SWITCH, has_code, setting, top_names
from devloop.publish.look import Look, Upstream, free_root, look_at, tip_to_follow
from devloop.publish.names import HEADS, TAGS, belongs_to, free_slug, next_branch
from devloop.publish.tags import ABANDONED, make_tag, tagged_commits
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import inert, one_line
from devloop.sandbox.holds import alone

_RACES = 3


async def publish_change(
    projects: Projects,
    project_id: str,
    upstream: Upstream,
    *,
    insist: bool = False,
    looked: Callable[[], None] = lambda: None,
) -> str | None:
    """Publishes a project, and returns the base branch's tip if it looked. Make one call at a time for a project.

    Raises Delayed or Stopped; either way `Branch` says what has arrived.
    `insist` is a person's word to go on with a branch that commits were taken off.
    """

    async def attempt() -> str | None:
        snapshot = await asyncio.to_thread(projects.snapshot, project_id)
        branch = await asyncio.to_thread(Branch.load, projects.folder(project_id).root)
        return await _Push(projects, snapshot, upstream, branch).run(insist, looked)

    for _ in range(_RACES):
        with suppress(Overtaken):
            return await attempt()
    return await attempt()


class _Push:
    def __init__(self, projects: Projects, snapshot: Snapshot, upstream: Upstream, branch: Branch) -> None:
        self._projects, self._snapshot = projects, snapshot
        self._project, self._progress, self._change = snapshot.project, snapshot.progress, snapshot.change
        self._store = projects.object_store(snapshot.project)
        self._folder = projects.folder(snapshot.project.id)
        self._upstream = upstream
        self._branch = branch
        self._new_versions = [tag for tag in snapshot.progress.tags if tag not in branch.versions]

    async def run(self, insist: bool, looked: Callable[[], None]) -> str | None:
        if (commit := self._change.shipped) is None:
            await self._note(versions=self._progress.tags)
        elif self._new_versions or not self._project.ended:
            wants_root = self._project.is_new and not self._branch.has_pushed  # which only one project may get
            async with alone(self._store.path / "root.flock") if wants_root else nullcontext():
                look = await self._look(commit)
                if await self._is_misplaced(look, commit):
                    await self._stop_if_ended()
                    await self._tell_engine(look.base, "someone", f"The repository has no place for {commit[:7]}")
                    return None
                theirs = await tip_to_follow(self._store, look, self._snapshot)
                if not self._project.ended:
                    await self._take_in(look, theirs, insist)
                looked()
                await self._send(look, theirs, commit)
            return look.base
        return None

    async def _look(self, commit: str) -> Look:
        try:
            look = await look_at(self._store, self._upstream, self._branch, self._project)
        except UsageError as error:  # such as a commit past the limits
            raise Stopped("unreadable", str(error)) from None
        await self._note(**dict(look.branch))
        if look.merged:
            # What reached the branch after the merge has to be proposed again.
            arrived = self._branch.arrived if await contains(self._store, look.merged, commit) else None
            earlier = [*self._branch.earlier, *filter(None, [self._branch.name])]
            await self._note(name="", earlier=earlier, tip=None, merged=look.merged, arrived=arrived, proposed=None)
        return look

    async def _is_misplaced(self, look: Look, commit: str) -> bool:
        """Tells whether new software must first move onto what the repository has got since it began."""
        if not self._project.is_new or look.has_pushed or look.base is None:
            return False
        root = await free_root(self._store, self._upstream, look, self._snapshot)
        if root != self._change.root or await relation(self._store, look.base, commit) == "unrelated":
            return True
        # The engine may have moved it, but not shipped it there yet.
        return root != "." and not await top_names(self._store.git, commit, root)

    async def _take_in(self, look: Look, theirs: str | None, insist: bool) -> None:
        if look.fault == "rewritten" and insist:
            await self._note(tip=None, arrived=None, merged=None if look.is_direct else self._branch.merged)
        elif look.fault:
            raise Stopped(look.fault, f"{self._destination} was at {self._branch.tip}, and is at {look.tip}.")
        if theirs is None or await contains(self._store, self._change.head, theirs):
            await self._note(tip=look.tip or self._branch.tip)
        elif await self._concerns_project(theirs):
            await self._offer(theirs)
            return
        incoming = self._progress.incoming
        if incoming and not any([await contains(self._store, tip, incoming) for tip in (theirs, look.base)]):
            # With nothing left to merge, a conflict is over.
            await self._tell_engine(
                self._change.head, "someone", "The commits that could not be merged were taken back"
            )

    async def _concerns_project(self, theirs: str) -> bool:
        """Tells whether people's commits call for a new version. Any others are merged before the next push."""
        before = self._branch.tip or self._branch.merged
        if not (self._project.is_new and before):
            return True
        return any(belongs_to(self._change.root, path) for path in (await self._store.diff(before, theirs)).paths)

    async def _offer(self, theirs: str) -> None:
        name = (await self._store.git.run("log", "-1", "--format=%an", theirs)).decode(errors="replace")
        author = inert(one_line(name, 100)) or "someone"
        await self._tell_engine(theirs, author, f"Commits by {author}")

    async def _tell_engine(self, commit: str | None, author: str, text: str) -> None:
        messages = await asyncio.to_thread(self._folder.messages)
        told = [(each.commit, each.text) for each in messages if each.kind == "merge"]
        if told[-1:] != [(commit, text)]:
            message_id, now = f"merge-{len(told) + 1}", self._projects.now()
            message = Message(id=message_id, kind="merge", author=author, text=text, at=now, commit=commit)
            await self._projects.send(self._project.id, message)

    async def _send(self, look: Look, theirs: str | None, commit: str) -> None:
        if not look.has_pushed:  # names are stored before the push, which may arrive without our knowing
            slug = free_slug(self._upstream.slug, look.refs)
            await self._note(slug=slug, tag_prefix="" if look.is_direct else f"{slug}/")
        is_due = commit != self._branch.arrived and not await self._is_merged(look, commit)
        moves = is_due and not await contains(self._store, look.tip, commit)
        if moves and theirs and not await contains(self._store, commit, theirs):
            if self._project.ended and await self._takes_tags(look):
                await self._push(look, {}, commit)
            await self._stop_if_ended()
            await self._offer(theirs)  # the push is left to the version that holds them
            return
        heads = {HEADS + await self._choose_branch(look): commit} if moves else {}
        taken = await self._push(look, heads, commit)
        is_proposed = (moves or look.tip) and not look.is_direct
        await self._note(
            arrived=commit,
            tip=commit if moves else self._branch.tip,
            proposed=self._project.shipped_tag if is_proposed else None,
            owns_base=self._branch.owns_base or look.is_direct,
            claim=None,
            versions=self._branch.versions if taken else self._progress.tags,
        )
        if taken:
            raise Stopped("tag_taken", "\n".join(taken))

    async def _push(self, look: Look, heads: dict[str, str], newest: str) -> list[str]:
        """Pushes a branch with the new versions' tags, all or nothing, and returns the tags' names that are taken."""
        is_tagged = bool(self._new_versions) and await self._takes_tags(look)
        commits = await self._new_commits(newest, is_tagged=is_tagged)
        names = {tag: self._branch.remote_tag(tag) for tag in commits if is_tagged}
        there = {tag: look.refs.get(f"{TAGS}{name}^{{}}", look.refs.get(TAGS + name)) for tag, name in names.items()}
        taken = [tag for tag in names if there[tag] not in (None, commits[tag])]
        tags = {
            TAGS + name: await make_tag(self._store, self._project.id, name, commits[tag])
            for tag, name in names.items()
            if there[tag] is None
        }
        if look.is_direct and not self._branch.owns_base:
            await self._note(claim=next(iter(tags.values()), None))
        try:
            await self._check_room(look, heads)
            if refs := heads | tags:
                await self._upstream.remote.send(self._store.git, refs)
        except Stopped as stop:
            if stop.cause == "checked_out" and heads and tags and look.has_pushed:  # so that the version can be had
                await self._push(look, {}, newest)
            raise
        await self._note(
            commits=self._branch.commits | {tag: commits[tag] for tag in commits if tag not in taken},
            tagged=list(dict.fromkeys([*self._branch.tagged, *(tag for tag in names if tag not in taken)])),
        )
        return [names[tag] for tag in taken]

    async def _check_room(self, look: Look, heads: dict[str, str]) -> None:
        if self._upstream.remote.check_out:
            for commit in heads.values():
                options = ("-r", "-z", "--name-only", "--diff-filter=A", look.tip or EMPTY_TREE, commit)
                self._upstream.remote.check_room((await self._store.git.text("diff-tree", *options)).split("\0")[:-1])

    async def _is_merged(self, look: Look, commit: str) -> bool:
        """Tells whether a commit was merged already, as one of people's own can be before it has shipped."""
        if any([await contains(self._store, tip, commit) for tip in (self._branch.merged, look.base)]):
            return True
        base = look.base if look.has_pushed else None
        return base is not None and await self._store.tree(base) == await self._store.tree(commit)

    async def _stop_if_ended(self) -> None:
        """Gives up on a push that needs another version, if there will be none."""
        if self._project.ended:
            await self._note(versions=self._progress.tags)
            raise Stopped("ended", f"People have changed {self._destination}.")

    @property
    def _destination(self) -> str:
        return self._branch.name or self._upstream.base

    async def _choose_branch(self, look: Look) -> str:
        """Returns the branch to push to."""
        if look.base is None and not look.is_direct:
            raise Stopped("no_base", f"There is no branch {self._upstream.base}.")
        if not (look.is_direct or self._branch.name):
            await self._note(name=next_branch(self._branch.slug, look.refs, self._branch.earlier))
        return self._destination

    async def _new_commits(self, newest: str, *, is_tagged: bool) -> dict[str, str]:
        """Returns the commits of the new versions that arrive with the newest. Abandoned work needs a tag for that."""
        commits = await asyncio.to_thread(tagged_commits, self._folder, self._new_versions, self._change)
        return {
            tag: commit if is_tagged or tag != ABANDONED else newest
            for tag, commit in commits.items()
            if tag == ABANDONED or await contains(self._store, newest, commit)
        }

    async def _takes_tags(self, look: Look) -> bool:
        """Tells whether tags are welcome, going by the base branch as it now is.

        Beside other code a tag or its release can start a workflow that publishes, and changes `git describe`.
        """
        git, root = self._store.git, self._change.root
        if look.base and (wanted := SWITCH.get(await setting(git, look.base, "tags"))) is not None:
            return wanted
        if look.base is None or root == "." or not self._project.is_new:
            return self._project.is_new
        return not has_code(name for name in await top_names(git, look.base) if name != f"{root}/")

    async def _note(self, **changes: Any) -> None:
        if (branch := self._branch.but(**changes)) != self._branch:
            await finish_in_thread(branch.save, self._folder.root)
            self._branch = branch
