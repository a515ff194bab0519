"""Holds what people say to a project, and what it says back."""

import re
from typing import Literal

from pydantic import AwareDatetime, Field

from devloop.records.base import Maybe, Record
from devloop.records.change.pull import CiReport, Review
from devloop.records.errors import UsageError
from devloop.records.references import Reference
from devloop.records.state.project import ProjectStatus

MAX_MESSAGE_CHARACTERS = 200_000

PullNews = Literal["ci", "base", "merged"]
MessageKind = Literal[
    "requirement", "comment", "command", "edit", "closed", "reopened", "merge", "visibility", PullNews
]


class Seen(Record):
    """Records how a project stood when someone decided on a command."""

    status: ProjectStatus
    stop_id: Maybe[int] = Field(default=None, description="The `id` of its `stop`, if it had one")
    shipped_tag: Maybe[str] = None


class Message(Record):
    """A message is an entry of the inbox. A second one with the same id is dropped.

    A `command` is one command, whatever its arguments hold. An `edit` holds the whole requirement as it now stands.
    `closed` and `reopened` tell of the thread that the project came from. A `merge` brings people's commits.
    A `visibility` says that the project is now `private` or `public`. Of its pull request, `ci` says how the checks
    ended, `base` that the base's tip `commit` has changed the same files, and `merged` that the version `commit`
    was merged.

    It is not `addressed` if it may be meant for other people: a comment on the issue that doesn't mention DevLoop, an
    edit, or a closing that is no wish to stop the work.
    """

    id: str
    kind: MessageKind
    author: str
    text: str
    at: AwareDatetime
    addressed: bool = True
    bug_id: Maybe[str] = None  # if it was said on a bug's own thread
    bug_references: Maybe[dict[str, str]] = None  # bug ids, by what the text calls them, such as `#12`
    handled_commands: Maybe[list[str]] = None  # names of those in the text that the sender has carried out itself
    commit: Maybe[str] = None  # of a merge: in the project's repository, sharing history with its main
    seen: Maybe[Seen] = None  # of a command that must not act once the project stands otherwise
    review: Maybe[Review] = None  # of a comment: the line comments that its text quotes
    ci: Maybe[CiReport] = None
    references: Maybe[list[Reference]] = None  # what its text points to


class Suggestion(Record):
    type: str  # what to type; empty for "any comment"
    effect: str


class Notice(Record):
    """A notice is for a person to read or decide on. Every field is plain text, and may hold a model's words."""

    id: int = 0  # rises within a project, from 1; set when it is stored
    at: Maybe[AwareDatetime] = None  # likewise
    kind: Literal["blocked", "shipped", "ended", "reply", "info"]
    # For code that must know which one it is. Of a `routine` version, the pull request shows all that is new.
    topic: Maybe[Literal["status", "nothing_to_resume", "closed", "question", "pull_request", "routine"]] = None
    headline: str
    lines: list[str] = Field(default_factory=list)
    log: str = ""  # to be shown in fixed width
    suggestions: list[Suggestion] = Field(default_factory=list)
    tag: Maybe[str] = None  # a mirror says nothing of it until the tag has arrived there
    reply_to: Maybe[str] = None  # a message's id


def check_text(text: str, what: str) -> None:
    if not text.strip():
        raise UsageError(f"The {what} is empty.")
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise UsageError(f"The {what} is longer than the limit of {MAX_MESSAGE_CHARACTERS:,} characters.")
    if re.search("[\0\ud800-\udfff]", text):  # surrogates are how Python hands on bytes that it could not decode
        raise UsageError(f"The {what} is not plain UTF-8 text.")
