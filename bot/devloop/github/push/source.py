"""Fetches a project's repository from GitHub."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import Repo
from devloop.github.settings import Pace
from devloop.github.state.pushed import PullRequest, Pushed
from devloop.product.objects import ObjectStore
from devloop.product.origins import SourceDown, Tips
from devloop.projects import Projects
from devloop.publish.change.branch import Branch
from devloop.publish.change.look import Merge, Upstream, fetch_tips
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.records.project import Project

T = TypeVar("T")

_CANNOT_READ = "Check that the App is installed there with access to Contents, and that the repository has its name."


class GitHubSource:
    def __init__(self, projects: Projects, client: Client, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        root, snapshot = Path(project.root_path), self._projects.snapshot(project.id)
        link, branch, pushed = await asyncio.to_thread(
            lambda: (Link.current(project), Branch.load(root), Pushed.load(root))
        )
        assert link

        async def fetch_once() -> Tips:
            repo = await current_repo(self._client, link.target)
            upstream = await upstream_of(self._client, self._pace, link, repo, pushed.pull_request)
            tips = await fetch_tips(store, upstream, branch, snapshot)
            return replace(tips, takes_workflows=await self._client.may_write(link.target.installation_id, "workflows"))

        try:
            return await with_new_token(self._client, link.target, fetch_once)
        except (Delayed, Unavailable) as error:
            raise SourceDown(str(error)) from None
        except Stopped as stop:
            name = f"{link.target.repo_owner}/{link.target.repo_name}"
            raise UsageError(f"DevLoop can't read {name}. {_CANNOT_READ} {stop}".strip()) from None


async def upstream_of(client: Client, pace: Pace, link: Link, repo: Repo, pull: PullRequest | None) -> Upstream:
    """Describes the repository for a fetch.

    A public one gets a token for itself alone, so that no submodule brings private code into the open.
    """
    installation = link.target.installation_id
    token = await (client.token(installation) if repo.private else client.token_for(installation, repo.id))
    merge = Merge(pull.branch, pull.commit) if pull and pull.merged else None
    return Upstream(Remote.over_http(repo.clone_url, token, pace.timeout_s), repo.default_branch, link.slug, merge)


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
