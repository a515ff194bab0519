"""Brings one project and the other repository level: people's commits in, then the project's out."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from devloop.concurrency import finish_in_thread
from devloop.projects import Projects
from devloop.publish import merges, objects, reading_copy
from devloop.publish.errors import Delayed, Overtaken, Stopped
from devloop.publish.git import Git
from devloop.publish.history import History, read_commits
from devloop.publish.incoming import Twins
from devloop.publish.names import HEADS, next_branch
from devloop.publish.outgoing import Carrier
from devloop.publish.place import own_place
from devloop.publish.state import Published
from devloop.publish.survey import Destination, Survey, Work
from devloop.publish.tags import Tags, plan_tags

_RACES = 3


async def publish(
    engine: Projects,
    project_id: str,
    to: Destination,
    *,
    insist: bool = False,
    looked: Callable[[], None] = lambda: None,
) -> None:
    """Raises Delayed or Stopped; either way `Published` says what has arrived. One call at a time for a project.

    `insist` is a person's word to go on with a branch that was rewritten.
    """
    for _ in range(_RACES):
        with suppress(Overtaken):
            return await _attempt(engine, project_id, to, insist, looked)
    return await _attempt(engine, project_id, to, insist, looked)


async def _attempt(
    engine: Projects, project_id: str, to: Destination, insist: bool, looked: Callable[[], None]
) -> None:
    snapshot = await asyncio.to_thread(engine.snapshot, project_id)
    if work := await Work.of(snapshot):
        root = Path(snapshot.project.root_path)
        state = await asyncio.to_thread(Published.load, root)
        publication = _Publication(engine, project_id, to, await Git.beside(root), state)
        has_something_to_show = state.head is not None or await work.has_code(root)
        if work.ended and not has_something_to_show:
            await publication.leave_nothing(work)
            return
        survey = await publication.take_in(work, insist)
        looked()
        if has_something_to_show and (work.ended or not survey.incoming):
            await publication.send(survey)


class _Publication:
    def __init__(self, engine: Projects, project_id: str, to: Destination, git: Git, state: Published) -> None:
        self._engine = engine
        self._project = engine.snapshot(project_id).project
        self._root = Path(self._project.root_path)
        self._to = to
        self._git = git
        self._state = state

    async def take_in(self, work: Work, insist: bool) -> Survey:
        survey = await self._survey(work, await self._fetch(work))
        await self._note(twins=dict(survey.twins.known))
        if self._state.place.folder and survey.base and self._project.at_work:
            await reading_copy.refresh(self._git, survey.base, self._root)
        if not work.ended:
            await self._check_history(survey, insist)
            await merges.offer(self._engine, self._project.id, survey)
        return await self._leave_merged_branch(survey) if work.ended or not survey.incoming else survey

    async def leave_nothing(self, work: Work) -> None:
        await self._note(untagged=list(work.tags))

    async def send(self, survey: Survey) -> None:
        start = survey.tip or (survey.base if self._state.place.folder else None)
        if self._state.place.folder and start is None:
            raise Stopped("no_base", f"There is no branch {self._to.base}.")
        head = survey.work.head if self._state.place.folder else await _shipped_head(survey)
        carrier = Carrier(survey, start, head)
        is_behind = self._is_behind(survey, carrier)
        is_held = is_behind and (bool(survey.incoming) or self._was_rewritten(survey))
        tip = await carrier.branch() if is_behind else start
        moves = await self._move_branch(survey, carrier, tip) if tip and is_behind and not is_held else {}
        tags = await plan_tags(survey, self._state, carrier, moves=bool(moves))
        await self._note(twins=dict(survey.twins.known))  # before the push, which may arrive without our knowing
        await self._push(moves, tags)
        if is_held:
            raise Stopped("ended", f"People have changed {self._state.branch or self._to.base}.")
        if not survey.incoming:
            is_there = HEADS + self._state.branch in {*survey.refs, *moves}
            await self._note_arrival(survey, carrier.head, tip, is_there=is_there)
        if tags.taken:
            raise Stopped("tag_taken", "\n".join(tags.taken))

    async def _fetch(self, work: Work) -> dict[str, str]:
        remote, base = self._to.remote, HEADS + self._to.base
        refs = await remote.refs(self._git)
        await remote.fetch(self._git, refs, [base])
        if not self._state.place.folder:
            await self._find_place(work, refs)
        awaited = [self._state.place.tag_ref(tag) for tag in work.tags if not self._state.is_done_with(tag)]
        await remote.fetch(self._git, refs, [HEADS + self._state.branch, *awaited])
        return refs

    async def _find_place(self, work: Work, refs: dict[str, str]) -> None:
        """A repository that was empty may have got a history of its own before the first push."""
        project, base = self._project, refs.get(HEADS + self._to.base)
        if project.mode == "linked-new" and (self._state.head or not base or await self._began_here(base, work)):
            await self._note(branch=self._to.base)
        elif base:
            top = await objects.top_entries(self._git, base)
            place = own_place(self._to.slug, project.id, project.name, refs, top, base)
            await self._note(place=place, branch="", first=None, tip=None, twins={})
        else:
            raise Delayed(f"Waiting for a first commit on {self._to.base}, to start a branch from.")

    async def _began_here(self, base: str, work: Work) -> bool:
        """Say whether the base came from a push whose answer was lost. Two projects can share their first commit."""
        for ancestor, commit in [(base, work.head), *((tag, base) for tag in work.tags.values())]:
            if await self._git.is_ancestor(ancestor, commit):
                return True
        return False

    async def _survey(self, work: Work, refs: dict[str, str]) -> Survey:
        state, git = self._state, self._git
        tip, base = refs.get(HEADS + state.branch, state.tip), refs.get(HEADS + self._to.base)
        local = History.of(await read_commits(git, {work.head, *work.tags.values(), *state.twins.values()}))
        twins = Twins(git, state.place.folder, local, dict(state.twins))
        commits = []
        for line in filter(None, dict.fromkeys([tip, base])):  # the branch first: the base may hold a squash of it
            commits += await read_commits(git, [line], after=state.place.fork)
        await twins.learn(list((by_sha := {commit.sha: commit for commit in commits}).values()))
        return Survey(work, refs, twins, by_sha, tip, base)

    async def _check_history(self, survey: Survey, insist: bool) -> None:
        if any(survey.twins.local.shared(commit, [survey.work.head]) is None for commit in survey.incoming):
            raise Stopped("unrelated", f"Look at {self._state.place.folder or self._state.branch}.")
        if self._was_rewritten(survey):
            if not insist:
                raise Stopped("rewritten", f"{self._state.branch} was at {self._state.tip}, and is at {survey.tip}.")
            await self._note(tip=None)

    def _was_rewritten(self, survey: Survey) -> bool:
        return not survey.has(survey.tip, survey.twins.of(self._state.tip)) and not self._was_merged(survey)

    def _was_merged(self, survey: Survey) -> bool:
        state = self._state
        if not (state.place.folder and state.first):
            return False
        return state.branch == self._to.merged_branch or survey.has(survey.base, state.first)

    async def _leave_merged_branch(self, survey: Survey) -> Survey:
        state = self._state
        if not self._was_merged(survey):
            return survey
        # What reached the branch after the merge has to be proposed again.
        head = survey.twins.of(survey.base) if survey.has(survey.base, state.first) else state.head
        merged = [*state.merged_branches, state.branch]
        await self._note(branch="", merged_branches=merged, first=None, tip=None, head=head, proposed=None)
        return replace(survey, tip=None)

    def _is_behind(self, survey: Survey, carrier: Carrier) -> bool:
        """A branch that a person deleted comes back only with new work."""
        state, work = self._state, survey.work
        if HEADS + state.branch in survey.refs:
            return bool(carrier.pending)
        is_new = carrier.head != state.head or work.shipped_tag not in (None, *state.tags, *state.untagged)
        return carrier.head is not None and is_new and bool(carrier.pending or survey.tip)

    async def _move_branch(self, survey: Survey, carrier: Carrier, tip: str) -> dict[str, str]:
        state = self._state
        branch = state.branch or next_branch(state.place.name, survey.refs, state.merged_branches)
        await self._note(branch=branch, first=state.first or carrier.pending[0])
        return {HEADS + branch: tip}

    async def _push(self, moves: dict[str, str], tags: Tags) -> None:
        try:
            if moves or tags.refs:
                await self._to.remote.push(self._git, moves | tags.refs)
        except Stopped as stop:
            if stop.cause == "checked_out" and moves and tags.refs:
                await self._push({}, tags)
            raise
        await self._note(tags=self._state.tags | tags.commits, untagged=[*self._state.untagged, *tags.untagged])

    async def _note_arrival(self, survey: Survey, head: str | None, tip: str | None, *, is_there: bool) -> None:
        state, shipped = self._state, survey.work.shipped_tag
        local = survey.twins.of(state.tags.get(shipped or ""))
        is_open = state.place.folder and is_there and not survey.has(survey.base, local)
        await self._note(
            head=head or state.head, tip=tip if state.branch else None, proposed=shipped if is_open else None
        )

    async def _note(self, **changes: Any) -> None:
        if (state := self._state.but(**changes)) != self._state:
            await finish_in_thread(state.save, self._root)
            self._state = state


async def _shipped_head(survey: Survey) -> str | None:
    """Give the local commit that a default branch may move to, which has exactly the files that last shipped."""
    work, local = survey.work, survey.twins.local
    if work.shipped_tag is None:
        return None
    shipped = await survey.commit_of(work.shipped_tag)
    head = work.head if local[work.head].tree == local[shipped].tree else shipped
    # People's commits that came after it are left on top, until a version that has them ships.
    return head if local.contains(head, survey.twins.of(survey.tip)) else None
