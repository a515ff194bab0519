"""Brings a project's issue up to date."""

import asyncio
import math
import time

from devloop.engine.engine import Engine
from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.issue_api import IssueApi
from devloop.github.link import Link
from devloop.github.plan import ShowStatus, Write, plan
from devloop.github.posted import Posted
from devloop.github.settings import Pace
from devloop.github.standing import Situation
from devloop.github.state import Pushed
from devloop.github.thread import Thread
from devloop.records.snapshot import Snapshot
from devloop.store.folder import ProjectFolder


class Reconciler:
    def __init__(self, engine: Engine, client: Client, pace: Pace) -> None:
        self._engine = engine
        self._client = client
        self._pace = pace
        self._next_progress_edit: dict[str, float] = {}

    async def reconcile(self, project_id: str) -> float | None:
        """Gives the seconds until an edit that was put off is due."""
        snapshot = self._engine.snapshot(project_id)
        if (link := Link.of(snapshot.project)) is None:
            return None
        folder = self._engine.data.folder(project_id)
        posted, writes = await asyncio.to_thread(_compare, snapshot, link, folder)
        wait = self._next_progress_edit.get(project_id, -math.inf) - time.monotonic()
        due = [write for write in writes if not (wait > 0 and isinstance(write, ShowStatus) and write.only_progress)]
        await _perform(Thread(IssueApi(self._client, link), folder.root, posted), due)
        if any(isinstance(write, ShowStatus) for write in due):
            self._next_progress_edit[project_id] = time.monotonic() + self._pace.progress_gap_s
        return wait if due != writes else None


def _compare(snapshot: Snapshot, link: Link, folder: ProjectFolder) -> tuple[Posted, list[Write]]:
    posted, situation = Posted.load(folder.root), Situation(snapshot, Pushed.load(folder.root))
    # A notice newer than the snapshot waits for the next look, so that it never disagrees with the status.
    notices = [notice for notice in folder.notices() if notice.id <= snapshot.progress.last_notice_id]
    return posted, plan(situation, link, notices, folder.messages(), posted)


async def _perform(thread: Thread, writes: list[Write]) -> None:
    """A write that GitHub refuses holds up no other."""
    refusals = []
    for write in writes:
        try:
            await thread.perform(write)
        except Refused as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
