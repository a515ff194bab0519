"""Acts on each message of the inbox once, in order, in the step that marks it as read."""

import asyncio
from collections.abc import Sequence
from typing import get_args

import structlog

from devloop.api import Command, Invocation
from devloop.comments.parser import parse_command, parse_comment
from devloop.engine.inbox.actions import act, calls_for_work, close, reopen, reply
from devloop.engine.inbox.resume import NothingToResume
from devloop.engine.rules.pull_request import note_news, set_pull
from devloop.engine.rules.transitions import note_commits, resume_listening, shelve_if_closed
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.actions import (
    Abandon,
    Action,
    Approve,
    GiveFeedback,
    Pause,
    Reply,
    Resume,
    SetBudget,
    SignOff,
    WithdrawFeedback,
)
from devloop.records.errors import UsageError
from devloop.records.messages import Message, Notice, PullNews, Suggestion
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import trimmed
from devloop.store.step import Step

log = structlog.get_logger()

_NOTIFICATIONS = ("closed", "reopened", "merge", *get_args(PullNews))
_READING_FEEDBACK = ("specify", "answer_threads")
_STEERING = Resume | Pause | Abandon | SignOff | Approve | SetBudget
_OVERTAKEN = "This command arrived after a newer one, so it was dropped. Type it again if you still mean it."
_MOVED_ON = "The project has moved on since you saw it, so nothing was done. Look at it again first."
_ONLY_MAIL = "This comment holds only quoted mail, which is not read. Write your answer above it, or as a new comment."


def interrupts_work(state: Snapshot, message: Message, actions: Sequence[Action], phase: str | None) -> bool:
    """Says whether the running phase must be stopped before the message is acted on."""
    if phase in _READING_FEEDBACK and any(isinstance(action, WithdrawFeedback) for action in actions):
        return True
    closing = message.kind == "closed" and _steers(state, message)
    return not state.project.ended and (closing or any(isinstance(action, Pause | Abandon) for action in actions))


async def actions_in(ctx: ProjectContext, message: Message) -> list[Action]:
    if message.kind == "edit":
        return [GiveFeedback(text=message.text, addressed=message.addressed)]
    if message.kind in _NOTIFICATIONS or message.kind == "visibility":
        return []
    if message.seen and message.seen != ctx.state.as_seen:
        return [_reply(_MOVED_ON)]
    commands = ctx.commands
    parse = parse_command if message.kind == "command" else parse_comment
    parsed = await asyncio.to_thread(parse, message.text, commands)
    calls = [call for call in parsed.calls if call[0].name not in (message.handled_commands or ())]
    addressed = message.addressed or bool(calls)
    # Feedback first, so that "use SQLite" and "/resume" in one comment resume with SQLite.
    actions: list[Action] = [GiveFeedback(text=parsed.feedback, addressed=addressed)] if parsed.feedback else []
    for command, arguments in calls:
        actions.append(await _invoke(command, Invocation(arguments, message, ctx.state, commands)))
    if _is_overtaken(ctx.state, message):
        actions = [_reply(_OVERTAKEN) if isinstance(action, _STEERING) else action for action in actions]
    is_others_talk = parsed.feedback and not (addressed or ctx.state.listening)
    for typed, command in [] if is_others_talk else parsed.near_misses:
        actions.append(
            _reply(f"There is no command {typed}.", Suggestion(type=f"/{command.name}", effect=command.help))
        )
    return [_reply(_ONLY_MAIL)] if parsed.only_mail else actions


async def handle_message(ctx: ProjectContext, message: Message, actions: Sequence[Action]) -> None:
    try:
        await _act_on(ctx, message, actions)
    except OSError:
        raise
    except Exception as error:  # left unread, it would stand in the way of every later message, /abandon included
        log.exception("a message could not be acted on", message=message.id)
        async with ctx.store.step() as step:
            _mark_read(step, message)
            headline = "This comment failed with an unexpected error, and did nothing."
            step.notify(Notice(kind="reply", headline=headline, log=trimmed(str(error), 2000), reply_to=message.id))
    ctx.steered.set()


def _mark_read(step: Step, message: Message) -> None:
    step.set_progress(messages_read=step.state.progress.messages_read + 1)
    step.log("human", "message_received", f"{message.author}: {message.text}", message.id)
    step.emit(events.MessageReceived(id=message.id, author=message.author))


async def _act_on(ctx: ProjectContext, message: Message, actions: Sequence[Action]) -> None:
    await _prepare(ctx, [action for action in actions if isinstance(action, Resume)])
    async with ctx.store.step() as step:
        _mark_read(step, message)
        if message.kind == "visibility":
            step.set_project(origin=step.state.project.origin.but(private=message.text == "private"))
        elif message.kind not in _NOTIFICATIONS:
            _apply(step, message, actions)
        elif message.kind == "merge":
            note_commits(step, message)
        elif message.kind in get_args(PullNews):
            note_news(step, message)
        else:
            _open_or_close(step, message)


def _open_or_close(step: Step, message: Message) -> None:
    """Notes that the issue was closed or reopened, even where that neither stops nor resumes the work."""
    steers = _steers(step.state, message)
    (close if message.kind == "closed" else reopen)(step, message.but(addressed=steers))
    if steers:
        step.set_progress(steered_at=message.at)


def _apply(step: Step, message: Message, actions: Sequence[Action]) -> None:
    was_blocked, waiting = step.state.stop is not None, len(step.state.progress.feedback)
    if not step.state.listening and any(calls_for_work(step.state, action) for action in actions):
        resume_listening(step)
    for action in actions:
        try:
            act(step, action, message)
        except UsageError as refusal:
            lifted_by_its_feedback = isinstance(action, Resume) and was_blocked and step.state.project.at_work
            if not lifted_by_its_feedback:
                topic = "nothing_to_resume" if isinstance(refusal, NothingToResume) else None
                step.notify(Notice(kind="reply", topic=topic, headline=str(refusal), reply_to=message.id))
        else:
            if isinstance(action, _STEERING):
                step.set_progress(steered_at=message.at)
    _keep_review(step, message)
    if step.state.stop and len(step.state.progress.feedback) > waiting:
        reply(step, message, "Noted. It is applied once the project goes on.", *step.state.stop.suggestions)
    shelve_if_closed(step)


def _keep_review(step: Step, message: Message) -> None:
    """Keeps the line comments of feedback that was taken, so that each thread gets its own answer."""
    progress = step.state.progress
    is_taken = any(each.id == message.id for each in (*progress.feedback, *progress.set_aside))
    if message.review and is_taken and step.state.change.shipped:
        set_pull(step, reviews=progress.pull.reviews | {message.id: message.review})


def _steers(state: Snapshot, message: Message) -> bool:
    return message.addressed and not _is_overtaken(state, message)


def _is_overtaken(state: Snapshot, message: Message) -> bool:
    """Says whether a newer command came first. GitHub's times have whole seconds, so within one, arrival decides."""
    last = state.progress.steered_at
    return last is not None and message.at < last.replace(microsecond=0)


async def _invoke(command: Command, invocation: Invocation) -> Action:
    try:
        return await command.run(invocation)
    except UsageError as mistake:
        return _reply(str(mistake))
    except Exception:
        log.exception("a command failed", command=command.name)
        return _reply(f"/{command.name} failed with an unexpected error, and did nothing. The operator's log has it.")


def _reply(headline: str, *suggestions: Suggestion) -> Reply:
    return Reply(notice=Notice(kind="reply", headline=headline, suggestions=suggestions))


async def _prepare(ctx: ProjectContext, resumes: Sequence[Resume]) -> None:
    """Does the git work that a choice needs. Repeating it is harmless."""
    choices = {action.choice for action in resumes}
    if "reset_hard" in choices and "dirty_tree" in ctx.state.unsettled_stops:
        await ctx.store.catch_up_git()  # or our own uncommitted files would be set aside too
        identity = {
            "GIT_AUTHOR_NAME": "human",
            "GIT_AUTHOR_EMAIL": "human@devloop.invalid",
            "GIT_LITERAL_PATHSPECS": "0",
        }
        await ctx.git.run("stash", "push", "--include-untracked", "--message", "set aside by /resume", env=identity)
