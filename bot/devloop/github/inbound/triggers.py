"""Decides whether a delivery on an issue with no project is meant for DevLoop. If not, nothing is written to GitHub."""

import asyncio
from pathlib import Path

from devloop.comments.parser import ParsedComment, parse_comment
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.errors import Refused
from devloop.github.api.link import Target
from devloop.github.api.payloads import Issue, IssueEvent
from devloop.github.inbound import comments, replies
from devloop.github.inbound.issue_text import directives, requirement
from devloop.github.inbound.link_keeper import linked_projects
from devloop.github.inbound.mentions import is_only_a_call, mentions
from devloop.github.inbound.replies import reply
from devloop.github.inbound.repo_config import RepoConfig, read_triggers
from devloop.github.settings import Limits
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.host import has_code
from devloop.records.errors import UsageError
from devloop.records.proof.recipe import CONFIG_PATHS
from devloop.records.state.project import Project

_LABEL = "devloop"


class Triggers:
    def __init__(self, projects: Projects, client: Client, limits: Limits) -> None:
        self._projects = projects
        self._client = client
        self._limits = limits

    async def may_ask(self, event: IssueEvent) -> bool:
        """Say whether it is of a kind that starts a project. Any other has to wait for one."""
        if event.comment:
            return await self._comment_asks(event, event.comment.body)
        if event.issue.state != "open":
            return False
        if event.action == "edited":
            now, before = (event.issue.title, event.issue.body), event.changes.earlier(event.issue)
            return await self._issue_mentions(*now) and not await self._issue_mentions(*before)
        return event.action in ("opened", "labeled")

    async def asks(self, event: IssueEvent) -> bool:
        """Say whether it asks for a project, given that it may."""
        if event.action not in ("opened", "labeled"):
            return True
        triggers = await self._start_settings(event)
        label = triggers.label or _LABEL
        if event.action == "labeled":
            return event.label is not None and event.label.name.lower() == label.lower()
        return (
            has_label(event.issue, label)
            or await self._issue_mentions(event.issue.title, event.issue.body)
            or await self._has_a_writers_directive(event)
            or await self._needs_no_asking(event, triggers)
        )

    async def says_no_more(self, event: IssueEvent) -> bool:
        """Say whether the comment that asked has nothing in it for the PM."""
        return event.comment is not None and is_only_a_call(event.comment.body, (await self._client.app()).slug)

    async def _comment_asks(self, event: IssueEvent, text: str) -> bool:
        parsed = await asyncio.to_thread(parse_comment, text, self._projects.commands)
        if comments.says_start(parsed):
            return True
        if comments.misspells_start(parsed):
            if await self._writes(event) and await self._hint_is_welcome(event, parsed):
                await reply(self._client, event, replies.start_misspelt())
            return False
        # "@devloop /help" asks for something, but not for a build.
        return event.issue.state == "open" and not parsed.calls and await self._mentions(parsed.feedback)

    async def _hint_is_welcome(self, event: IssueEvent, parsed: ParsedComment) -> bool:
        """Say whether to suggest `/start`. Among other people's work, `/restart` is likely another bot's command."""
        if any(sorted(typed.lower().split()[0]) == sorted("/start") for typed, _ in parsed.near_misses):
            return True
        return await self._needs_no_asking(event, await self._start_settings(event))

    async def _issue_mentions(self, title: str, body: str | None) -> bool:
        return await self._mentions(await asyncio.to_thread(requirement, title, body))

    async def _mentions(self, text: str) -> bool:
        return "@" in text and await asyncio.to_thread(mentions, text, (await self._client.app()).slug)

    async def _has_a_writers_directive(self, event: IssueEvent) -> bool:
        """Say whether a writer named a repository or project. Another's `repo:` line likely shows their bug."""
        named = await asyncio.to_thread(directives, event.issue.body)
        return bool(named.repos or named.projects) and await self._writes(event)

    async def _needs_no_asking(self, event: IssueEvent, triggers: RepoConfig) -> bool:
        if triggers.label:
            return False
        if start := triggers.start or self._limits.start:
            return start == "always"
        try:
            if not has_code(await self._api(event).top_names()):
                return True
        except Refused as refusal:
            if refusal.gone:  # the App can't see the repository for now, so the delivery waits
                raise
            return event.repository.size == 0  # then the person is told which permission is missing
        here = [project for project, _ in await linked_projects(self._projects, event.repository.id) if project.is_new]
        return await asyncio.to_thread(any, map(self._has_the_root, here))

    def _has_the_root(self, software: Project) -> bool:
        branch = Branch.load(Path(software.root_path))
        return branch.owns_base or bool(branch.merged and self._projects.snapshot(software.id).change.root == ".")

    async def _start_settings(self, event: IssueEvent) -> RepoConfig:
        """Read what starts a project here. What is wrong with the file is told only to someone who asks for one."""
        try:
            content, _ = await settings_file(self._api(event))
        except (UsageError, Refused):
            return RepoConfig()
        return await asyncio.to_thread(read_triggers, content, self._limits)

    async def _writes(self, event: IssueEvent) -> bool:
        return await self._api(event).may_write(event.sender.login)

    def _api(self, event: IssueEvent) -> RepoApi:
        return RepoApi(self._client, Target.of(event))


async def settings_file(api: RepoApi) -> tuple[bytes, str]:
    """Fetch the repository's settings, with their path. A missing file counts as an empty one."""
    for path in CONFIG_PATHS:
        if (content := await api.file(path)) is not None:
            return content, path
    return b"", CONFIG_PATHS[0]


def has_label(issue: Issue, label: str) -> bool:
    return label.lower() in {each.name.lower() for each in issue.labels}
