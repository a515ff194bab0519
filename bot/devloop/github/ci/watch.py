"""Looks at the checks of a pull request's head when there is news, and for a bounded time while they run."""

import asyncio
import uuid
from contextlib import suppress
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import IssueApi
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link
from devloop.github.api.markdown import marked
from devloop.github.api.retry_loop import RetryLater
from devloop.github.ci.checks import Check, having, is_news, seconds_to_wait, undecided
from devloop.github.ci.reading import CiReader
from devloop.github.mirror.thread import comment_once
from devloop.github.settings import Pace
from devloop.github.state import message_ids
from devloop.github.state.pushed import Pushed
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.stored import Stored
from devloop.records.base import Maybe, digest
from devloop.records.change.pull import CiReport
from devloop.records.messages import Message
from devloop.records.state.snapshot import Snapshot
from devloop.store import files

_NEWS = "mirror/ci-news"
_DENIED = (
    "DevLoop can't read all of this repository's CI, so it may miss a failure or know too little to fix it. Grant the "
    "App **Actions: read** and **Commit statuses: read**, and accept that on its installation. All else works without."
)


class Watched(Stored):
    """Records the last look at a pull request's checks."""

    file = "ci.json"

    commit: str = ""
    since: float = 0  # when that commit was first looked at
    news: str = ""  # the last that was taken up
    next_look: Maybe[float] = None


class CiWatch:
    def __init__(self, projects: Projects, client: Client, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace

    async def note_news(self, project_id: str) -> None:
        """Has the next `look` ask GitHub, even after a restart."""
        await finish_in_thread(files.replace, self._projects.folder(project_id).root / _NEWS, uuid.uuid4().hex.encode())

    async def look(self, project_id: str) -> None:
        """Tells the project how its CI ended, if it has. With no news and no wait over, it makes no call."""
        state, root = self._projects.snapshot(project_id), self._projects.folder(project_id).root
        if not (commit := state.change.shipped) or state.project.ended:
            return
        link, pushed, branch, watched, news = await asyncio.to_thread(_read, state, root)
        pull, now = pushed.pull_request, self._client.clock()
        if not (link and pull and branch.arrived == commit) or pull.closed:
            return
        if watched.commit != commit:
            watched = Watched(commit=commit, since=now, next_look=now)
        if watched.news != news or (watched.next_look or now + 1) <= now:
            thread = link.but(**dict(link.target), issue_number=pull.number)
            wait_s = await self._look(state, thread, watched)
            watched = watched.but(news=news, next_look=now + min(wait_s, self._pace.ci_poll_s) if wait_s else None)
            await finish_in_thread(watched.save, root)
        if watched.next_look:
            raise RetryLater(watched.next_look - now)

    async def _look(self, state: Snapshot, pull: Link, watched: Watched) -> float:
        """Returns how much longer the checks are waited for."""
        reader, folder = CiReader(self._client, pull.home), self._projects.folder(state.project.id)
        checks, inbox = await reader.checks(watched.commit), await asyncio.to_thread(folder.messages)
        last = next((each.ci for each in reversed(inbox) if each.ci and not each.ci.unfinished), None)
        failed_before = [name for each in last.failed for name in (each.name, *each.siblings)] if last else []
        wait_s = seconds_to_wait(checks, failed_before, watched.since, self._client.clock(), self._pace)
        message_id = _message_id(watched.commit, checks, last, pull)
        if not wait_s and is_news(checks, last) and all(each.id != message_id for each in inbox):
            report = CiReport(commit=watched.commit, unfinished=failed_before)  # if no check has appeared
            report = await _report(reader, state, watched.commit, checks, last) if checks else report
            text = f"CI has {'failed' if report.failed else 'not finished' if report.unfinished else 'passed'}."
            message = Message(id=message_id, kind="ci", author="GitHub", text=text, at=self._projects.now(), ci=report)
            await self._projects.send(state.project.id, message)
        if reader.was_denied:
            await self._tell_of_denial(pull)
        awaited = having("running", undecided(checks, last))
        return wait_s or (
            seconds_to_wait(awaited, [], watched.since, self._client.clock(), self._pace) if awaited else 0
        )

    async def _tell_of_denial(self, pull: Link) -> None:
        told = self._projects.data_path / "github" / "told" / f"ci-{pull.installation_id}"
        if not told.exists():
            with suppress(Refused):
                await comment_once(IssueApi(self._client, pull), "ci-denied", marked("ci-denied", _DENIED))
            await finish_in_thread(files.replace, told, b"")


def _read(state: Snapshot, root: Path) -> tuple[Link | None, Pushed, Branch, Watched, str]:
    news = (root / _NEWS).read_text() if (root / _NEWS).exists() else ""
    return Link.current(state.project), Pushed.load(root), Branch.load(root), Watched.load(root), news


def _message_id(commit: str, checks: list[Check], last: CiReport | None, pull: Link) -> str:
    """Makes an id that changes when a failure is added, run again or cured, and not when others end meanwhile."""
    is_unfinished = not checks or any(check.state != "passed" for check in checks)
    ids = sorted(str(check.id) for check in having("failed", checks) or ([] if is_unfinished else checks))
    red = [each.ids for each in last.own_failures] if last else []
    outcome = digest(commit, repr((is_unfinished, red, bool(undecided(checks, last)))), *ids).removeprefix("sha256:")
    return message_ids.of("ci", outcome, (pull.repo_id, pull.issue_number))


async def _report(
    reader: CiReader, state: Snapshot, commit: str, checks: list[Check], last: CiReport | None
) -> CiReport:
    assert state.change.base
    if failed := having("failed", checks):
        base = state.change.base
        report = CiReport(commit=commit, failed=await reader.failures(failed, base.branch, base.commit))
        return report if report.own_failures else report.but(unfinished=[each.name for each in undecided(checks, last)])
    return CiReport(commit=commit, unfinished=[check.name for check in checks if check.state != "passed"])
