"""Works through an issue's deliveries in order: who may speak, what starts a project, and what is said to it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog

from devloop.engine.engine import Engine
from devloop.github import inbound, own_notices
from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.issue_api import IssueApi
from devloop.github.link import Link, origin_key
from devloop.github.markdown import marked
from devloop.github.notice_comment import render
from devloop.github.payloads import IssueEvent
from devloop.github.spool import Spool
from devloop.github.thread import comment_once
from devloop.github.webhook import Delivery
from devloop.records.base import digest
from devloop.records.errors import UsageError
from devloop.records.messages import Message, Notice
from devloop.store.data_dir import DataDir

log = structlog.get_logger()


class Intake:
    def __init__(
        self, engine: Engine, client: Client, spool: Spool, accounts: Sequence[str], on_change: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._client = client
        self._spool = spool
        self._accounts = accounts
        self._on_change = on_change
        self._claiming = asyncio.Lock()

    async def drain(self, issue_id: int) -> None:
        """If one fails it stays first in line."""
        while waiting := await asyncio.to_thread(self._spool.next, issue_id):
            path, delivery = waiting
            await asyncio.to_thread(self._spool.finish if await self._handle(delivery) else self._spool.hold, path)

    async def _handle(self, delivery: Delivery) -> bool:
        """False if it has to be held until its issue has a project."""
        event = delivery.event
        if not await self._serves(event.repository.owner.login):
            log.warning("github.account_not_served", account=event.repository.owner.login)
            return True
        project_id = await asyncio.to_thread(self._engine.data.find, origin_key(event.issue.id))
        if not await self._api(event).may_write(event.sender.login):
            if event.action == "opened" and project_id is None:
                await self._say(event, "awaiting-start", own_notices.awaiting_start())
            return True
        if project_id is None and not inbound.asks_to_start(event, self._engine.commands):
            if inbound.misspells_start(event, self._engine.commands):
                await self._say(event, _reply_key(delivery), own_notices.start_misspelt())
            return False
        if project_id := project_id or await self._start(delivery):
            await self._forward(delivery, project_id)
            self._on_change(project_id)
        return True

    async def _serves(self, account: str) -> bool:
        served = self._accounts or [str((await self._client.app()).owner.get("login", ""))]
        return account.lower() in {login.strip().removeprefix("@").lower() for login in served}

    async def _start(self, delivery: Delivery) -> str | None:
        try:
            return await self._create(delivery.event)
        except UsageError as error:
            cause = str(error)
        except Refused as refusal:
            cause = f"GitHub won't let the App read this repository ({refusal}). Grant it write access to Contents."
        await self._say(delivery.event, _reply_key(delivery), own_notices.not_started(cause))
        return None

    async def _create(self, event: IssueEvent) -> str:
        empty = await self._api(event).repo_is_empty()
        async with self._claiming:  # the project is itself the claim, so no crash can leave one without the other
            free = empty and not await asyncio.to_thread(_is_claimed, self._engine.data, event.repository.id)
            request = await asyncio.to_thread(inbound.new_project, event, "linked-new" if free else "sandbox")
            return (await self._engine.create(request)).id

    async def _forward(self, delivery: Delivery, project_id: str) -> None:
        event, link = delivery.event, Link.of(self._engine.snapshot(project_id).project)
        is_start = inbound.started(event, link)
        if message := await self._message(delivery, project_id, is_start):
            try:
                await self._engine.send(project_id, message)
            except UsageError as error:
                await self._say(event, _reply_key(delivery), own_notices.not_taken(str(error)))
        if is_start:
            await asyncio.to_thread(self._spool.release, event.issue.id, lambda d: inbound.follows(d.event, event))

    async def _message(self, delivery: Delivery, project_id: str, is_start: bool) -> Message | None:
        event = delivery.event
        if event.action == "edited":
            inbox = await asyncio.to_thread(lambda: self._engine.data.folder(project_id).messages())
            return await asyncio.to_thread(inbound.edit_message, delivery, inbox)
        if event.comment is None:
            return None
        text = inbound.beside_start(event.comment.body, self._engine.commands) if is_start else event.comment.body
        return inbound.comment_message(event, event.comment, text) if text.strip() else None

    async def _say(self, event: IssueEvent, key: str, notice: Notice) -> None:
        try:
            await comment_once(self._api(event), key, marked(key, render(notice)))
        except Refused as refusal:  # such as on a locked or deleted issue
            log.warning("github.reply_refused", issue=event.issue.id, cause=str(refusal))

    def _api(self, event: IssueEvent) -> IssueApi:
        return IssueApi(self._client, Link.to(event))


def _reply_key(delivery: Delivery) -> str:
    event = delivery.event
    return f"reply-{event.comment.id}" if event.comment else f"reply-{digest(event.issue.model_dump_json())}"


def _is_claimed(data: DataDir, repo_id: int) -> bool:
    for project_id in data.project_ids():
        with suppress(OSError, ValueError):  # one damaged project must not keep all others from starting
            project = data.folder(project_id).project()
            if project.mode == "linked-new" and (link := Link.of(project)) and link.repo_id == repo_id:
                return True
    return False
