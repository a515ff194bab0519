"""Decides whether an issue that asks for a project gets one, with which settings, and in which repository."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link, Target, repository_key
from devloop.github.api.payloads import IssueEvent, Repo
from devloop.github.inbound import comments, replies, repo_config
from devloop.github.inbound.issue_text import NamedRepo, directives, requirement
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.inbound.references import ReferenceReader
from devloop.github.inbound.replies import reply
from devloop.github.inbound.repo_config import RepoConfig
from devloop.github.inbound.steer import Forwarder
from devloop.github.inbound.triggers import has_label, settings_file
from devloop.github.settings import Limits
from devloop.github.state import message_ids, thread_index
from devloop.github.state.thread_index import Owned
from devloop.projects import Projects
from devloop.publish.host import has_code
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.state.project import NewProject


class ProjectStarter:
    def __init__(
        self, projects: Projects, client: Client, link_keeper: LinkKeeper, forwarder: Forwarder, limits: Limits
    ) -> None:
        self._projects = projects
        self._client = client
        self._link_keeper = link_keeper
        self._forwarder = forwarder
        self._limits = limits

    async def start(self, event: IssueEvent) -> Owned | None:
        try:
            if await self._is_vouched_for(event):
                with _needing_contents():
                    return await self._start(event)
            if event.comment is None:
                await reply(self._client, event, replies.awaiting_start())
        except UsageError as error:
            await reply(self._client, event, replies.not_started(str(error)))
        return None

    async def _writes(self, event: IssueEvent) -> bool:
        return await self._api(event).may_write(event.sender.login)

    async def _is_vouched_for(self, event: IssueEvent) -> bool:
        """Say whether a writer stands behind the issue's text. A label is not enough: labels are put on unread."""
        if not await self._writes(event):
            return False
        if await self._forwarder.author_writes(event):
            return True
        if comments.changed_after_start(event):
            raise UsageError("The issue changed just after your /start. Read it again.")
        return event.comment is not None

    async def _start(self, event: IssueEvent) -> Owned | None:
        asked = await asyncio.to_thread(directives, event.issue.body)
        if asked.projects:
            number = asked.project(event.repository) if event.comment or event.action == "opened" else None
            return None if number is None else await self._pass_on(event, number)
        content, path = await settings_file(self._api(event))
        config = await asyncio.to_thread(repo_config.read_config, content, self._limits, path)
        if config.label and not has_label(event.issue, config.label):
            raise UsageError(f'In this repository DevLoop builds only issues with the label "{config.label}". Add it.')
        link, private = await self._link(event, asked.repo(event.repository))
        project_id = await self._create(
            event, link.but(bug_issues=config.bug_issues, closings_known=True), config, private
        )
        return Owned(project_id=project_id, kind="project")

    async def _pass_on(self, event: IssueEvent, number: int) -> Owned:
        owned = await asyncio.to_thread(thread_index.look_up, self._projects.data_path, event.repository.id, number)
        if owned is None:
            raise UsageError(f'Issue {number} has no DevLoop project. Correct the line "project: #{number}".')
        text = await asyncio.to_thread(comments.feedback_text, event)
        message_id = message_ids.of("issue", event.issue.id, event.place)
        message = Message(
            id=message_id, kind="comment", author=event.sender.login, text=text, at=event.issue.updated_at
        )
        await self._forwarder.check_target(event, owned.project_id)
        await self._projects.send(owned.project_id, await self._forwarder.with_references(event, message))
        await reply(self._client, event, replies.passed_on(number))
        return Owned(project_id=owned.project_id, kind="feedback")

    async def _link(self, event: IssueEvent, named: NamedRepo | None) -> tuple[Link, bool]:
        """Make the link, and say whether all its repositories are private, as the private notes of roles require."""
        link, home = Link.begun_by(event), event.repository
        if named is None:
            return link, home.private
        target, repo = await self._target(event, named)
        if repo.id == home.id:
            return link, home.private
        if repo.private != home.private and not named.public:
            raise UsageError(replies.partly_public(home, repo))
        slug = f"{home.owner.login}-{home.name}-{link.slug}".lower().replace(".", "_")  # git refuses some dots
        return link.but(named_target=target, slug=slug, partly_public=named.public), home.private and repo.private

    async def _target(self, event: IssueEvent, named: NamedRepo) -> tuple[Target, Repo]:
        found, login = await self._link_keeper.locate(named.owner, named.name), event.sender.login
        # One answer for all three, so that nobody learns from it which private repositories exist.
        if found is None or not await RepoApi(self._client, found[0]).may_write(login):
            raise UsageError(
                f"DevLoop can't build in {named}. Check the name, that the App is installed on that repository, "
                f"and that {login} has write access to it."
            )
        if not await self._link_keeper.serves(owner := found[1].owner.login):
            raise UsageError(f"This DevLoop doesn't serve {owner}. Its operator can add it to DEVLOOP_GITHUB_ACCOUNTS.")
        return found

    async def _create(self, event: IssueEvent, link: Link, config: RepoConfig, private: bool) -> str:
        text = await asyncio.to_thread(requirement, event.issue.title, event.issue.body)
        reader = ReferenceReader(self._client, event)
        await reader.read(text)
        earlier = await reader.earlier_comments(self._projects, link)
        request = NewProject(
            text=text,
            comments=earlier,
            references=reader.found,
            owner=event.sender.login,
            company_id=str(event.repository.owner.id),
            origin=link.origin(private=private),
        )
        request = await in_repository(self._client, link.target, request, config, self._limits)
        return (await self._projects.create(request)).id

    def _api(self, event: IssueEvent) -> RepoApi:
        return RepoApi(self._client, Target.of(event))


async def in_repository(
    client: Client, target: Target, request: NewProject, config: RepoConfig, limits: Limits
) -> NewProject:
    """Completes a request by what its repository holds, and by that repository's settings."""
    api = RepoApi(client, target)
    is_change = has_code(await api.top_names())
    empty = not is_change and await api.is_empty()
    return request.but(
        mode="linked-new" if empty else "linked-existing",
        repository=repository_key(client.api.base_url, target.repo_id),
        is_new=not is_change,
        budgets=config.budgets,
        require_approval=request.require_approval or config.require_approval or limits.require_approval or None,
        models=config.models,
    )


@contextmanager
def _needing_contents() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.gone:  # the App can't see the repository for now, so the delivery waits
            raise
        fix = "Grant it write access to Contents."
        raise UsageError(f"GitHub won't let the App read the repository ({refusal}). {fix}") from None
