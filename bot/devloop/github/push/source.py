"""Fetches a project's repository from GitHub, and has its commits signed there."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from yarl import URL

from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import Repo
from devloop.github.push import signing
from devloop.github.settings import Pace
from devloop.github.state.pushed import PullRequest, Pushed
from devloop.product.objects import ObjectStore
from devloop.product.origins import SourceDown, Tips
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.host import setting
from devloop.publish.look import Merge, Upstream, fetch_tips, look_at
from devloop.publish.names import next_branch
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.records.state.project import Project

T = TypeVar("T")

_CANNOT_READ = "Check that the App is installed there with access to Contents, and that the repository has its name."


class GitHubSource:
    def __init__(self, projects: Projects, client: Client, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        async def fetch(link: Link, repo: Repo, upstream: Upstream, branch: Branch) -> Tips:
            installation = link.target.installation_id
            tips = await fetch_tips(store, upstream, branch, self._projects.snapshot(project.id))
            with suppress(Refused):  # then the commits go by DevLoop's own name
                tips = replace(tips, author=await self._client.author(installation, URL(repo.html_url).host or ""))
            base = tips.base.commit if tips.base else None
            return replace(
                tips,
                takes_workflows=await self._client.may_write(installation, "workflows"),
                wants_signatures=await self._wants_signatures(link, store, upstream, branch, base),
            )

        return await self._with_repository(project, "read", fetch)

    async def sign(self, project: Project, store: ObjectStore, head: str) -> dict[str, str]:
        async def sign(link: Link, _: Repo, upstream: Upstream, branch: Branch) -> dict[str, str]:
            look = await look_at(store, upstream, branch, project)
            if not await self._wants_signatures(link, store, upstream, branch, look.base):
                return {}
            if look.base is None:
                raise UsageError("GitHub signs nothing in an empty repository. Commit a README first.")
            authors = [self._projects.snapshot(project.id).change.author.partition(" <")[0], Tips.author]
            published = filter(None, [look.base, look.tip, look.last_merged])
            commits = await signing.unsigned(store, head, published, authors)
            return await signing.sign(self._client, link.target, upstream.remote, store, commits) if commits else {}

        return await self._with_repository(project, "write to", sign)

    async def _wants_signatures(
        self, link: Link, store: ObjectStore, upstream: Upstream, branch: Branch, base: str | None
    ) -> bool:
        """Goes by the base branch's rules too, since they would refuse the merge."""
        if base and await setting(store.git, base, "signed_commits") == "always":
            return True
        own = branch.name or next_branch(branch.slug or link.slug, {}, branch.earlier)
        return await signing.has_rule(self._client, link.target, [upstream.base, own])

    async def _with_repository(
        self, project: Project, verb: str, use: Callable[[Link, Repo, Upstream, Branch], Awaitable[T]]
    ) -> T:
        """Raises SourceDown or UsageError, whichever way GitHub fails."""
        root = Path(project.root_path)
        link, branch, pushed = await asyncio.to_thread(
            lambda: (Link.current(project), Branch.load(root), Pushed.load(root))
        )
        assert link

        async def once() -> T:
            repo = await current_repo(self._client, link.target)
            return await use(
                link, repo, await upstream_of(self._client, self._pace, link, repo, pushed.pull_request), branch
            )

        try:
            return await with_new_token(self._client, link.target, once)
        except (Delayed, Unavailable) as error:
            raise SourceDown(str(error)) from None
        except (Stopped, Refused) as stop:
            name = f"{link.target.repo_owner}/{link.target.repo_name}"
            raise UsageError(f"DevLoop can't {verb} {name}. {_CANNOT_READ} {stop}".strip()) from None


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
