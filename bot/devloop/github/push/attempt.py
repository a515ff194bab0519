"""Tries once to push a project to GitHub, and to propose it there."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from devloop.concurrency import finish_in_thread
from devloop.github.api import markdown
from devloop.github.api.client import Client
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link
from devloop.github.api.payloads import Repo
from devloop.github.push.pull_requests import Proposal, PullRequests
from devloop.github.push.source import current_repo, upstream_of, with_new_token
from devloop.github.settings import Pace
from devloop.github.state import message_ids, thread_index
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.pushed import Pushed, Refusal
from devloop.github.text import change, release_notes
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.errors import Stopped
from devloop.publish.history import concern
from devloop.publish.pushing import publish_change
from devloop.records.messages import Message
from devloop.records.state.project import Project

_FOOTER = "To have something changed, comment or review here, or push to this branch. This text is then rewritten."


class Attempt:
    """Pushes and proposes a project. `pushed` says how that went, however `run` ends."""

    def __init__(
        self, projects: Projects, client: Client, pace: Pace, project: Project, link: Link, pushed: Pushed
    ) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._project = project
        self._folder = projects.folder(project.id)
        self._link = link
        self._pulls = PullRequests(client, link)
        self.pushed = pushed

    async def run(self, resumed: bool, looked: Callable[[], None]) -> None:
        target = self._link.target
        try:
            repo = await current_repo(self._client, target)
            await self._note_address(repo)
            with suppress(Refused):  # git shows most merges too
                pull = await self._pulls.refreshed(self.pushed.pull_request, is_red=self._is_red)
                self.pushed = self.pushed.but(pull_request=pull)
            await self._tell_of_merge()

            async def push() -> str | None:
                upstream = await upstream_of(self._client, self._pace, self._link, repo, self.pushed.pull_request)
                return await publish_change(self._projects, self._project.id, upstream, insist=resumed, looked=looked)

            base_tip = await with_new_token(self._client, target, push)
            branch = await asyncio.to_thread(Branch.load, self._folder.root)
            if branch.proposed and self._projects.project(self._project.id).status != "abandoned":
                await self._propose(await self._proposal(branch.proposed), branch.name, repo)
            if base_tip:
                await self._tell_of_base(branch, base_tip)
            self.pushed = self.pushed.but(refusal=None)
        except Stopped as stop:
            # A new token has the permissions that were granted since.
            self._client.forget_token(target.installation_id)
            arrived = (await asyncio.to_thread(Branch.load, self._folder.root)).versions
            held = [tag for tag in self._projects.snapshot(self._project.id).progress.tags if tag not in arrived]
            self.pushed = self.pushed.but(refusal=Refusal(cause=stop.cause, detail=str(stop), tags=held))

    @property
    def _is_red(self) -> bool:
        return self._projects.snapshot(self._project.id).progress.pull.is_red

    async def _note_address(self, repo: Repo) -> None:
        """Stores the address before the push, since the mirror links to a version as soon as it has arrived."""
        pushed = self.pushed.but(page_url=repo.html_url, clone_url=repo.clone_url, base=repo.default_branch)
        if pushed != self.pushed:
            await finish_in_thread(pushed.save, self._folder.root)
            self.pushed = pushed

    async def _tell_of_merge(self) -> None:
        if (pull := self.pushed.pull_request) and pull.merged:
            branch = await asyncio.to_thread(Branch.load, self._folder.root)
            await self._projects.send(self._project.id, pull.news_of_merge(branch, self._projects.now()))

    async def _tell_of_base(self, branch: Branch, tip: str) -> None:
        """Asks git how the base's tip bears on the open pull request, since GitHub's `mergeable` comes late."""
        change, pull = self._projects.snapshot(self._project.id).change, self.pushed.pull_request
        if not (change.base and change.shipped and pull) or pull.closed or tip == change.base.commit:
            return
        if not branch.arrived == change.shipped == change.head:
            return
        if what := await concern(self._projects.object_store(self._project), change.base, change.shipped, tip):
            message_id = message_ids.of("base", f"{change.shipped}-{what}", (self._link.target.repo_id, pull.number))
            text, now = "The base has changed files that the pull request changes.", self._projects.now()
            message = Message(id=message_id, kind="base", author="GitHub", text=text, at=now, commit=tip)
            await self._projects.send(self._project.id, message)

    async def _proposal(self, tag: str) -> Proposal:
        snapshot, link = self._projects.snapshot(self._project.id), self._link
        mirror = replace(await asyncio.to_thread(MirrorState.read, snapshot, link, self._folder), pushed=self.pushed)
        shipped = mirror.shipments[tag].change
        assert shipped
        home = "" if link.target.repo_id == link.repo_id else f"{link.repo_owner}/{link.repo_name}"
        issue = "" if link.issue_gone else f"{home}#{link.issue_number}"
        if snapshot.project.is_new:
            evidence = await Evidence.read(self._folder.root, mirror.shipments[tag])
            title, body = release_notes.title(evidence), release_notes.proposal(evidence, mirror, issue)
        else:
            title = change.title(shipped)
            body = change.description(shipped, snapshot.project.total_usage, fixes=issue, footer=_FOOTER)

        def text(is_draft: bool) -> str:
            return markdown.blocks(change.draft_warning(shipped, is_draft=is_draft), body)

        return Proposal(tag, title, text, unproven=not shipped.is_proven, red=self._is_red)

    async def _propose(self, proposal: Proposal, branch: str, repo: Repo) -> None:
        try:
            pull = await self._pulls.propose(proposal, branch, self.pushed)
        except Refused as refusal:
            raise Stopped("pull_request", str(refusal)) from None
        if pull != self.pushed.pull_request:
            owned = thread_index.Owned(project_id=self._project.id, kind="pull_request")
            await finish_in_thread(thread_index.remember, self._projects.data_path, repo.id, pull.number, owned)
            self.pushed = self.pushed.but(pull_request=pull)
