"""Records what the reconciler last put on GitHub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from devloop.concurrency import finish_in_thread
from devloop.github.api.link import Target
from devloop.publish.stored import Stored
from devloop.records.base import Maybe, Record

BugState = Literal["open", "completed", "not_planned", "duplicate"]

NO_LABEL = "none"


class BugIssue(Record):
    """Records a bug's issue before it is opened, so that one whose opening went unheard is still found and closed."""

    repo: Target  # it stays there when the project's issue is transferred
    id: Maybe[int] = None
    number: Maybe[int] = None
    url: str = ""
    body: str = ""  # its digest
    state: BugState = "open"
    attached: bool = False  # to the project's issue, as far as GitHub allows
    gone: bool = False


class Posted(Stored):
    file = "posted.json"

    issue_id: Maybe[int] = None  # that the status and the label are on
    comments: dict[str, int] = Field(default_factory=dict)  # ids by marker
    status: str = ""  # the digest of the status comment
    heading: str = ""  # the state that it shows, as a label
    label: str = ""  # empty if it is not known
    eyes: list[str] = Field(default_factory=list)  # the keys of their writes
    checks: list[str] = Field(default_factory=list)  # likewise
    releases: dict[str, str] = Field(default_factory=dict)  # addresses by local tag
    screenshots: list[str] = Field(default_factory=list)  # the tags whose releases have theirs
    bugs: dict[str, BugIssue] = Field(default_factory=dict)  # by bug id
    unsure: list[str] = Field(default_factory=list)  # keys of edits that failed, and so may have applied
    refused: dict[str, str] = Field(default_factory=dict)  # by the key of a write: what is missing, and why


class PostedLog:
    """Saves a project's `Posted` at each change."""

    def __init__(self, root: Path, posted: Posted) -> None:
        self._root = root
        self.posted = posted

    async def note(self, **changes: Any) -> None:
        if (changed := self.posted.but(**changes)) != self.posted:
            self.posted = changed
            await finish_in_thread(changed.save, self._root)

    @asynccontextmanager
    async def editing(self, key: str) -> AsyncIterator[None]:
        others = [other for other in self.posted.unsure if other != key]
        await self.note(unsure=[*others, key])
        yield
        await self.note(unsure=others)
