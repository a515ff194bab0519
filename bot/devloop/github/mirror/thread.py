"""Carries out the writes on a project's issue, so that repeating any of them is harmless."""

from contextlib import suppress

from devloop.github.api.client import Client
from devloop.github.api.endpoints import IssueApi, RepoApi
from devloop.github.api.errors import Refused, unless_gone
from devloop.github.api.link import Link
from devloop.github.api.markdown import marker_key
from devloop.github.state.message_ids import IssueRef
from devloop.github.state.mirror_state import StateLabel
from devloop.github.state.posted import NO_LABEL, PostedLog
from devloop.github.state.writes import AddComment, AddEyes, SetLabel, ShowStatus, ThreadWrite, Urgency, urgency
from devloop.records.base import digest


async def comment_once(api: IssueApi, key: str, body: str) -> int:
    """Post a comment unless an earlier try did so unheard, and give its id."""
    return await find_comment(api, key) or await api.add_comment(body)


async def find_comment(api: IssueApi, key: str) -> int | None:
    return next((comment.id for comment in await api.own_comments() if marker_key(comment.body) == key), None)


class Thread:
    def __init__(self, client: Client, link: Link, posted_log: PostedLog) -> None:
        self._client = client
        self._link = link
        self._posted_log = posted_log
        self._api = IssueApi(client, link)

    async def perform(self, write: ThreadWrite) -> None:
        posted_log = self._posted_log
        api = IssueApi(self._client, self._link, can_wait=urgency(write) is not Urgency.RESULT)
        match write:
            case AddComment(key):
                await posted_log.note(comments={**posted_log.posted.comments, key: await self._comment(write)})
            case ShowStatus(key, body, label):
                async with posted_log.editing(key):
                    comments = {**posted_log.posted.comments, key: await self._show_status(api, key, body)}
                    await posted_log.note(status=digest(body), heading=label.text, comments=comments)
            case SetLabel(key, label):
                async with posted_log.editing(key):
                    await (self._set_label(api, label) if label else self._remove_labels())
                    await posted_log.note(label=label.text if label else NO_LABEL)
            case AddEyes(key):
                await self._add_eyes(write)
                await posted_log.note(eyes=[*posted_log.posted.eyes, key])

    async def _add_eyes(self, write: AddEyes) -> None:
        if link := self._elsewhere(write.place) if write.place else self._link:
            with unless_gone():
                await IssueApi(self._client, link, can_wait=True).add_eyes(write.comment_id)

    async def _comment(self, write: AddComment) -> int:
        if elsewhere := self._elsewhere(write.place):
            if write.thread_id:
                with suppress(Refused):  # its first comment was deleted, so the pull request gets it
                    api = IssueApi(self._client, elsewhere, thread_id=write.thread_id)
                    return await comment_once(api, write.key, write.body)
            with suppress(Refused):  # locked or deleted, so the project's own issue gets it
                return await comment_once(IssueApi(self._client, elsewhere), write.key, write.body)
        return await comment_once(self._api, write.key, write.body)

    def _elsewhere(self, place: IssueRef | None) -> Link | None:
        known = [self._link.home, self._link.target]
        for repo in [*known, *(issue.repo for issue in self._posted_log.posted.bugs.values())]:
            if place and place[0] == repo.repo_id:
                return self._link.but(**dict(repo), issue_number=place[1])
        return None

    async def _show_status(self, api: IssueApi, key: str, body: str) -> int:
        if comment_id := self._posted_log.posted.comments.get(key):
            with unless_gone():
                await api.edit_comment(comment_id, body)
                return comment_id
        if comment_id := await find_comment(self._api, key):
            await self._api.edit_comment(comment_id, body)
        return comment_id or await self._api.add_comment(body)

    async def _remove_labels(self) -> None:
        """Remove every label of DevLoop's, because a write that went unheard may have left one that is not recorded."""
        issue = await RepoApi(self._client, self._link.home).issue(self._link.issue_number)
        for name in {each.text for each in StateLabel} & {label.name for label in (issue.labels if issue else [])}:
            with unless_gone():
                await self._api.remove_label(name)

    async def _set_label(self, api: IssueApi, label: StateLabel) -> None:
        """Replace the state label. Only the first write may give way: after it, the issue has two labels."""
        others = {other.text for other in StateLabel} - {label.text}
        for shown in await api.add_label(label.text):
            if shown.name in others:
                with unless_gone():
                    await self._api.remove_label(shown.name)
            elif shown.name == label.text and not shown.description:  # GitHub has just made it, in grey
                await self._api.describe_label(shown.name, label.color, label.description)
