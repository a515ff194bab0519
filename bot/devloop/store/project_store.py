"""Holds a project's state in memory for its owner, and changes it one step at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

import structlog

from devloop.concurrency import uninterrupted
from devloop.git import GitError
from devloop.records.events import EventData, GitCommitted
from devloop.records.logs import Event
from devloop.records.state.progress import Commit
from devloop.records.state.snapshot import Snapshot
from devloop.store import journal
from devloop.store.folder import ProjectFolder
from devloop.store.git import Repository
from devloop.store.step import Step

log = structlog.get_logger()

Clock = Callable[[], datetime]


class ProjectStore:
    def __init__(self, folder: ProjectFolder, state: Snapshot, clock: Clock, publish: Callable[[Event], None]) -> None:
        self.folder = folder
        self.state = state
        self.git = Repository(folder.root)
        self.clock = clock
        self._publish = publish
        self._lock = asyncio.Lock()
        self._deferred: list[EventData] = []
        self._interrupted = journal.is_unfinished(folder.root)
        self._is_just_opened = True

    @asynccontextmanager
    async def step(self, *, first: bool = False) -> AsyncIterator[Step]:
        """Yields a step, of which all happens or, if the block raises, none. Events go out once it is on disk."""
        async with self._lock:
            await self._repair()
            step = Step(self.state, self.clock())
            for event in (deferred := list(self._deferred)):
                step.emit(event)
            yield step
            del self._deferred[: len(deferred)]
            queued = len(step.state.progress.commits) > len(self.state.progress.commits)
            await uninterrupted(self._apply(step, None if first else self.state, then_commit=queued))

    def emit_with_next_step(self, event: EventData) -> None:
        """Keeps an event that is not worth a write of its own. It goes ahead of the next step's events."""
        self._deferred.append(event)

    @asynccontextmanager
    async def between_steps(self) -> AsyncIterator[None]:
        """Holds off all steps, so that a log may be rewritten: a step's record holds offsets into it."""
        async with self._lock:
            await self._repair()
            yield

    async def catch_up_git(self) -> None:
        """Make the commits that failed earlier. Raises GitError if one still fails."""
        async with self._lock:
            await self._repair()
            await uninterrupted(self._make_commits())

    async def _apply(self, step: Step, before: Snapshot | None, *, then_commit: bool = False) -> None:
        self._interrupted = True
        if await asyncio.to_thread(self._write, step, before):
            self._adopt(step.state, step.events)
        else:
            log.warning("a secret was kept out of the project's files", project=self.state.project.id)
            await self._finish_step()  # which reads back what was stored
        if then_commit:
            await self._try_commits()

    def _write(self, step: Step, before: Snapshot | None) -> bool:
        changes = step.changes(before)
        return changes.is_empty or journal.apply(self.folder.root, changes)

    async def _repair(self) -> None:
        if self._interrupted:
            await uninterrupted(self._finish_step())
        is_just_opened, self._is_just_opened = self._is_just_opened, False
        # A kill may have come between a step and its commit, which must not take in what the next step writes.
        if is_just_opened and self.state.progress.commits:
            await uninterrupted(self._try_commits(may_be_made=True))

    async def _finish_step(self) -> None:
        await asyncio.to_thread(journal.finish, self.folder.root)
        state = await asyncio.to_thread(self.folder.snapshot)
        self._adopt(state, await asyncio.to_thread(self.folder.events, self.state.progress.last_event_id))

    def _adopt(self, state: Snapshot, events: Sequence[Event]) -> None:
        self._interrupted = False
        self.state = state
        for event in events:
            self._publish(event)

    async def _try_commits(self, *, may_be_made: bool = False) -> None:
        try:
            await self._make_commits(may_be_made=may_be_made)
        except GitError as error:
            await self._warn(error)

    async def _make_commits(self, *, may_be_made: bool = False) -> None:
        while self.state.progress.commits:
            commit, *later = self.state.progress.commits
            sha = await self.git.commit(commit.paths, commit.subject, commit.author)
            if sha is None and may_be_made:
                sha = await self.git.head_if_called(commit.subject)
            step = Step(self.state, self.clock())
            step.set_progress(commits=later)
            if sha:
                _report(step, commit, sha)
            await self._apply(step, self.state)

    async def _warn(self, error: GitError) -> None:
        log.warning("commit failed", project=self.state.project.id, error=str(error))
        step = Step(self.state, self.clock())
        step.log("system", "git_commit_failed", str(error))
        await self._apply(step, self.state)


def _report(step: Step, commit: Commit, sha: str) -> None:
    step.log("system", "git_committed", commit.subject, sha[:7])
    step.emit(GitCommitted(sha=sha, kind=commit.kind, summary=commit.subject))
