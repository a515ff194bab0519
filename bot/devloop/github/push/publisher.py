"""Publishes projects to their repositories on GitHub, and records what has arrived."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.git import GitError
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import Link
from devloop.github.api.payloads import Repo
from devloop.github.push.pull_requests import PullRequests, description
from devloop.github.settings import Pace
from devloop.github.state import thread_index
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.pushed import Pushed, Refusal
from devloop.projects import Projects
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.lookout import Lookout
from devloop.publish.publication import publish
from devloop.publish.remote import Remote
from devloop.publish.state import Published
from devloop.publish.survey import Destination, Work
from devloop.records.project import Project
from devloop.store import files
from devloop.store.git import Repository

_LOOK_OWED = "mirror/look-owed"

Notify = Callable[[str], None]


class Publisher:
    """Pushes each project when it has news. `wake` must lead to a call of `publish`, one at a time for a project."""

    def __init__(self, projects: Projects, client: Client, pace: Pace, on_change: Notify, wake: Notify) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._on_change = on_change
        self._remote_checks = Lookout(wake, pace.look_s)
        self._tried: dict[str, Work] = {}  # in memory, so a restart tries once more what has not arrived
        self._resumed: set[str] = set()

    def close(self) -> None:
        self._remote_checks.close()

    def try_again(self, project_id: str) -> None:
        self._resumed.add(project_id)

    async def remote_changed(self, project_id: str) -> None:
        """Note that someone has pushed to the project's repository, or changed a pull request there."""
        root = self._projects.folder(project_id).root
        await finish_in_thread(files.replace, root / _LOOK_OWED, b"")
        self._remote_checks.ask(project_id)

    async def before_round(self, project_id: str) -> None:
        if _is_linked(self._projects.snapshot(project_id).project):
            await self._remote_checks.before_round(project_id)

    async def publish(self, project_id: str) -> None:
        """Bring a project and its repository level. With nothing to push and no reason to look, it makes no call."""
        snapshot = self._projects.snapshot(project_id)
        project, root = snapshot.project, Path(snapshot.project.root_path)
        if not _is_linked(project) or not (work := await Work.of(snapshot)):
            return
        before, resumed = await asyncio.to_thread(Pushed.load, root), project_id in self._resumed
        is_asked = resumed or self._remote_checks.is_asked(project_id) or (root / _LOOK_OWED).exists()
        if not is_asked and self._is_settled(project_id, work, before):
            return
        self._resumed.discard(project_id)
        try:
            await self._attempt(project, before, resumed)
        except Exception:
            self._resumed |= {project_id} if resumed else set()
            raise
        self._tried[project_id] = work
        if not self._remote_checks.is_asked(project_id):
            (root / _LOOK_OWED).unlink(missing_ok=True)

    def _is_settled(self, project_id: str, work: Work, pushed: Pushed) -> bool:
        tried = self._tried.get(project_id)
        if pushed.refusal:
            return tried is not None and tried.tags == work.tags
        has_arrived = list(work.tags) == pushed.tags and (work.ended or work.head == pushed.head)
        return not pushed.delay and (work == tried or has_arrived)

    async def _attempt(self, project: Project, before: Pushed, resumed: bool) -> None:
        link = await asyncio.to_thread(Link.current, project)
        assert link
        attempt = _Attempt(self._projects, self._client, self._pace, project, link, before)
        try:
            with self._remote_checks.attempt(project.id) as looked:
                await attempt.run(resumed, looked)
        except (Delayed, Unavailable, GitError) as error:
            await self._record(project, before, attempt.pushed.but(delay=str(error)))
            if isinstance(error, Delayed):
                raise Unavailable(str(error)) from None
            raise
        after = attempt.pushed
        is_news = after.refusal is not None and (resumed or _differs(after.refusal, before.refusal))
        await self._record(project, before, after.but(delay=None, refusals=before.refusals + is_news))

    async def _record(self, project: Project, before: Pushed, after: Pushed) -> None:
        if after != before:
            await finish_in_thread(after.save, Path(project.root_path))
            self._on_change(project.id)


class _Attempt:
    """Tries once to push a project and propose it. `pushed` says what has arrived, however `run` ends."""

    def __init__(
        self, projects: Projects, client: Client, pace: Pace, project: Project, link: Link, pushed: Pushed
    ) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._project = project
        self._link = link
        self._pulls = PullRequests(client, link)
        self.pushed = pushed

    async def run(self, resumed: bool, looked: Callable[[], None]) -> None:
        try:
            repo = await self._repo()
            with suppress(Refused):  # git shows most merges too
                self.pushed = self.pushed.but(pull_request=await self._pulls.refreshed(self.pushed.pull_request))
            await self._propose(await self._push(repo, resumed, looked), repo)
            self.pushed = self.pushed.but(refusal=None)
        except Stopped as stop:
            # A new token has the permissions that were granted since.
            self._client.forget_token(self._link.target.installation_id)
            held = [
                tag for tag in self._projects.snapshot(self._project.id).progress.tags if tag not in self.pushed.tags
            ]
            self.pushed = self.pushed.but(refusal=Refusal(cause=stop.cause, detail=str(stop), tags=held))

    async def _repo(self) -> Repo:
        """Fetch the repository, whose address and default branch may have changed."""
        target = self._link.target
        try:
            repo = Repo.model_validate(await self._client.get(target.installation_id, repo_path(target)))
        except Refused as refusal:
            raise Stopped("access", str(refusal)) from None
        if repo.id != target.repo_id:
            raise Stopped("moved", "")
        return repo

    async def _push(self, repo: Repo, resumed: bool, looked: Callable[[], None]) -> Published:
        try:
            await self._publish(repo, resumed, looked)
        except Stopped as stop:
            if stop.cause != "access":
                raise
            self._client.forget_token(self._link.target.installation_id)  # it may only have been revoked
            await self._publish(repo, resumed, looked)
        finally:
            published = await self._note_arrivals(repo)
        return published

    async def _publish(self, repo: Repo, resumed: bool, looked: Callable[[], None]) -> None:
        token, pull = await self._client.token(self._link.target.installation_id), self.pushed.pull_request
        remote = Remote.over_http(repo.clone_url, token, self._pace.timeout_s)
        to = Destination(remote, repo.default_branch, self._link.slug, pull.branch if pull and pull.merged else "")
        await publish(self._projects, self._project.id, to, insist=resumed, looked=looked)

    async def _note_arrivals(self, repo: Repo) -> Published:
        root = Path(self._project.root_path)
        published = await asyncio.to_thread(Published.load, root)
        if published.head and published.head != self.pushed.head:
            names = await Repository(root).run("ls-tree", "--name-only", published.head)
            self.pushed = self.pushed.but(head=published.head, top_files=names.decode().splitlines())
        self.pushed = self.pushed.but(
            tags=list(filter(published.is_done_with, self._projects.snapshot(self._project.id).progress.tags)),
            untagged=published.untagged,
            commits=published.tags,
            branch=published.branch or repo.default_branch,
            folder=published.place.folder,
            tag_prefix=published.place.tag_prefix,
            page_url=repo.html_url,
            clone_url=repo.clone_url,
        )
        return published

    async def _propose(self, published: Published, repo: Repo) -> None:
        snapshot = self._projects.snapshot(self._project.id)
        project, folder = snapshot.project, self._projects.folder(self._project.id)
        if (tag := published.proposed) is None or project.status == "abandoned":
            return
        mirror = replace(await asyncio.to_thread(MirrorState.read, snapshot, self._link, folder), pushed=self.pushed)
        body = description(await Evidence.read(folder.root, mirror.shipments[tag]), mirror)
        try:
            pull = await self._pulls.propose(project, self.pushed, tag, repo.default_branch, body)
        except Refused as refusal:
            raise Stopped("pull_request", str(refusal)) from None
        if pull != self.pushed.pull_request:
            owned = thread_index.Owned(project_id=project.id, kind="pull_request")
            await finish_in_thread(thread_index.remember, self._projects.data_path, repo.id, pull.number, owned)
            self.pushed = self.pushed.but(pull_request=pull)


def _is_linked(project: Project) -> bool:
    return project.mode != "sandbox" and Link.of(project) is not None


def _differs(refusal: Refusal, last: Refusal | None) -> bool:
    return last is None or (refusal.cause, refusal.tags) != (last.cause, last.tags)
