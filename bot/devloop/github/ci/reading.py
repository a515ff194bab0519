"""Reads a commit's checks from GitHub, and what the failed ones have to say."""

import asyncio
import re
from collections.abc import Awaitable, Sequence
from typing import TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel

from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import Target
from devloop.github.ci import logs
from devloop.github.ci.checks import MOST_READ, Check, State, groups, having
from devloop.records.change.pull import FailedCheck

T = TypeVar("T")

_STATES: dict[str | None, State] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "failed"),
    **dict.fromkeys((None, "pending", "waiting"), "running"),
}
_MOST_ANNOTATIONS = 10
_LOG_PATIENCE_S = 120
_WORDS_CHARACTERS = 1500
_NAME_CHARACTERS = 120


class _App(BaseModel):
    slug: str = ""


class _Output(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class _CheckRun(BaseModel):
    id: int
    name: str
    conclusion: str | None = None
    completed_at: AwareDatetime | None = None
    details_url: str | None = None
    app: _App | None = None
    output: _Output

    def as_check(self) -> Check:
        job = re.search(r"/job/(\d+)", self.details_url or "")
        return Check(
            self.id,
            logs.short(self.name, _NAME_CHARACTERS),
            _STATES.get(self.conclusion, "stalled"),
            ended_at=self.completed_at.timestamp() if self.completed_at else 0,
            summary="\n".join(filter(None, [self.output.title, self.output.summary, self.output.text])),
            annotations=self.output.annotations_count,
            job_id=(int(job[1]) if job else self.id) if self.app and self.app.slug == "github-actions" else None,
        )


class _Status(BaseModel):
    id: int
    context: str
    state: str
    description: str | None = None
    updated_at: AwareDatetime

    def as_check(self) -> Check:
        name, state = logs.short(self.context, _NAME_CHARACTERS), _STATES.get(self.state, "stalled")
        return Check(self.id, name, state, self.updated_at.timestamp(), self.description or "")


class _Annotation(BaseModel):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class CiReader:
    """Reads what it may. `was_denied` says afterwards whether a permission was missing."""

    def __init__(self, client: Client, target: Target) -> None:
        self._client = client
        self._installation = target.installation_id
        self._repo = repo_path(target)
        self.was_denied = False

    async def checks(self, ref: str) -> list[Check]:
        """Lists the latest result of each check on a commit, other than DevLoop's own."""
        url, own = f"{self._repo}/commits/{quote(ref)}", (await self._client.app()).slug
        runs = await self._allowed(
            self._client.pages(self._installation, f"{url}/check-runs?per_page=100", "check_runs")
        )
        statuses = await self._allowed(self._client.pages(self._installation, f"{url}/status?per_page=100", "statuses"))
        others = [run for run in map(_CheckRun.model_validate, runs or []) if not (run.app and run.app.slug == own)]
        return [*(run.as_check() for run in others), *(_Status.model_validate(s).as_check() for s in statuses or [])]

    async def failures(self, failed: Sequence[Check], base_branch: str, base_commit: str) -> list[FailedCheck]:
        """Reads one job of each of the first few matrices, and the same job on the base if it fails there too."""
        on_base = await self._failed_on_base({check.name for check in failed}, base_branch, base_commit)
        found, matrices = [], groups(failed, on_base)
        for first, *siblings in matrices[:MOST_READ]:
            details = await self._details(first)
            theirs = await self._details(on_base[first.name]) if first.name in on_base else None
            is_inherited = theirs is not None and (logs.fails_alike(details, theirs) or not (details or theirs))
            failure = FailedCheck(name=first.name, siblings=[each.name for each in siblings], details=details)
            found.append(
                failure.but(
                    ids=[each.id for each in (first, *siblings)], base_details=theirs, is_inherited=is_inherited
                )
            )
        others = [check for matrix in matrices[MOST_READ:] for check in matrix]
        for is_inherited in (False, True):  # these go by their names alone
            if unread := [check for check in others if (check.name in on_base) == is_inherited]:
                (name, *names), ids = (check.name for check in unread), [check.id for check in unread]
                found.append(FailedCheck(name=name, siblings=names, ids=ids, is_inherited=is_inherited))
        return found

    async def _failed_on_base(self, names: set[str], branch: str, commit: str) -> dict[str, Check]:
        """Goes by the branch's tip, which CI merges with, or by the base commit where a check has not ended."""
        ended: dict[str, Check] = {}
        for ref in (f"heads/{branch}", commit):
            if not names.issubset(ended):
                ended = {
                    each.name: each for each in await self.checks(ref) if each.state in ("passed", "failed")
                } | ended
        return {check.name: check for check in having("failed", list(ended.values()))}

    async def _details(self, check: Check) -> str:
        words = [*await self._annotations(check), check.summary]
        told = await asyncio.to_thread(logs.telling_part, await self._log(check) if check.job_id else "")
        return "\n".join([logs.short("\n".join(words), _WORDS_CHARACTERS), told]).strip()

    async def _log(self, check: Check) -> str:
        """Does without a log that stays out of reach. One that has just ended may not be there yet."""
        url = f"{self._repo}/actions/jobs/{check.job_id}/logs"
        try:
            return await self._client.read(self._installation, lambda t: self._client.api.log(url, t, logs.ERROR))
        except (Refused, Unavailable) as error:
            if isinstance(error, Refused) and error.status == 403:
                self.was_denied = True
            elif self._client.clock() < check.ended_at + _LOG_PATIENCE_S:
                raise Unavailable(f"A job's log can't be read yet: {error}") from error
        return ""

    async def _annotations(self, check: Check) -> list[str]:
        if not check.annotations:
            return []
        url = f"{self._repo}/check-runs/{check.id}/annotations?per_page=100"
        found = map(_Annotation.model_validate, await self._allowed(self._client.get(self._installation, url)) or [])
        # Actions gives a step's exit code as an annotation of `.github`.
        failures = (each for each in found if each.annotation_level == "failure" and each.path != ".github")
        return [f"{each.path}:{each.start_line}: error: {each.message}" for each in failures][:_MOST_ANNOTATIONS]

    async def _allowed(self, call: Awaitable[T]) -> T | None:
        """Returns None for what is gone, or needs a permission that is missing."""
        try:
            return await call
        except Refused as refusal:
            self.was_denied |= refusal.status == 403
            return None
