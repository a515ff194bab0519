"""Carries a project's commits and tags to its repository, and records what has arrived."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from devloop.engine.engine import Engine
from devloop.github.client import Client
from devloop.github.errors import Refused, Unavailable
from devloop.github.git_push import PushDenied, PushRejected, push
from devloop.github.issue_api import IssueApi
from devloop.github.link import Link
from devloop.github.payloads import Repo
from devloop.github.settings import Pace
from devloop.github.state import Pushed, Refusal
from devloop.store.git import Repository

_MAIN = "refs/heads/main"


class Publisher:
    def __init__(self, engine: Engine, client: Client, pace: Pace, on_change: Callable[[str], None]) -> None:
        self._engine = engine
        self._client = client
        self._pace = pace
        self._on_change = on_change
        self._refused: set[str] = set()  # in memory, so a restart tries each once more
        self._asked: set[str] = set()

    def try_again(self, project_id: str) -> None:
        self._asked.add(project_id)

    async def publish(self, project_id: str) -> None:
        snapshot = self._engine.snapshot(project_id)
        link, root = Link.of(snapshot.project), self._engine.data.folder(project_id).root
        if link is None or snapshot.project.mode != "linked-new":
            return
        before = await asyncio.to_thread(Pushed.load, root)
        tags = [tag for tag in snapshot.progress.tags if tag not in before.tags]
        asked = project_id in self._asked
        if not asked and project_id in self._refused and before.refusal and before.refusal.tags == tags:
            return
        self._asked.discard(project_id)
        try:
            after = await self._outcome(link, root, before, tags)
        except Unavailable as error:
            if asked:
                self._asked.add(project_id)
            await self._record(project_id, root, before, before.but(delay=str(error)))
            raise
        if after.refusal:
            self._refused.add(project_id)
            after = after.but(refusals=before.refusals + (asked or _is_news(after.refusal, before.refusal)))
        await self._record(project_id, root, before, after)

    async def _outcome(self, link: Link, root: Path, pushed: Pushed, tags: list[str]) -> Pushed:
        local = await _local_refs(root)
        if _MAIN not in local or (local[_MAIN] == pushed.head and not tags):
            return pushed
        try:
            repo = await IssueApi(self._client, link).repo()  # its address and default branch may have changed
            if repo.id != link.repo_id:
                return pushed.but(delay=None, refusal=Refusal(cause="moved", detail="", tags=tags))
            refs = {f"refs/tags/{tag}": local[f"refs/tags/{tag}"] for tag in tags}
            await self._push(link, root, repo, {f"refs/heads/{repo.default_branch}": local[_MAIN], **refs})
        except (PushRejected, Refused) as error:
            return pushed.but(delay=None, refusal=_refusal(error, tags))
        return Pushed(
            head=local[_MAIN],
            tags=pushed.tags + tags,
            top_files=(await Repository(root).run("ls-tree", "--name-only", local[_MAIN])).decode().splitlines(),
            branch=repo.default_branch,
            page_url=repo.html_url,
            clone_url=repo.clone_url,
            refusals=pushed.refusals,
        )

    async def _push(self, link: Link, root: Path, repo: Repo, refs: dict[str, str]) -> None:
        async def attempt() -> None:
            token = await self._client.token(link.installation_id)
            try:
                await push(root, repo.clone_url, refs, token, self._pace.timeout_s)
            except PushRejected:
                self._client.forget_token(link.installation_id)  # a new one has the permissions granted since
                raise

        with suppress(PushDenied):
            return await attempt()
        return await attempt()

    async def _record(self, project_id: str, root: Path, before: Pushed, after: Pushed) -> None:
        if after != before:
            await asyncio.to_thread(after.save, root)
            self._on_change(project_id)


async def _local_refs(root: Path) -> dict[str, str]:
    if not (root / ".git" / "HEAD").exists():
        return {}
    listing = await Repository(root).run("for-each-ref", "--format=%(refname) %(objectname)", _MAIN, "refs/tags")
    return dict(line.split() for line in listing.decode().splitlines())


def _refusal(error: PushRejected | Refused, tags: list[str]) -> Refusal:
    detail = str(error)
    if isinstance(error, PushDenied | Refused):
        return Refusal(cause="access", detail=detail, tags=tags)
    return Refusal(cause="rule" if "[remote rejected]" in detail else "unrelated", detail=detail, tags=tags)


def _is_news(refusal: Refusal, last: Refusal | None) -> bool:
    return last is None or (refusal.cause, refusal.tags) != (last.cause, last.tags)
