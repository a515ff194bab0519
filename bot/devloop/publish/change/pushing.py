"""Brings a change and its branch level: people's commits go to the engine, and shipped commits to the branch."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from devloop.concurrency import finish_in_thread
from devloop.projects import Projects
from devloop.publish.change.branch import Branch
from devloop.publish.change.history import contains
from devloop.publish.change.look import Look, Upstream, look_at
from devloop.publish.errors import Overtaken, Stopped
from devloop.publish.git import Git
from devloop.publish.host import tags_setting
from devloop.publish.names import HEADS, TAGS, next_branch
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.shipment import Shipment
from devloop.records.snapshot import Snapshot
from devloop.records.text import inert, one_line
from devloop.store import layout

_RACES = 3


async def publish_change(
    projects: Projects,
    project_id: str,
    upstream: Upstream,
    *,
    insist: bool = False,
    looked: Callable[[], None] = lambda: None,
) -> str | None:
    """Publishes a change, and returns the base branch's tip if it looked. Make one call at a time for a project.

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
        assert snapshot.change
        assert snapshot.project.repository
        self._projects = projects
        self._project, self._progress, self._change = snapshot.project, snapshot.progress, snapshot.change
        self._store = projects.object_store(snapshot.project.repository)
        self._folder = projects.folder(snapshot.project.id)
        self._upstream = upstream
        self._branch = branch
        self._new_versions = [tag for tag in snapshot.progress.tags if tag not in branch.versions]

    async def run(self, insist: bool, looked: Callable[[], None]) -> str | None:
        if (commit := self._change.shipped) is None:
            await self._note(versions=self._progress.tags)
        elif self._new_versions or not self._project.ended:
            look = await self._look(commit)
            if not self._project.ended:
                await self._take_in(look, insist)
            looked()
            await self._send(look, commit)
            return look.base
        return None

    async def _look(self, commit: str) -> Look:
        try:
            look = await look_at(self._store, self._upstream, self._branch)
        except UsageError as error:  # such as a commit past the limits
            raise Stopped("unreadable", str(error)) from None
        if look.merged:
            # What reached the branch after the merge has to be proposed again.
            arrived = self._branch.arrived if await contains(self._store, look.merged, commit) else None
            earlier = [*self._branch.earlier, self._branch.name]
            await self._note(name="", earlier=earlier, tip=None, merged=look.merged, arrived=arrived, proposed=None)
        return look

    async def _take_in(self, look: Look, insist: bool) -> None:
        if look.fault == "rewritten" and insist:
            await self._note(tip=None, arrived=None)
        elif look.fault:
            raise Stopped(look.fault, f"{self._branch.name} was at {self._branch.tip}, and is at {look.tip}.")
        if look.tip and not await contains(self._store, self._change.head, look.tip):
            name = (await self._store.git.run("log", "-1", "--format=%an", look.tip)).decode(errors="replace")
            author = inert(one_line(name, 100)) or "someone"
            await self._tell_engine(look.tip, author, f"Commits by {author}")
            return
        await self._note(tip=look.tip or self._branch.tip)
        if self._progress.incoming:  # with nothing left to merge, a conflict is over
            await self._tell_engine(
                self._change.head, "someone", "The commits that could not be merged were taken back"
            )

    async def _tell_engine(self, commit: str | None, author: str, text: str) -> None:
        told = [each.commit for each in await asyncio.to_thread(self._folder.messages) if each.kind == "merge"]
        if told[-1:] != [commit]:
            message_id, now = f"merge-{len(told) + 1}", self._projects.now()
            message = Message(id=message_id, kind="merge", author=author, text=text, at=now, commit=commit)
            await self._projects.send(self._project.id, message)

    async def _send(self, look: Look, commit: str) -> None:
        is_due = commit != self._branch.arrived and not await self._is_merged(look, commit)
        moves: dict[str, str] = {}
        if is_due and not await contains(self._store, look.tip, commit):
            if look.tip and (look.fault == "unrelated" or not await contains(self._store, commit, look.tip)):
                await self._wait_for_merge()
                return
            moves = {HEADS + await self._branch_name(look): commit}
        commits = await self._commits_of_new_versions(commit)
        tags = await self._tags(look, commits)
        taken = [ref for ref, wanted in tags.items() if look.refs.get(ref, wanted) != wanted]
        if refs := moves | {ref: wanted for ref, wanted in tags.items() if ref not in look.refs}:
            await self._upstream.remote.send(Git(self._store.path), refs)
        await self._note(arrived=commit, tip=commit if moves else self._branch.tip)
        await self._note(proposed=self._project.shipped_tag if moves or look.tip else None)
        if taken:
            raise Stopped("tag_taken", "\n".join(ref.removeprefix(TAGS) for ref in taken))
        await self._note(
            versions=self._progress.tags,
            commits=self._branch.commits | commits,
            tagged=[*self._branch.tagged, *(commits if tags else [])],
        )

    async def _is_merged(self, look: Look, commit: str) -> bool:
        """Tells whether a commit was merged already, as one of people's own can be before it has shipped."""
        return await contains(self._store, self._branch.merged, commit) or await contains(
            self._store, look.base, commit
        )

    async def _wait_for_merge(self) -> None:
        """Leaves the push to the version that holds people's commits, unless there will be none."""
        if self._project.ended:
            await self._note(versions=self._progress.tags)
            raise Stopped("ended", f"People have changed {self._branch.name}.")

    async def _branch_name(self, look: Look) -> str:
        """Returns the branch's name. It is stored before the push, which may arrive without our knowing."""
        if look.base is None:
            raise Stopped("no_base", f"There is no branch {self._upstream.base}.")
        await self._note(name=self._branch.name or next_branch(self._upstream.slug, look.refs, self._branch.earlier))
        return self._branch.name

    async def _commits_of_new_versions(self, newest: str) -> dict[str, str]:
        """Returns the commits of those that arrive with the newest. The tag that ends a project names that one too."""
        commits = {}
        for tag in self._new_versions:
            commit = newest
            if (self._folder.root / layout.shipment(tag)).exists():
                shipped = (await asyncio.to_thread(self._folder.read, layout.shipment(tag), Shipment)).change
                assert shipped
                commit = shipped.commit
            if await contains(self._store, newest, commit):
                commits[tag] = commit
        return commits

    async def _tags(self, look: Look, commits: dict[str, str]) -> dict[str, str]:
        """Returns the tags that these versions are to have, going by the base branch's settings as they now are."""
        if not (commits and look.base and await tags_setting(Git(self._store.path), look.base)):
            return {}
        return {f"{TAGS}{self._upstream.slug}/{tag}": commit for tag, commit in commits.items()}

    async def _note(self, **changes: Any) -> None:
        if (branch := self._branch.but(**changes)) != self._branch:
            await finish_in_thread(branch.save, self._folder.root)
            self._branch = branch
