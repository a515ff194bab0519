"""Brings what GitHub shows of a project up to date, in rounds of writes, and decides what follows a failure."""

import asyncio
import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import structlog

from devloop.github.api.client import Client
from devloop.github.api.endpoints import IssueApi, repo_path
from devloop.github.api.errors import LockedOut, Refused, Unavailable
from devloop.github.api.link import Link
from devloop.github.api.pacer import Postponed
from devloop.github.api.retry_loop import RetryLater
from devloop.github.mirror.bug_issues import BugIssues
from devloop.github.mirror.plan import STAGES, status_key
from devloop.github.mirror.releases import Releases
from devloop.github.mirror.thread import Thread, find_comment
from devloop.github.settings import Pace
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.posted import PostedLog
from devloop.github.state.writes import (
    AddCheck,
    AddRelease,
    AddScreenshots,
    SetLabel,
    ShowBug,
    Urgency,
    Write,
    urgency,
)
from devloop.projects import Projects
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import one_line

log = structlog.get_logger()

_MISSING = {
    AddRelease: "GitHub refused a release ({}). The App needs write access to Contents.",
    AddScreenshots: "GitHub refused a release's screenshots ({}).",
    AddCheck: "GitHub refused a check run ({}). The App needs write access to Checks.",
    ShowBug: "GitHub refused a bug's issue ({}). The App needs write access to Issues.",
    SetLabel: "GitHub refused the label ({}).",
}


class Reconciler:
    def __init__(self, projects: Projects, client: Client, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._slots = ProgressSlots(pace.progress_gap_s)
        self._retries: dict[str, RetryState] = defaultdict(RetryState)

    def look_again(self, project_id: str) -> None:
        """Have the next look check that the status comment is still there, and try again what was refused."""
        retries = self._retries[project_id]
        retries.doubts += 1
        retries.held_until.clear()

    async def reconcile(self, project_id: str) -> float | None:
        """Make the writes that are due, and give the seconds until more are. With none due, it makes no call."""
        if not (mirror := await asyncio.to_thread(self._read, self._projects.snapshot(project_id))):
            return None
        retries = self._retries[project_id]
        posted_log = PostedLog(self._projects.folder(project_id).root, mirror.posted)
        retries.notice(mirror)
        await _follow_transfer(mirror.link, posted_log)
        if doubts := retries.doubts:
            await self._check_status(mirror, posted_log)
            retries.doubts -= doubts
        this_round = Round(self._client, self._projects, self._pace, posted_log, retries, self._slots)
        for stage in STAGES:
            mirror = replace(mirror, posted=posted_log.posted)
            for write in await asyncio.to_thread(stage, mirror):
                if not await this_round.attempt(write, mirror):
                    break
        return this_round.outcome()

    def _read(self, snapshot: Snapshot) -> MirrorState | None:
        link = Link.current(snapshot.project)
        return MirrorState.read(snapshot, link, self._projects.folder(snapshot.project.id)) if link else None

    async def _check_status(self, mirror: MirrorState, posted_log: PostedLog) -> None:
        key = status_key(mirror)
        if mirror.link.issue_gone or key not in posted_log.posted.comments:
            return
        try:
            found = await find_comment(IssueApi(self._client, mirror.link), key)
        except Refused:
            return  # it could not be put back either
        if not found:
            await posted_log.note(status="", comments={k: v for k, v in posted_log.posted.comments.items() if k != key})


@dataclass
class RetryState:
    """Holds what one round tells the next. It is not stored, so a restart tries everything once more."""

    held_until: dict[str, float] = field(default_factory=dict)  # refused writes, by key
    outage: bool = False
    doubts: int = 0  # that the status comment is still there
    _seen: tuple[Link, int] | None = None

    def notice(self, mirror: MirrorState) -> None:
        """Release refused writes after a new address or a comment, since either may mean that the cause is cured."""
        if (seen := (mirror.link, len(mirror.messages))) != self._seen:
            self._seen = seen
            self.held_until.clear()


class ProgressSlots:
    """Spaces out the edits that only show progress, so that their share of the hour lasts the hour."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._last = -math.inf
        self._booked: dict[str, float] = {}

    def book(self, key: str, now: float) -> float:
        """Reserve an edit's turn, and give the seconds until then."""
        if key not in self._booked:
            self._booked[key] = self._last = max(now, self._last + self._gap_s)
        return self._booked[key] - now

    def release(self, key: str) -> None:
        self._booked.pop(key, None)


class Round:
    def __init__(
        self,
        client: Client,
        projects: Projects,
        pace: Pace,
        posted_log: PostedLog,
        retries: RetryState,
        slots: ProgressSlots,
    ) -> None:
        self._client = client
        self._projects = projects
        self._pace = pace
        self._posted_log = posted_log
        self._retries = retries
        self._slots = slots
        self._wrote = False
        self._waits: list[float] = []
        self._holds: list[float] = []
        self._errors: list[Exception] = []

    async def attempt(self, write: Write, mirror: MirrorState) -> bool:
        """Try a write, and say whether to go on with its stage. One that is refused holds up no other."""
        if not self._is_due(write):
            return True
        try:
            await self._perform(write, mirror)
        except Postponed as postponed:
            self._waits.append(postponed.seconds)
        except Refused as refusal:
            await self._hold(write, refusal)
        except Exception as error:  # noqa: BLE001 - `outcome` raises it, once the other stages have had their turn
            self._retries.outage |= isinstance(error, Unavailable)
            self._errors.append(error)
            return False
        else:
            await self._done(write)
        return True

    def outcome(self) -> float | None:
        """Tell the RetryLoop when to look again. After a write it does so at once, since one thing links to another."""
        if self._wrote:
            return self._pace.first_retry_s if self._errors else 0
        passing = [e for e in self._errors if isinstance(e, Unavailable) and not isinstance(e, LockedOut)]
        if passing or (self._errors and not self._waits):
            raise (passing or self._errors)[0]
        if self._holds and not self._waits:
            raise RetryLater(min(self._holds))
        return min(self._waits, default=None)

    def _is_due(self, write: Write) -> bool:
        now = self._client.clock()
        if (held := self._retries.held_until.get(write.key, 0) - now) > 0:
            self._holds.append(held)
            return False
        if urgency(write) is Urgency.PROGRESS and (wait := self._slots.book(write.key, now)) > 0:
            self._waits.append(wait)
            return False
        return True

    async def _perform(self, write: Write, mirror: MirrorState) -> None:
        root = self._projects.folder(mirror.snapshot.project.id).root
        match write:
            case AddRelease():
                await Releases(self._client, mirror, root, self._posted_log).release(write)
            case AddScreenshots():
                await Releases(self._client, mirror, root, self._posted_log).screenshots(write)
            case AddCheck():
                await Releases(self._client, mirror, root, self._posted_log).check(write)
            case ShowBug():
                await self._probe(mirror.link)
                await BugIssues(self._client, mirror, self._projects, self._posted_log).show(write)
            case _:
                await self._probe(mirror.link)
                await Thread(self._client, mirror.link, self._posted_log).perform(write)

    async def _probe(self, link: Link) -> None:
        """Find out by a read whether an outage is over, because a failed write counts against the hour's 500."""
        if self._retries.outage:
            await self._client.get(link.installation_id, repo_path(link))
            self._retries.outage = False

    async def _hold(self, write: Write, refusal: Refused) -> None:
        log.warning("github.refused", write=write.key, cause=str(refusal), again_in_s=self._pace.refused_s)
        self._retries.held_until[write.key] = self._client.clock() + self._pace.refused_s
        self._holds.append(self._pace.refused_s)
        missing = _MISSING.get(type(write), "").format(one_line(str(refusal), 200))
        self._wrote |= write.key not in self._posted_log.posted.refused  # the status comment has to tell
        await self._posted_log.note(refused={**self._posted_log.posted.refused, write.key: missing})

    async def _done(self, write: Write) -> None:
        self._wrote = True
        self._slots.release(write.key)
        await self._posted_log.note(
            refused={key: why for key, why in self._posted_log.posted.refused.items() if key != write.key}
        )


async def _follow_transfer(link: Link, posted_log: PostedLog) -> None:
    """Forget the label and status after a transfer. Comments move with an issue, but a label may not."""
    if posted_log.posted.issue_id != link.issue_id:
        await posted_log.note(issue_id=link.issue_id, label="", status="")
