"""Carries out the writes on one issue, so that repeating any of them is harmless."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from devloop.github.errors import Refused
from devloop.github.issue_api import IssueApi
from devloop.github.markdown import marker_key
from devloop.github.plan import AddComment, AddEyes, SetLabel, ShowStatus, Write
from devloop.github.posted import Posted
from devloop.github.standing import Standing
from devloop.records.base import digest


async def comment_once(api: IssueApi, key: str, body: str) -> int:
    """Looks first, because an earlier try may have worked though we never heard so. Gives the comment's id."""
    for comment in await api.own_comments():
        if marker_key(comment.body) == key:
            return comment.id
    return await api.add_comment(body)


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if not refusal.gone:
            raise


class Thread:
    def __init__(self, api: IssueApi, root: Path, posted: Posted) -> None:
        self._api = api
        self._root = root
        self._posted = posted

    async def perform(self, write: Write) -> None:
        match write:
            case AddComment(key, body):
                comment_id = await comment_once(self._api, key, body)
                await self._record(comments={**self._posted.comments, key: comment_id})
            case ShowStatus(key, body):
                await self._record(status="")
                comment_id = await self._show_status(key, body)
                await self._record(status=digest(body), comments={**self._posted.comments, key: comment_id})
            case SetLabel(standing):
                await self._record(label="")
                await self._set_label(standing)
                await self._record(label=standing.label)
            case AddEyes(subject):
                with _unless_gone():
                    await self._api.add_eyes(subject)
                await self._record(eyes=[*self._posted.eyes, subject])

    async def _show_status(self, key: str, body: str) -> int:
        if comment_id := self._posted.comments.get(key):
            with _unless_gone():
                await self._api.edit_comment(comment_id, body)
                return comment_id
        for comment in await self._api.own_comments():
            if marker_key(comment.body) == key:
                await self._api.edit_comment(comment.id, body)
                return comment.id
        return await self._api.add_comment(body)

    async def _set_label(self, standing: Standing) -> None:
        others = {other.label for other in Standing} - {standing.label}
        for label in await self._api.add_label(standing.label):
            if label.name in others:
                with _unless_gone():
                    await self._api.remove_label(label.name)
            elif label.name == standing.label and not label.description:  # GitHub has just made it, in grey
                await self._api.describe_label(label.name, standing.color, standing.description)

    async def _record(self, **changes: Any) -> None:
        self._posted = self._posted.but(**changes)
        await asyncio.to_thread(self._posted.save, self._root)
