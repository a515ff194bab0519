"""Holds the steps of pushing and proposing a project that are the same for a change and for new software."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import Repo
from devloop.github.push.pull_requests import Proposal, PullRequests
from devloop.github.settings import Pace
from devloop.github.state import thread_index
from devloop.github.state.pushed import Pushed, Refusal
from devloop.projects import Projects
from devloop.publish.errors import Stopped
from devloop.records.project import Project

T = TypeVar("T")


class Attempt(ABC):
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
        target = self._link.target
        try:
            repo = await current_repo(self._client, target)
            with suppress(Refused):  # git shows most merges too
                pull = await self._pulls.refreshed(self.pushed.pull_request, is_red=self._is_red)
                self.pushed = self.pushed.but(pull_request=pull)
            try:
                await with_new_token(self._client, target, partial(self._push, repo, resumed, looked))
            finally:
                proposed = await self._note_arrivals(repo)
                self.pushed = self.pushed.but(page_url=repo.html_url, clone_url=repo.clone_url)
            if proposed and self._projects.project(self._project.id).status != "abandoned":
                await self._propose(await self._proposal(proposed), repo)
            self.pushed = self.pushed.but(refusal=None)
        except Stopped as stop:
            # A new token has the permissions that were granted since.
            self._client.forget_token(target.installation_id)
            held = [
                tag for tag in self._projects.snapshot(self._project.id).progress.tags if tag not in self.pushed.tags
            ]
            self.pushed = self.pushed.but(refusal=Refusal(cause=stop.cause, detail=str(stop), tags=held))

    @property
    def _is_red(self) -> bool:
        return self._projects.snapshot(self._project.id).progress.pull.is_red

    @abstractmethod
    async def _push(self, repo: Repo, resumed: bool, looked: Callable[[], None]) -> None:
        """Takes in people's commits, and pushes the project's. Raises Delayed or Stopped."""

    @abstractmethod
    async def _note_arrivals(self, repo: Repo) -> str | None:
        """Brings `pushed` up to date, and returns the version that a pull request is due for, if any."""

    @abstractmethod
    async def _proposal(self, tag: str) -> Proposal:
        """Returns what the pull request for a version is to say."""

    async def _propose(self, proposal: Proposal, repo: Repo) -> None:
        try:
            pull = await self._pulls.propose(proposal, self.pushed, repo.default_branch)
        except Refused as refusal:
            raise Stopped("pull_request", str(refusal)) from None
        if pull != self.pushed.pull_request:
            owned = thread_index.Owned(project_id=self._project.id, kind="pull_request")
            await finish_in_thread(thread_index.remember, self._projects.data_path, repo.id, pull.number, owned)
            self.pushed = self.pushed.but(pull_request=pull)


async def current_repo(client: Client, target: Target) -> Repo:
    """Fetches the repository, whose address and default branch may have changed. Raises Stopped or Unavailable."""
    try:
        repo = Repo.model_validate(await client.get(target.installation_id, repo_path(target)))
    except Refused as refusal:
        raise Stopped("access", str(refusal)) from None
    if repo.id != target.repo_id:
        raise Stopped("moved", "")
    return repo


async def with_new_token(client: Client, target: Target, use_git: Callable[[], Awaitable[T]]) -> T:
    """Tries again if git is denied access, since the token may only have been revoked."""
    try:
        return await use_git()
    except Stopped as stop:
        if stop.cause != "access":
            raise
    client.forget_token(target.installation_id)
    return await use_git()
