"""Works through a queue's deliveries in order, and finds out whose business each one is."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.errors import LockedOut, Refused
from devloop.github.api.link import Link, Target, origin_key
from devloop.github.api.payloads import Installation, InstallationEvent, Issue, IssueEvent, Repo, RepoEvent, User
from devloop.github.inbound import comments, replies
from devloop.github.inbound.link_keeper import LinkKeeper, linked_projects
from devloop.github.inbound.replies import reply
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.start import ProjectStarter
from devloop.github.inbound.steer import Forwarder, is_start_comment
from devloop.github.inbound.triggers import Triggers
from devloop.github.inbound.webhook import Delivery, queue_of
from devloop.github.settings import Limits, Pace
from devloop.github.state import thread_index
from devloop.github.state.thread_index import Owned
from devloop.projects import Projects

log = structlog.get_logger()

_LOOKS_FOR_OWN_THREAD = 5


@dataclass(frozen=True)
class Callbacks:
    """Lets the dispatcher wake the rest of the bot."""

    changed: Callable[[str], None]  # a project
    disturbed: Callable[[str], None]  # a project, of which GitHub may no longer show what was put there
    pushed_to: Callable[[str], Awaitable[None]]  # a project, whose target someone else has changed
    released: Callable[[str], None]  # a queue
    checked: Callable[[str], Awaitable[None]]  # a project, on whose latest version a check has ended


class Dispatcher:
    def __init__(
        self,
        projects: Projects,
        client: Client,
        spool: Spool,
        link_keeper: LinkKeeper,
        limits: Limits,
        pace: Pace,
        callbacks: Callbacks,
    ) -> None:
        self._projects = projects
        self._client = client
        self._spool = spool
        self._link_keeper = link_keeper
        self._pace = pace
        self._callbacks = callbacks
        self._forwarder = Forwarder(projects, client, link_keeper, pace)
        self._triggers = Triggers(projects, client, limits)
        self._starter = ProjectStarter(projects, client, link_keeper, self._forwarder, limits)

    async def drain(self, queue: str) -> None:
        """Handle a queue's waiting deliveries. One that fails stays first in line."""
        while waiting := await asyncio.to_thread(self._spool.next, queue):
            path, delivery = waiting
            await finish_in_thread(self._spool.finish if await self._handle(delivery) else self._spool.hold, path)

    async def _handle(self, delivery: Delivery) -> bool:
        """Act on a delivery, or return False if it has to be held until its issue has a project."""
        event = delivery.event
        if isinstance(event, InstallationEvent):
            await self._installation_changed(event)
        elif not await self._link_keeper.serves(event.repository.owner.login):
            log.warning("github.account_not_served", account=event.repository.owner.login)
        elif isinstance(event, RepoEvent) and event.checked_commit:  # its sender is whoever pushed, even the App
            await self._commit_checked(event)
        elif isinstance(event, RepoEvent):
            await self._repository_changed(delivery.name, event)
        else:
            return await self._wherever_it_is_now(delivery.id, event)
        return True

    async def _installation_changed(self, event: InstallationEvent) -> None:
        self._client.forget_token(event.installation.id)
        if event.installation.account and (login := event.installation.account.get("login")):
            await self._link_keeper.refresh_account(str(login))
        for queue in await asyncio.to_thread(self._spool.queues_waiting):
            self._callbacks.released(queue)

    async def _commit_checked(self, event: RepoEvent) -> None:
        for project, _ in await linked_projects(self._projects, event.repository.id):
            if project.shipped_tag and not project.ended:
                change = (await asyncio.to_thread(self._projects.snapshot, project.id)).change
                if change.shipped == event.checked_commit:
                    await self._callbacks.checked(project.id)

    async def _repository_changed(self, name: str, event: RepoEvent) -> None:
        if await self._is_the_app(event.sender):
            return
        if name == "repository":
            await self._link_keeper.refresh(Target.of(event))
            for project, link in await linked_projects(self._projects):
                if link.repo_id == event.repository.id:
                    self._callbacks.disturbed(project.id)
        for project, _ in await linked_projects(self._projects, event.repository.id):
            await self._callbacks.pushed_to(project.id)

    async def _wherever_it_is_now(self, delivery_id: str, event: IssueEvent) -> bool:
        """Handle an issue's delivery, even if the App was installed anew, under another id, while it waited."""
        try:
            return await self._on_thread(delivery_id, event)
        except (LockedOut, Refused):
            found = await self._link_keeper.refresh(Target.of(event))
            if found is None or found[0] == Target.of(event):
                raise
        moved = {"installation": Installation(id=found[0].installation_id), "repository": found[1]}
        return await self._on_thread(delivery_id, event.model_copy(update=moved))

    async def _on_thread(self, delivery_id: str, event: IssueEvent) -> bool:
        if move := event.transfer:
            return await self._transfer(event, *move)
        owned = await self._owner(event.repository, event.issue)
        if event.action == "unlocked" or (event.comment and event.action == "deleted"):
            if owned:
                self._callbacks.disturbed(owned.project_id)
            return True
        if owned is None and await self._is_the_app(event.issue.user):
            owned = await self._await_record(event)
        elif owned is None and not event.is_pull_request:
            if not await self._triggers.may_ask(event):
                return False
            owned = await self._starter.start(event) if await self._triggers.asks(event) else None
        if owned:
            await self._steer(delivery_id, event, owned)
        return True

    async def _steer(self, delivery_id: str, event: IssueEvent, owned: Owned) -> None:
        link = await self._link_keeper.link(owned.project_id)
        await finish_in_thread(thread_index.remember, self._projects.data_path, *event.place, owned)
        if link.readdressed(Target.of(event)) != link:  # the news of a rename or an installation never came
            await self._link_keeper.refresh(Target.of(event))
        if not (is_start_comment(event, link, owned) and await self._triggers.says_no_more(event)):
            await self._forwarder.forward(delivery_id, event, owned)
        await self._release(event.place, link if owned.kind == "project" else Link.begun_by(event))
        self._callbacks.changed(owned.project_id)

    async def _release(self, place: tuple[int, int], start: Link) -> None:
        def follows(held: Delivery) -> bool:
            return isinstance(held.event, IssueEvent) and comments.follows(held.event, start)

        await finish_in_thread(self._spool.release, queue_of(*place), follows)
        self._callbacks.released(queue_of(*place))

    async def _owner(self, repo: Repo, issue: Issue) -> Owned | None:
        if owned := await asyncio.to_thread(thread_index.look_up, self._projects.data_path, repo.id, issue.number):
            return owned
        # A crash can come between creating a project and recording its thread.
        project_id = await asyncio.to_thread(self._projects.find, origin_key(issue.id))
        link = await self._link_keeper.link(project_id) if project_id else None
        is_its_issue = link and (link.repo_id, link.issue_number) == (repo.id, issue.number)
        return Owned(project_id=project_id, kind="project") if project_id and is_its_issue else None

    async def _is_the_app(self, user: User | None) -> bool:
        return user is not None and user.is_bot and user.login == (await self._client.app()).login

    async def _await_record(self, event: IssueEvent) -> Owned | None:
        """Wait for the record of a bug issue or a pull request, which is on GitHub a moment before it is recorded."""
        if not (event.comment or event.review):
            return None
        if not await RepoApi(self._client, Target.of(event)).may_write(event.sender.login):
            return None
        for look in range(_LOOKS_FOR_OWN_THREAD):
            await self._pace.sleep(self._pace.first_retry_s * 2**look)
            if owned := await self._owner(event.repository, event.issue):
                return owned
        await reply(self._client, event, replies.thread_unknown())
        return None

    async def _transfer(self, event: IssueEvent, old: tuple[Repo, Issue], new: tuple[Repo, Issue]) -> bool:
        """Follow an issue's transfer. Both repositories tell of it, in either order, and `opened` starts nothing."""
        if (owned := await self._owner(*old)) is None:
            return event.action == "opened"
        (repo, issue), home = new, Target.at(event.installation.id, new[0])
        if owned.kind == "project":
            await self._link_keeper.change(
                owned.project_id, lambda link: link.moved_to(home, issue) if link.issue_id == old[1].id else link
            )
        await finish_in_thread(thread_index.remember, self._projects.data_path, repo.id, issue.number, owned)
        await self._release((repo.id, issue.number), Link.to(event))
        return True
