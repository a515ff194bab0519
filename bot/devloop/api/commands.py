"""Describes a command that people can type."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from devloop.records.actions import (
    Action,
)
from devloop.records.messages import Message
from devloop.records.state.snapshot import Snapshot


@dataclass(frozen=True)
class Invocation:
    arguments: str  # the rest of the line or, for a command that takes a note, of the comment
    message: Message
    snapshot: Snapshot
    commands: Sequence["Command"]


@dataclass(frozen=True)
class Command:
    name: str  # without the slash
    usage: str
    help: str
    run: Callable[[Invocation], Awaitable[Action]]  # may raise UsageError, whose message is the reply
    max_words: int | None = 0  # a line with more is prose about a route; None takes the rest as a note
    aliases: Sequence[str] = ()
    # The words, in lower case, that its arguments are made of besides numbers. A command that has them takes a line
    # of any length, so that a mistake in it gets an answer and never becomes feedback.
    vocabulary: frozenset[str] = frozenset()
