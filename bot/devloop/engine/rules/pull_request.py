"""Takes in what happens to a project's pull request, and words what DevLoop says there. It does no I/O."""

from collections.abc import Iterable, Mapping, Sequence

from devloop.engine.rules.transitions import block, unblock
from devloop.records.base import FieldOf
from devloop.records.change.pull import CiReport, FailedCheck, News, OwedReply, PullState
from devloop.records.change.shipped import ShippedChange
from devloop.records.messages import Message, Notice, Suggestion
from devloop.records.state.progress import Stop
from devloop.records.text import one_line
from devloop.store.step import Step

_MOST_NAMED = 3


def set_pull(step: Step, **changes: FieldOf[PullState]) -> None:
    step.set_progress(pull=step.state.progress.pull.but(**changes))


def note_news(step: Step, message: Message) -> None:
    """Acts on a message about the pull request. One about a version that has been overtaken changes nothing."""
    change = step.state.change
    if step.state.project.ended or step.state.is_merged:
        return
    if message.kind == "merged" and message.commit == change.shipped:
        _note_merge(step, message)
    elif message.kind == "base" and message.commit:
        set_pull(step, base_moved=News(message_id=message.id, commit=message.commit))
    elif message.ci and message.ci.commit == change.shipped:
        _note_ci(step, message, message.ci)
    if step.state.project.status == "shipped" and step.state.listening and step.state.progress.pull.has_work:
        unblock(step)


def _note_merge(step: Step, message: Message) -> None:
    set_pull(step, merged=message.commit, failing=None, base_moved=None, repair=None, is_red=False, diagnoses=[])
    set_pull(step, merges=0, is_redundant=False, reported={})
    _withdraw_question(step)


def _note_ci(step: Step, message: Message, report: CiReport) -> None:
    pull = step.state.progress.pull
    tell_of_inherited(step, message.id, [check for check in report.failed if check.is_inherited])
    if report.own_failures:
        set_pull(step, failing=News(message_id=message.id, commit=report.commit), is_red=True)
    elif report.unfinished and pull.is_red:
        waited_for = f"{named(report.unfinished)} {'has' if len(report.unfinished) == 1 else 'have'} not finished."
        say(step, message.id, f"{waited_for} This stays a draft until CI has passed.")
    else:
        set_pull(step, failing=None, is_red=False, diagnoses=[])
        set_pull(step, repair=None if pull.repair and pull.repair.diagnosis else pull.repair)
        if not pull.base_moved:
            _withdraw_question(step)


def _withdraw_question(step: Step) -> None:
    """Lifts a stop that was about the pull request, even one that is shelved or that a comment has woken it from."""
    progress = step.state.progress
    if progress.woken_from and progress.woken_from.notice.topic == "pull_request":
        step.set_progress(woken_from=None)
    stop = progress.shelved.notice if progress.shelved else step.state.stop
    if stop and stop.topic == "pull_request":
        step.set_progress(shelved=None)
        unblock(step)


def tell_of_inherited(step: Step, reply_to: str, checks: Sequence[FailedCheck], cause: str = "") -> None:
    assert step.state.change.base
    names, base = names_of(checks), named([step.state.change.base.branch])
    verb = "fails" if len(names) == 1 else "fail"
    if is_untold(step, checks, "inherited"):
        say(step, reply_to, f"{named(names)} {verb} on {base} too, so this pull request leaves that alone. {cause}")


def is_untold(step: Step, checks: Sequence[FailedCheck], category: str) -> bool:
    """Says whether people have yet to hear of this kind of cause for these checks, and notes that they now do."""
    before = step.state.progress.pull.reported
    set_pull(step, reported=before | {check.name: category for check in checks})
    return step.state.progress.pull.reported != before


def say(step: Step, reply_to: str, text: str, tag: str | None = None) -> None:
    """Says something on the pull request, or in one of its threads. With a tag, it waits for that version's push."""
    step.notify(Notice(kind="reply", topic="pull_request", headline=text.strip(), reply_to=reply_to, tag=tag))


def ask(step: Step, reply_to: str, headline: str, lines: Sequence[str], next_steps: Mapping[str, str]) -> None:
    """Stops with a question on the pull request. A comment, a commit or `/resume` answers it."""
    suggestions = [Suggestion(type=words, effect=effect) for words, effect in next_steps.items()]
    notice = Notice(
        kind="blocked", topic="pull_request", headline=headline, lines=lines, suggestions=suggestions, reply_to=reply_to
    )
    block(step, Stop(reason="l2_blocked", notice=notice))


def owe(step: Step, reply: OwedReply) -> None:
    """Keeps a reply for the next version. Two to one thread become one."""
    owed = {each.to: each for each in step.state.progress.pull.owed}
    if earlier := owed.get(reply.to):
        text, requirements = f"{earlier.text} {reply.text}".strip(), [*earlier.requirements, *reply.requirements]
        reply = (earlier if earlier.requirements else reply).but(text=text, requirements=requirements)
    set_pull(step, owed=list((owed | {reply.to: reply}).values()))


def give_owed_replies(step: Step, shipped: ShippedChange, notice: Notice) -> Notice:
    """Gives the replies that waited for a version, and returns its notice, as routine if it tells nothing new.

    That is so if the replies cover it, or if it is a person's own commit and all is still proven.
    """
    pull, prd = step.state.progress.pull, step.state.prd
    assert prd
    for reply in pull.owed:
        say(step, reply.to, f"{_outcome(reply, shipped)} {reply.text}", notice.tag)
    set_pull(step, owed=[], told_rev=prd.rev)
    if pull.told_rev != prd.rev:  # a person has spoken, so the caps count afresh
        set_pull(step, diagnoses=[], merges=0)
    is_theirs = shipped.is_proven and [each.by_people for each in shipped.commits[-1:]] == [True]
    return notice.but(topic="routine") if pull.told_rev == prd.rev and (pull.owed or is_theirs) else notice


def _outcome(reply: OwedReply, shipped: ShippedChange) -> str:
    if not reply.requirements:
        return ""
    criteria = [each for each in shipped.criteria if each.id in reply.requirements]
    commits = [each.commit for each in shipped.commits[reply.commits_before :] if not each.by_people]
    if not criteria:
        return (
            "Later feedback took this out of the plan. It had been:" if reply.text else "Later feedback dropped this."
        )
    where = ", ".join(commit[:7] for commit in commits[-_MOST_NAMED:] or [shipped.commit])
    return f"Done in {where}{', but no test proves it' * any(each.status == 'unproven' for each in criteria)}."


def names_of(checks: Iterable[FailedCheck]) -> list[str]:
    return [name for check in checks for name in (check.name, *check.siblings)]


def named(names: Sequence[str]) -> str:
    """Lists a few names as code, and counts the rest."""
    shown = [f"`{one_line(name, 120).replace('`', chr(39))}`" for name in names[:_MOST_NAMED]]
    *others, last = [*shown, *([f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else [])]
    return f"{', '.join(others)} and {last}" if others else last
