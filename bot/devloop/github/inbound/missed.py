"""Fetches the deliveries that never arrived, because GitHub doesn't send them again.

GitHub's note of how each went is not trusted: a relay answers 200 while DevLoop is down.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog
from pydantic import AwareDatetime, BaseModel

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.webhook import BadDelivery, is_wanted
from devloop.records.base import Record
from devloop.store import files

log = structlog.get_logger()

_OVERLAP = timedelta(minutes=10)  # an attempt may be listed later than ones that followed it


class _Attempt(BaseModel):
    id: int
    guid: str
    delivered_at: AwareDatetime
    event: str
    action: str | None = None


class _Checked(Record):
    first_run: AwareDatetime  # what came before was for another data folder
    until: AwareDatetime

    @property
    def look_back_to(self) -> datetime:
        return max(self.first_run, self.until - _OVERLAP)


class Missed:
    def __init__(
        self, client: Client, spool: Spool, file: Path, take: Callable[[str, str, bytes], Awaitable[None]]
    ) -> None:
        self._client = client
        self._spool = spool
        self._file = file
        self._take = take
        self._seen: dict[str, float] = {}  # most are echoes of DevLoop's own writes, which are not stored

    def begin(self) -> bool:
        """Note the first run, and say whether this data folder has run before. It blocks."""
        if self._file.exists():
            return True
        now = datetime.fromtimestamp(int(self._client.clock()), UTC)
        files.replace(self._file, _Checked(first_run=now, until=now).to_file())
        return False

    def saw(self, delivery_id: str) -> None:
        self._seen[delivery_id] = self._client.clock()

    async def fetch(self) -> None:
        checked = _Checked.model_validate_json(await asyncio.to_thread(self._file.read_bytes))
        attempts = await self._attempts_since(checked.look_back_to)
        for attempt in reversed(attempts):
            is_news = is_wanted(attempt.event, attempt.action) and attempt.guid not in self._seen
            if is_news and not await asyncio.to_thread(self._spool.has, attempt.guid):
                await self._fetch_one(attempt)
        checked = checked.but(until=max([checked.until, *(attempt.delivered_at for attempt in attempts)]))
        await finish_in_thread(files.replace, self._file, checked.to_file())
        needed_from = (checked.look_back_to - _OVERLAP).timestamp()
        self._seen = {guid: at for guid, at in self._seen.items() if at >= needed_from}

    async def _attempts_since(self, oldest: datetime) -> list[_Attempt]:
        """List GitHub's attempts to deliver, newest first."""

        async def read(signed: str) -> list[_Attempt]:
            attempts = []
            async for item in self._client.api.getiter("/app/hook/deliveries?per_page=100", jwt=signed):
                if (attempt := _Attempt.model_validate(item)).delivered_at < oldest:
                    break
                attempts.append(attempt)
            return attempts

        return await self._client.as_app(read)

    async def _fetch_one(self, attempt: _Attempt) -> None:
        url = f"/app/hook/deliveries/{attempt.id}"
        reply = await self._client.as_app(lambda signed: self._client.api.getitem(url, jwt=signed))
        log.info("github.delivery_fetched", delivery=attempt.guid, of=attempt.event)
        try:
            await self._take(attempt.guid, attempt.event, json.dumps(reply["request"]["payload"]).encode())
        except BadDelivery as error:
            log.warning("github.delivery_unreadable", delivery=attempt.guid, cause=str(error))
