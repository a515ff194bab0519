"""One round of a project's writes: which are tried now, and what follows when one fails."""

import math
from dataclasses import dataclass, field

import structlog

from devloop.github.bug_tracker import BugTracker
from devloop.github.client import Client
from devloop.github.errors import LockedOut, Refused, Unavailable
from devloop.github.issue_api import repo_path
from devloop.github.link import Link
from devloop.github.pacer import Postponed
from devloop.github.posted import Logbook
from devloop.github.settings import Pace
from devloop.github.shipper import Shipper
from devloop.github.situation import Situation
from devloop.github.thread import Thread
from devloop.github.workers import Parked
from devloop.github.writes import (
    AddCheck,
    AddRelease,
    SetLabel,
    ShowBug,
    Urgency,
    Write,
    urgency,
)
from devloop.records.text import one_line
from devloop.store.data_dir import DataDir

_MISSING = {
    AddRelease: "GitHub refused a release ({}). The App needs write access to Contents.",
    AddCheck: "GitHub refused a check run ({}). The App needs write access to Checks.",
    ShowBug: "GitHub refused a bug's issue ({}). The App needs write access to Issues.",
    SetLabel: "GitHub refused the label ({}).",
}

log = structlog.get_logger()


class ProgressSlots:
    """Edits that only show progress take turns, so that their share of the hour lasts the hour."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._last = -math.inf
        self._booked: dict[str, float] = {}

    def book(self, key: str, now: float) -> float:
        """Gives the seconds until its turn."""
        if key not in self._booked:
            self._booked[key] = self._last = max(now, self._last + self._gap_s)
        return self._booked[key] - now

    def release(self, key: str) -> None:
        self._booked.pop(key, None)


@dataclass
class Patience:
    """What one round tells the next. It is not stored, so a restart tries everything once more."""

    held_until: dict[str, float] = field(default_factory=dict)  # refused writes, by key
    outage: bool = False
    doubts: int = 0  # that the status comment is still there
    _seen: tuple[Link, int] | None = None

    def notice(self, situation: Situation) -> None:
        """A new address may cure a refusal, and whoever comments may have done so."""
        if (seen := (situation.link, len(situation.messages))) != self._seen:
            self._seen = seen
            self.held_until.clear()


class Round:
    def __init__(
        self, client: Client, data: DataDir, pace: Pace, book: Logbook, patience: Patience, slots: ProgressSlots
    ) -> None:
        self._client = client
        self._data = data
        self._pace = pace
        self._book = book
        self._patience = patience
        self._slots = slots
        self._wrote = False
        self._waits: list[float] = []
        self._holds: list[float] = []
        self._errors: list[Exception] = []

    async def attempt(self, write: Write, situation: Situation) -> bool:
        """Whether to go on with its stage, whose writes keep their order. One that is refused holds up no other."""
        if not self._is_due(write):
            return True
        try:
            await self._perform(write, situation)
        except Postponed as postponed:
            self._waits.append(postponed.seconds)
        except Refused as refusal:
            await self._hold(write, refusal)
        except Exception as error:  # noqa: BLE001 - `outcome` raises it, once the other stages have had their turn
            self._patience.outage |= isinstance(error, Unavailable)
            self._errors.append(error)
            return False
        else:
            await self._done(write)
        return True

    def outcome(self) -> float | None:
        """As Workers take it. After a write there is another look, since one thing links to another."""
        if self._wrote:
            return self._pace.first_retry_s if self._errors else 0
        passing = [e for e in self._errors if isinstance(e, Unavailable) and not isinstance(e, LockedOut)]
        if passing or (self._errors and not self._waits):
            raise (passing or self._errors)[0]
        if self._holds and not self._waits:
            raise Parked(min(self._holds))
        return min(self._waits, default=None)

    def _is_due(self, write: Write) -> bool:
        now = self._client.clock()
        if (held := self._patience.held_until.get(write.key, 0) - now) > 0:
            self._holds.append(held)
            return False
        if urgency(write) is Urgency.PROGRESS and (wait := self._slots.book(write.key, now)) > 0:
            self._waits.append(wait)
            return False
        return True

    async def _perform(self, write: Write, situation: Situation) -> None:
        root = self._data.folder(situation.snapshot.project.id).root
        match write:
            case AddRelease():
                await Shipper(self._client, situation, root, self._book).release(write)
            case AddCheck():
                await Shipper(self._client, situation, root, self._book).check(write)
            case ShowBug():
                await self._probe(situation.link)
                await BugTracker(self._client, situation, self._data, self._book).show(write)
            case _:
                await self._probe(situation.link)
                await Thread(self._client, situation.link, self._book).perform(write)

    async def _probe(self, link: Link) -> None:
        """A failed write counts against the hour's 500, so it takes a read to find out that an outage is over."""
        if self._patience.outage:
            await self._client.get(link.installation_id, repo_path(link))
            self._patience.outage = False

    async def _hold(self, write: Write, refusal: Refused) -> None:
        log.warning("github.refused", write=write.key, cause=str(refusal), again_in_s=self._pace.refused_s)
        self._patience.held_until[write.key] = self._client.clock() + self._pace.refused_s
        self._holds.append(self._pace.refused_s)
        missing = _MISSING.get(type(write), "").format(one_line(str(refusal), 200))
        self._wrote |= write.key not in self._book.posted.refused  # the status comment has to tell
        await self._book.note(refused={**self._book.posted.refused, write.key: missing})

    async def _done(self, write: Write) -> None:
        self._wrote = True
        self._slots.release(write.key)
        await self._book.note(refused={key: why for key, why in self._book.posted.refused.items() if key != write.key})
