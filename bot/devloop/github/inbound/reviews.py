"""Gathers a writer's review, and the line comments that came with it or without one, into one message."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from devloop.comments.parser import parse_comment
from devloop.comments.quoted_mail import without_quoted_mail
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.link import Target
from devloop.github.api.markdown import unmarked
from devloop.github.api.payloads import IssueEvent, Review, ReviewComment
from devloop.github.inbound.comments import review_text
from devloop.github.settings import Pace
from devloop.github.state import message_ids
from devloop.projects import Projects
from devloop.records.change import pull
from devloop.records.messages import Message
from devloop.records.text import trimmed

_MOST_WAITS = 6
_MOST_EARLIER = 6
_CODE_CHARACTERS = 2000
_EARLIER_CHARACTERS = 1000
_LINES_ABOVE = 3
_LEFT_OUT = "[A comment by someone without write access is left out.]"


class ReviewReader:
    """Reads for one delivery, whose sender is known to be a writer.

    GitHub tells of a review and of each of its comments, in any order. Whichever comes first brings them all.
    """

    def __init__(self, projects: Projects, client: Client, pace: Pace, event: IssueEvent) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._event = event
        self._api = RepoApi(client, Target.of(event))
        self._writes = {event.sender.login: True}

    async def message(self, project_id: str) -> Message | None:
        event, inbox = self._event, await asyncio.to_thread(self._projects.folder(project_id).messages)
        everyones, new = await self._once_quiet(inbox)
        listed = await self._api.reviews(event.issue.number) if new else []
        reviews = {each.id: each for each in [*listed, *filter(None, [event.review])]}
        own_id = event.comment.pull_request_review_id if event.comment else event.review.id if event.review else None
        review = reviews.get(own_id or 0)
        if review and any(each.id == self._id_of(review.id) for each in inbox):
            review = None
        # Another review that has words of its own comes with its own delivery.
        new = [each for each in new if not _has_words(reviews.get(each.pull_request_review_id or 0), but=own_id)]
        comments, body = await self._threads(new, everyones), (review and review.body) or ""
        if not (text := review_text(body, comments)):
            return None
        summary = (await asyncio.to_thread(parse_comment, body, self._projects.commands)).feedback
        return Message(
            id=self._id_of(review.id) if review else message_ids.of("line-comment", new[0].id, event.place),
            kind="comment",
            author=event.sender.login,
            text=text,
            at=(review and review.submitted_at) or (new[-1].created_at if new else event.issue.updated_at),
            review=pull.Review(comments=comments, summary=summary, ids=[each.id for each in new]) if comments else None,
        )

    async def _once_quiet(self, inbox: Sequence[Message]) -> tuple[list[ReviewComment], list[ReviewComment]]:
        """Returns all line comments, and the sender's new ones, once a short wait has brought no more of those."""
        heard = {each for message in inbox if message.review for each in message.review.ids}
        whole = {message.id for message in inbox if not message.review}  # as format 1 stored every review
        new: list[ReviewComment] = []
        for _ in range(_MOST_WAITS):
            everyones, known = await self._api.line_comments(self._event.issue.number), len(new)
            own = (each for each in everyones if each.user and each.user.id == self._event.sender.id)
            new = [c for c in own if c.id not in heard and self._id_of(c.pull_request_review_id or 0) not in whole]
            if len(new) == known or not self._pace.review_gather_s:
                break
            await self._pace.sleep(self._pace.review_gather_s)
        return everyones, new

    async def _threads(
        self, new: Sequence[ReviewComment], everyones: Sequence[ReviewComment]
    ) -> list[pull.LineComment]:
        by_thread: dict[int, list[ReviewComment]] = defaultdict(list)
        for comment in new:
            by_thread[comment.thread_id].append(comment)
        threads = []
        for thread_id, own in by_thread.items():
            before = [each for each in everyones if each.thread_id == thread_id and each.id < own[-1].id]
            earlier = [await self._said(each) for each in before[-_MOST_EARLIER - len(own) :] if each not in own]
            if text := "\n\n".join(without_quoted_mail(each.body) for each in own).strip():
                threads.append(self._line_comment(own[-1], text).but(earlier=earlier))
        return threads

    def _line_comment(self, comment: ReviewComment, text: str) -> pull.LineComment:
        """Goes by the commit that the comment was made on, since `line` is absent once that code has changed."""
        last = None if comment.subject_type == "file" else comment.original_line
        first = last and (comment.original_start_line or last)
        code = comment.diff_hunk.split("\n")[first - last - 1 - _LINES_ABOVE :] if first and last else []
        return pull.LineComment(
            thread=message_ids.of("thread", comment.thread_id, self._event.place),
            text=text,
            path=comment.path,
            first_line=first,
            last_line=last,
            commit=comment.original_commit_id,
            on_old_code="LEFT" in (comment.side, comment.start_side),
            code=trimmed("\n".join(code), _CODE_CHARACTERS),
        )

    async def _said(self, comment: ReviewComment) -> str:
        user = comment.user
        if user and user.login == (await self._client.app()).login:
            return f"DevLoop: {trimmed(unmarked(comment.body), _EARLIER_CHARACTERS)}"
        if user and not user.is_bot and user.login not in self._writes:
            self._writes[user.login] = await self._api.may_write(user.login)
        if not (user and self._writes.get(user.login)):
            return _LEFT_OUT
        return f"{user.login}: {trimmed(without_quoted_mail(comment.body), _EARLIER_CHARACTERS)}"

    def _id_of(self, review_id: int) -> str:
        return message_ids.of("review", review_id, self._event.place)


def _has_words(review: Review | None, *, but: int | None) -> bool:
    return review is not None and review.id != but and bool(review.body)
