"""Describes the changes that the reconciler can make on GitHub."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from devloop.github.state.message_ids import IssueRef
from devloop.github.state.mirror_state import StateLabel
from devloop.github.state.posted import BugState

Loop = Literal["L1", "L2"]


class Urgency(Enum):
    RESULT = auto()  # or a question: it waits its turn
    COURTESY = auto()  # it gives way while writes are scarce
    PROGRESS = auto()  # likewise, and these are spaced out


@dataclass(frozen=True)
class _Write:
    key: str  # unique within a project


@dataclass(frozen=True)
class AddComment(_Write):
    body: str
    place: IssueRef | None = None  # if not the project's issue
    thread_id: int | None = None  # of the review thread there


@dataclass(frozen=True)
class ShowStatus(_Write):
    body: str
    label: StateLabel
    urgency: Urgency


@dataclass(frozen=True)
class SetLabel(_Write):
    label: StateLabel | None  # None takes DevLoop's labels off
    urgency: Urgency


@dataclass(frozen=True)
class AddEyes(_Write):
    comment_id: int | None  # None is the issue
    place: IssueRef | None = None


@dataclass(frozen=True)
class AddRelease(_Write):
    tag: str


@dataclass(frozen=True)
class AddScreenshots(_Write):
    tag: str


@dataclass(frozen=True)
class AddCheck(_Write):
    tag: str
    loop: Loop


@dataclass(frozen=True)
class ShowBug(_Write):
    bug_id: str
    title: str
    body: str
    state: BugState


ThreadWrite = AddComment | ShowStatus | SetLabel | AddEyes
Write = ThreadWrite | AddRelease | AddScreenshots | AddCheck | ShowBug


def urgency(write: Write) -> Urgency:
    if isinstance(write, ShowStatus | SetLabel):
        return write.urgency
    return Urgency.COURTESY if isinstance(write, AddEyes) else Urgency.RESULT
