"""Defines the commands that start, stop and end a project."""

from collections.abc import Awaitable, Callable
from typing import get_args

from devloop.api import (
    Abandon,
    Action,
    Approve,
    Command,
    Invocation,
    Notice,
    Pause,
    Reply,
    Resume,
    ResumeChoice,
    SignOff,
    Start,
    UsageError,
    WithdrawFeedback,
)

_CHOICES: dict[str, ResumeChoice] = {choice: choice for choice in get_args(ResumeChoice)}


async def _resume(invocation: Invocation) -> Action:
    words = [word.strip("`") for word in invocation.arguments.lower().split()]
    if whole := _choice("_".join(words)):  # also `restart fresh`
        return Resume(choice=whole)
    targets = [word for word in words if not _choice(word)]
    choices = list(filter(None, map(_choice, words)))
    if len(targets) > 1 or len(choices) > 1:
        raise UsageError(f"Write {RESUME.usage}, with at most one of each. The choices are {', '.join(_CHOICES)}.")
    return Resume(target=next(iter(targets), None), choice=next(iter(choices), None))


def _choice(word: str) -> ResumeChoice | None:
    return _CHOICES.get(word.replace("-", "_"))


async def _start(invocation: Invocation) -> Action:
    if invocation.snapshot.project.withdrawn:
        return Start()
    stop = invocation.snapshot.stop
    suggestions = stop.suggestions if stop else []
    return Reply(notice=Notice(kind="reply", headline="This project has already started.", suggestions=suggestions))


async def _withdraw(invocation: Invocation) -> Action:
    return WithdrawFeedback(message_id=invocation.arguments.strip().strip("`") or None)


def _always(action: type[Pause | Abandon | SignOff | Approve]) -> Callable[[Invocation], Awaitable[Action]]:
    async def run(_: Invocation) -> Action:
        return action()

    return run


START = Command("start", "/start", "Start a project, or build after all what the PM answered or declined", _start)
APPROVE = Command("approve", "/approve", "Accept the plan", _always(Approve))
PAUSE = Command("pause", "/pause", "Stop spending now", _always(Pause))
RESUME = Command("resume", "/resume [unit or role] [choice]", "Go on with what is blocked", _resume, max_words=2)
WITHDRAW = Command("withdraw", "/withdraw [id]", "Take back your last comment, while it waits", _withdraw, max_words=1)
SIGN_OFF = Command(
    "sign-off", "/sign-off", "End the project, and accept the shipped version as final", _always(SignOff)
)
ABANDON = Command("abandon", "/abandon", "End the project without finishing it", _always(Abandon))
