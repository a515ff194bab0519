"""Turns what happens on a project's threads into messages."""

import asyncio
from datetime import timedelta

from devloop.comments.parser import ParsedComment, parse_comment
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import Comment, IssueEvent
from devloop.github.inbound import comments, replies
from devloop.github.inbound.issue_text import directives
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.inbound.mentions import mentions
from devloop.github.inbound.references import ReferenceReader
from devloop.github.inbound.replies import reply
from devloop.github.inbound.reviews import ReviewReader
from devloop.github.settings import Pace
from devloop.github.state import message_ids, thread_index
from devloop.github.state.pushed import Pushed
from devloop.github.state.thread_index import Owned
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.records.errors import UsageError
from devloop.records.messages import Message

_CLOSES_WITHIN = timedelta(minutes=1)  # of the merge that closes it


class Forwarder:
    def __init__(self, projects: Projects, client: Client, link_keeper: LinkKeeper, pace: Pace) -> None:
        self._projects = projects
        self._client = client
        self._link_keeper = link_keeper
        self._pace = pace

    async def forward(self, delivery_id: str, event: IssueEvent, owned: Owned) -> None:
        try:
            if event.action in ("closed", "reopened", "deleted"):
                await self._open_or_shut(delivery_id, event, owned)
            elif message := await self._words(delivery_id, event, owned):
                await self._send(delivery_id, event, owned, message)
        except UsageError as error:
            if await self._expects_an_answer(event, owned):
                await reply(self._client, event, replies.not_taken(str(error)))

    async def check_target(self, event: IssueEvent, project_id: str) -> None:
        """Raise UsageError if the sender's words may not go to the repository where the project is built.

        Access and visibility can have changed since the start.
        """
        link = await self._link_keeper.link(project_id)
        if event.repository.id == link.target.repo_id:
            return
        found, name = await self._link_keeper.refresh(link.target), f"{link.target.repo_owner}/{link.target.repo_name}"
        if found is None:
            raise UsageError(f"The App can't reach {name}, where this project is built. Install it, and say it again.")
        if not await RepoApi(self._client, found[0]).may_write(event.sender.login):
            raise UsageError(f"This project is built in {name}, so changing it takes write access there too.")
        if found[1].private != event.repository.private and not link.partly_public:
            raise UsageError(f"{replies.partly_public(event.repository, found[1])} Then say it again.")

    async def with_references(self, event: IssueEvent, message: Message, comment_id: int | None = None) -> Message:
        reader = ReferenceReader(self._client, event)
        await reader.read(message.text, comment_id)
        return message.but(references=reader.found or None)

    async def author_writes(self, event: IssueEvent) -> bool:
        """Say whether the issue's author has write access, given that the sender has."""
        author = event.issue.user
        if author is None or author.is_bot:
            return False
        return author.id == event.sender.id or await self._api(event).may_write(author.login)

    async def _send(self, delivery_id: str, event: IssueEvent, owned: Owned, message: Message) -> None:
        parsed = await asyncio.to_thread(parse_comment, message.text, self._projects.commands)
        if comments.says_start(parsed) and is_start_comment(
            event, await self._link_keeper.link(owned.project_id), owned
        ):
            if comments.is_only_start(parsed):
                return
            message = message.but(handled_commands=[comments.START])  # or it would be told "already started"
        if owned.kind == "project":
            await self._catch_up_on_state(delivery_id, event, owned.project_id)
            message = message.but(addressed=message.kind == "comment" and await self._mentions_app(parsed))
        elif event.issue.is_merged:
            await self._catch_up_on_merge(event, owned.project_id)
            in_threads = [each.text for each in message.review.comments] if message.review else []
            message = message.but(addressed=await self._mentions_app(parsed, *in_threads))
            if self._projects.project(owned.project_id).is_new and not (message.addressed or parsed.calls):
                return  # it still listens, but on its issue
        if comments.carries_words(message, parsed):
            await self.check_target(event, owned.project_id)
            if not event.is_review:
                message = await self.with_references(event, message, event.comment.id if event.comment else None)
        await self._projects.send(owned.project_id, message)

    async def _expects_an_answer(self, event: IssueEvent, owned: Owned) -> bool:
        """Say whether the words were meant for DevLoop, so that it has to say if it can't take them."""
        if owned.kind != "project" or self._is_listening(event, owned.project_id):
            return True
        parsed = await asyncio.to_thread(
            parse_comment, event.comment.body if event.comment else "", self._projects.commands
        )
        return bool(parsed.calls) or await self._mentions_app(parsed)

    def _is_listening(self, event: IssueEvent, project_id: str) -> bool:
        return event.issue.state == "open" and not self._projects.project(project_id).withdrawn

    async def _mentions_app(self, parsed: ParsedComment, *more: str) -> bool:
        slug = (await self._client.app()).slug
        return await asyncio.to_thread(lambda: any(mentions(text, slug) for text in (parsed.feedback, *more)))

    async def _catch_up_on_merge(self, event: IssueEvent, project_id: str) -> None:
        """Tells the project of a merge that a comment has overtaken, as thanks often do."""
        root = self._projects.folder(project_id).root
        pull, branch = await asyncio.to_thread(lambda: (Pushed.load(root).pull_request, Branch.load(root)))
        if pull and pull.number == event.issue.number:
            await self._projects.send(project_id, pull.news_of_merge(branch, self._projects.now()))

    async def _catch_up_on_state(self, delivery_id: str, event: IssueEvent, project_id: str) -> None:
        """Tells the project of a closing or reopening that a comment has overtaken, as "Close with comment" does."""
        progress = self._projects.snapshot(project_id).progress
        inbox = await asyncio.to_thread(lambda: self._projects.folder(project_id).messages())
        unread = [m.kind == "closed" for m in inbox[progress.messages_read :] if m.kind in ("closed", "reopened")]
        is_closed = event.issue.state == "closed"
        if is_closed != [progress.closed, *unread][-1] and await self._is_still_so(event):
            happened = "closed" if is_closed else "reopened"
            await self._projects.send(project_id, _happening(happened, delivery_id, event).but(addressed=False))

    async def _words(self, delivery_id: str, event: IssueEvent, owned: Owned) -> Message | None:
        has_words = event.comment or event.review or event.action == "edited"
        if not has_words or not await self._api(event).may_write(event.sender.login):
            return None
        if event.is_review:
            return await ReviewReader(self._projects, self._client, self._pace, event).message(owned.project_id)
        if event.comment:
            return await self._comment(event, event.comment, owned)
        if owned.kind == "project":
            return await self._edit(delivery_id, event, owned.project_id)
        return await self._reworded(delivery_id, event) if owned.kind == "feedback" else None

    async def _comment(self, event: IssueEvent, comment: Comment, owned: Owned) -> Message | None:
        def bug_of(number: int) -> str | None:
            other = thread_index.look_up(self._projects.data_path, event.repository.id, number)
            return other.bug_id if other and other.project_id == owned.project_id else None

        text = comment.body
        references = await asyncio.to_thread(comments.bug_references, text, event.repository.html_url, bug_of)
        message_id = message_ids.of_comment(comment.id, None if owned.kind == "project" else event.place)
        message = _message(message_id, event, text).but(
            at=comment.created_at, bug_id=owned.bug_id, bug_references=references or None
        )
        return message if text.strip() else None

    async def _edit(self, delivery_id: str, event: IssueEvent, project_id: str) -> Message | None:
        link = await self._link_keeper.link(project_id)
        if link.asked_at and event.issue.updated_at < link.asked_at:
            return None
        await self._follow_repo_line(event, project_id, link.target)
        inbox = await asyncio.to_thread(lambda: self._projects.folder(project_id).messages())
        trusted = await self.author_writes(event)
        text = await asyncio.to_thread(comments.edited_requirement, event, inbox, author_writes=trusted)
        return _message(message_ids.of("edit", delivery_id), event, text).but(kind="edit") if text else None

    async def _follow_repo_line(self, event: IssueEvent, project_id: str, target: Target) -> None:
        before = await asyncio.to_thread(directives, event.changes.earlier(event.issue)[1])
        after = await asyncio.to_thread(directives, event.issue.body)
        if before.repos == after.repos:
            return
        named = after.repo(event.repository)
        if named and named.names(target.repo_owner, target.repo_name):
            await self._link_keeper.note(project_id, partly_public=named.public)
        elif self._is_listening(event, project_id):
            await reply(self._client, event, replies.target_stays(f"{target.repo_owner}/{target.repo_name}"))

    async def _reworded(self, delivery_id: str, event: IssueEvent) -> Message | None:
        if not await asyncio.to_thread(comments.changes_what_is_read, event):
            return None
        if not await self.author_writes(event):
            raise UsageError("This issue was passed on as it stood at /start. Say what you want changed in a comment.")
        text = await asyncio.to_thread(comments.feedback_text, event)
        return _message(message_ids.of("edit", delivery_id, event.place), event, text)

    async def _open_or_shut(self, delivery_id: str, event: IssueEvent, owned: Owned) -> None:
        if owned.kind != "project":
            return
        if event.action == "deleted":
            await self._link_keeper.note(owned.project_id, issue_gone=True)
        elif not await self._is_still_so(event):
            return
        steers = event.action == "deleted" or await self._steers(event, owned.project_id)
        await self._projects.send(owned.project_id, _happening(event.action, delivery_id, event).but(addressed=steers))

    async def _is_still_so(self, event: IssueEvent) -> bool:
        """Checks the issue's state, because the delivery that undoes this one may have come first."""
        now = await self._api(event).issue(event.issue.number)
        return now is not None and now.state == event.issue.state

    async def _steers(self, event: IssueEvent, project_id: str) -> bool:
        """Say whether the closing or reopening also stops or resumes the work."""
        api, author = self._api(event), event.issue.user
        if event.sender.is_bot:
            return False
        if not ((author and author.id == event.sender.id) or await api.may_write(event.sender.login)):
            return False
        return event.action == "reopened" or not await self._is_closed_by_merge(event, project_id)

    async def _is_closed_by_merge(self, event: IssueEvent, project_id: str) -> bool:
        """Say whether the merge of a version closed the issue, which is no wish to stop the next one."""
        project = self._projects.snapshot(project_id).project
        if project.shipped_tag is None:
            return False
        # The payload doesn't say what closed it.
        found = await self._link_keeper.refresh((await self._link_keeper.link(project_id)).target)
        if found is None:
            return False
        for pull in await RepoApi(self._client, found[0]).lately_closed_pulls():
            if pull.merged_at and abs(event.issue.updated_at - pull.merged_at) <= _CLOSES_WITHIN:
                owned = await asyncio.to_thread(
                    thread_index.look_up, self._projects.data_path, found[1].id, pull.number
                )
                if owned and owned.project_id == project_id:
                    return True
        return False

    def _api(self, event: IssueEvent) -> RepoApi:
        return RepoApi(self._client, Target.of(event))


def is_start_comment(event: IssueEvent, link: Link, owned: Owned) -> bool:
    """Say whether this may be the comment that tied its thread to the project."""
    return event.comment is not None and (owned.kind == "feedback" or event.comment.id == link.start_comment_id)


def _happening(action: str, delivery_id: str, event: IssueEvent) -> Message:
    message = _message(message_ids.of(action, delivery_id), event, f"The issue was {action}.")
    return message.but(kind="reopened" if action == "reopened" else "closed")


def _message(message_id: str, event: IssueEvent, text: str) -> Message:
    return Message(id=message_id, kind="comment", author=event.sender.login, text=text, at=event.issue.updated_at)
