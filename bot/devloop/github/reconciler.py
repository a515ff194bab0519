"""Brings what GitHub shows of a project up to date."""

import asyncio
from collections import defaultdict
from dataclasses import replace

from devloop.engine.engine import Engine
from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.issue_api import IssueApi
from devloop.github.link import Link
from devloop.github.mirror_round import Patience, ProgressSlots, Round
from devloop.github.plan import STAGES, status_key
from devloop.github.posted import Logbook
from devloop.github.settings import Pace
from devloop.github.situation import Situation
from devloop.github.thread import find_comment
from devloop.records.snapshot import Snapshot


class Reconciler:
    def __init__(self, engine: Engine, client: Client, pace: Pace) -> None:
        self._engine = engine
        self._client = client
        self._pace = pace
        self._slots = ProgressSlots(pace.progress_gap_s)
        self._patience: dict[str, Patience] = defaultdict(Patience)

    def look_again(self, project_id: str) -> None:
        """At the next look, check that the status comment is still there, and try again what was refused."""
        patience = self._patience[project_id]
        patience.doubts += 1
        patience.held_until.clear()

    async def reconcile(self, project_id: str) -> float | None:
        """Gives the seconds after which there is more to do. A look that finds nothing to do makes no call."""
        if not (situation := await asyncio.to_thread(self._read, self._engine.snapshot(project_id))):
            return None
        patience, book = (
            self._patience[project_id],
            Logbook(self._engine.data.folder(project_id).root, situation.posted),
        )
        patience.notice(situation)
        await _follow_transfer(situation.link, book)
        if doubts := patience.doubts:
            await self._check_status(situation, book)
            patience.doubts -= doubts
        this_round = Round(self._client, self._engine.data, self._pace, book, patience, self._slots)
        for stage in STAGES:
            situation = replace(situation, posted=book.posted)
            for write in await asyncio.to_thread(stage, situation):
                if not await this_round.attempt(write, situation):
                    break
        return this_round.outcome()

    def _read(self, snapshot: Snapshot) -> Situation | None:
        link = Link.current(snapshot.project)
        return Situation.read(snapshot, link, self._engine.data.folder(snapshot.project.id)) if link else None

    async def _check_status(self, situation: Situation, book: Logbook) -> None:
        key = status_key(situation)
        if situation.link.issue_gone or key not in book.posted.comments:
            return
        try:
            found = await find_comment(IssueApi(self._client, situation.link), key)
        except Refused:
            return  # it could not be put back either
        if not found:
            await book.note(status="", comments={k: v for k, v in book.posted.comments.items() if k != key})


async def _follow_transfer(link: Link, book: Logbook) -> None:
    """Comments move with an issue, but a label only if the new repository has one of that name."""
    if book.posted.issue_id != link.issue_id:
        await book.note(issue_id=link.issue_id, label="", status="")
