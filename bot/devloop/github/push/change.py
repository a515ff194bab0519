"""Fetches a change's repository from GitHub, and pushes and proposes the change."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from devloop.github.api.client import Client
from devloop.github.api.errors import Unavailable
from devloop.github.api.link import Link
from devloop.github.api.payloads import Repo
from devloop.github.push.attempt import Attempt, current_repo, with_new_token
from devloop.github.push.pull_requests import Proposal
from devloop.github.settings import Pace
from devloop.github.state import message_ids
from devloop.github.state.pushed import PullRequest, Pushed
from devloop.github.text.change import description, draft_warning, title
from devloop.product.objects import ObjectStore
from devloop.product.origins import SourceDown, Tips
from devloop.projects import Projects
from devloop.publish.change.branch import Branch
from devloop.publish.change.history import relation
from devloop.publish.change.look import Merge, Upstream, fetch_tips
from devloop.publish.change.pushing import publish_change
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.remote import Remote
from devloop.records.base import digest
from devloop.records.change.model import ChangeBase
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.project import Project
from devloop.records.shipment import Shipment
from devloop.store import layout

_FOOTER = "To have something changed, comment or review here, or push to this branch. This text is then rewritten."
_CANNOT_READ = "Check that the App is installed there with access to Contents, and that the repository has its name."


class GitHubSource:
    def __init__(self, projects: Projects, client: Client, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        root, change = Path(project.root_path), self._projects.snapshot(project.id).change
        link, branch, pushed = await asyncio.to_thread(
            lambda: (Link.current(project), Branch.load(root), Pushed.load(root))
        )
        assert link
        assert change

        async def fetch_once() -> Tips:
            repo = await current_repo(self._client, link.target)
            upstream = await _upstream(self._client, self._pace, link, repo, pushed.pull_request)
            return await fetch_tips(store, upstream, branch, change)

        try:
            return await with_new_token(self._client, link.target, fetch_once)
        except (Delayed, Unavailable) as error:
            raise SourceDown(str(error)) from None
        except Stopped as stop:
            name = f"{link.target.repo_owner}/{link.target.repo_name}"
            raise UsageError(f"DevLoop can't read {name}. {_CANNOT_READ} {stop}".strip()) from None


class ChangeAttempt(Attempt):
    _base_tip: str | None = None  # as this attempt saw it

    async def run(self, resumed: bool, looked: Callable[[], None]) -> None:
        await super().run(resumed, looked)
        if message := await self._news_of_base():
            await self._projects.send(self._project.id, message)

    async def _news_of_base(self) -> Message | None:
        """Asks git how the base's tip bears on the open pull request, since GitHub's `mergeable` comes late."""
        change, pull, tip = self._projects.snapshot(self._project.id).change, self.pushed.pull_request, self._base_tip
        if not (change and change.base and change.shipped and pull and tip and self._project.repository):
            return None
        if pull.closed or tip == change.base.commit or not self.pushed.head == change.shipped == change.head:
            return None
        store = self._projects.object_store(self._project.repository)
        if not (what := await _what_concerns(store, change.base, change.shipped, tip)):
            return None
        message_id = message_ids.of("base", f"{change.shipped}-{what}", (self._link.target.repo_id, pull.number))
        text = "The base has changed files that the pull request changes."
        return Message(id=message_id, kind="base", author="GitHub", text=text, at=self._projects.now(), commit=tip)

    async def _push(self, repo: Repo, resumed: bool, looked: Callable[[], None]) -> None:
        pull = self.pushed.pull_request
        if pull and pull.merged and (message := self.pushed.news_of_merge(pull.number, self._projects.now())):
            await self._projects.send(self._project.id, message)
        upstream = await _upstream(self._client, self._pace, self._link, repo, self.pushed.pull_request)
        self._base_tip = await publish_change(self._projects, self._project.id, upstream, insist=resumed, looked=looked)

    async def _note_arrivals(self, repo: Repo) -> str | None:
        branch = await asyncio.to_thread(Branch.load, Path(self._project.root_path))
        self.pushed = self.pushed.but(
            head=branch.arrived,
            tags=branch.versions,
            untagged=[tag for tag in branch.versions if tag not in branch.tagged],
            commits=branch.commits,
            branch=branch.name or repo.default_branch,
            tag_prefix=f"{self._link.slug}/",
        )
        return branch.proposed

    async def _proposal(self, tag: str) -> Proposal:
        folder, link = self._projects.folder(self._project.id), self._link
        shipped = (await asyncio.to_thread(folder.read, layout.shipment(tag), Shipment)).change
        assert shipped
        usage = self._projects.project(self._project.id).total_usage
        home = "" if link.target.repo_id == link.repo_id else f"{link.repo_owner}/{link.repo_name}"
        fixes = "" if link.issue_gone else f"{home}#{link.issue_number}"

        def text(is_draft: bool) -> str:
            warning = draft_warning(shipped, is_draft=is_draft)
            return description(shipped, usage, fixes=fixes, warning=warning, footer=_FOOTER)

        return Proposal(tag, title(shipped), text, unproven=not shipped.is_proven, red=self._is_red)


async def _what_concerns(store: ObjectStore, base: ChangeBase, commit: str, tip: str) -> str | None:
    """Returns the tip if it conflicts, or else a digest of its edits to the same code, which may be the same fix."""
    if (found := await relation(store, tip, commit)) != "lacks":
        return tip if found == "differs" else None
    ours, theirs = await store.diff(base.commit, commit), await store.diff(base.commit, tip)
    code = (path for path in ours.paths if not (base.recipe.is_test(path) or path.endswith((".md", ".rst", ".txt"))))
    blobs = [theirs.written[path].blob for path in code if path in theirs.written]
    return digest(*blobs).removeprefix("sha256:") if blobs else None


async def _upstream(client: Client, pace: Pace, link: Link, repo: Repo, pull: PullRequest | None) -> Upstream:
    """Describes the repository for a fetch.

    A public one gets a token for itself alone, so that no submodule brings private code into the open.
    """
    installation = link.target.installation_id
    token = await (client.token(installation) if repo.private else client.token_for(installation, repo.id))
    merge = Merge(pull.branch, pull.commit) if pull and pull.merged else None
    return Upstream(Remote.over_http(repo.clone_url, token, pace.timeout_s), repo.default_branch, link.slug, merge)
