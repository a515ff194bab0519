"""The changes that the reconciler can make on GitHub."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from devloop.github.message_ids import Place
from devloop.github.posted import BugState
from devloop.github.standing import Standing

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
    place: Place | None = None  # if not the project's issue


@dataclass(frozen=True)
class ShowStatus(_Write):
    body: str
    standing: Standing
    urgency: Urgency


@dataclass(frozen=True)
class SetLabel(_Write):
    standing: Standing | None  # None takes DevLoop's labels off
    urgency: Urgency


@dataclass(frozen=True)
class AddEyes(_Write):
    comment_id: int | None  # None is the issue
    place: Place | None = None


@dataclass(frozen=True)
class AddRelease(_Write):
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
Write = ThreadWrite | AddRelease | AddCheck | ShowBug


def urgency(write: Write) -> Urgency:
    if isinstance(write, ShowStatus | SetLabel):
        return write.urgency
    return Urgency.COURTESY if isinstance(write, AddEyes) else Urgency.RESULT
