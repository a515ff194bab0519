"""What a writer's words mean to a project. No I/O, but reading Markdown takes a while: call these in a thread."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from devloop.api import Command
from devloop.comments.parser import ParsedComment, parse_comment
from devloop.comments.quoted_mail import without_quoted_mail
from devloop.github.api.link import Link
from devloop.github.api.payloads import IssueEvent, LineComment
from devloop.github.inbound.issue_text import directives, joined, requirement, same_words, split, visible_text
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.text import one_line

_START = "start"
_ABOUT_BUGS = ("wontfix", "duplicate")
_STAMPS_APART = timedelta(seconds=1)  # a comment's, and the one that it leaves on its issue

_Calls = Sequence[tuple[Command, str]]


def says_start(parsed: ParsedComment) -> bool:
    return any(command.name == _START for command, _ in parsed.calls)


def misspells_start(parsed: ParsedComment) -> bool:
    return any(command.name == _START for _, command in parsed.near_misses)


def changed_after_start(event: IssueEvent) -> bool:
    """A payload is put together some time after the comment, so it can show an edit that the writer never saw."""
    return event.comment is not None and event.issue.updated_at - event.comment.created_at > _STAMPS_APART


def follows(event: IssueEvent, start: Link) -> bool:
    """Whether it came after the project was asked for. Talk before that was not meant for DevLoop."""
    if start.asked_at is None or event.action in ("transferred", "deleted"):
        return True
    if event.comment and start.start_comment_id:
        return event.comment.id > start.start_comment_id
    return (event.comment.created_at if event.comment else event.issue.updated_at) > start.asked_at


def beside_start(text: str, commands: Sequence[Command]) -> str:
    """The comment without its `/start`, which the engine would answer with "already started"."""
    parsed = parse_comment(text, commands)
    others = [(command, words) for command, words in parsed.calls if command.name != _START]
    return _comment(parsed.feedback, others) if says_start(parsed) else text


def with_bug_ids(text: str, commands: Sequence[Command], repo_url: str, bug_of: Callable[[int], str | None]) -> str:
    """The engine knows bugs by their ids, and people by the numbers of their issues."""
    reference = rf"(?:#|{re.escape(repo_url)}/issues/)(\d{{1,9}})\b"
    leading = re.compile(rf"(?i)^(?:(?:of\s+)?`?{reference}`?[,:.]?\s*){{1,2}}")

    def translated(found: re.Match[str]) -> str:
        return re.sub(reference, lambda one: bug_of(int(one[1])) or one[0], found[0])

    parsed = parse_comment(text, commands)
    calls = [(c, leading.sub(translated, words) if c.name in _ABOUT_BUGS else words) for c, words in parsed.calls]
    return text if calls == parsed.calls else _comment(parsed.feedback, calls)


def _comment(feedback: str, calls: _Calls) -> str:
    lines = [(command, f"/{command.name} {words}".strip()) for command, words in calls]
    plain = [line for command, line in lines if command.max_words is not None]
    with_notes = [line for command, line in lines if command.max_words is None]  # a note would swallow the feedback
    return "\n\n".join(filter(None, [*plain, feedback, *with_notes]))


def carries_words(message: Message, commands: Sequence[Command]) -> bool:
    """Whether any of it can end up in the documents or the code."""
    parsed = parse_comment(message.text, commands)
    return message.kind == "edit" or bool(parsed.feedback) or any(c.max_words is None for c, _ in parsed.calls)


def review_text(body: str | None, notes: Sequence[LineComment]) -> str:
    """The body comes last, so that a command's note in it takes nothing else along."""
    parts = [_quoted(f"On {_where(note)}:", without_quoted_mail(note.body)) for note in notes if note.body.strip()]
    return "\n\n".join([*parts, body or ""]).strip()


def _where(note: LineComment) -> str:
    line = note.line or note.original_line
    return one_line(note.path, 300) + (f", line {line}" if line else "")


def feedback_text(event: IssueEvent) -> str:
    heading = "Feedback, in place of its earlier wording:" if event.action == "edited" else "Feedback:"
    return _quoted(heading, requirement(event.issue.title, event.issue.body))


def _quoted(heading: str, text: str) -> str:
    """In a quotation, no line is a command."""
    return "\n".join([heading, *(f"> {line}".rstrip() for line in re.split(r"\r\n?|\n", text.strip()))])


def changes_what_is_read(event: IssueEvent) -> bool:
    title, body = event.changes.earlier(event.issue)
    return not same_words(requirement(title, body), requirement(event.issue.title, event.issue.body))


def _changes_words(event: IssueEvent) -> bool:
    """A `repo:` line counts here, because correcting it lets in an edit that was refused."""
    before, after = event.changes.earlier(event.issue), (event.issue.title, event.issue.body)
    return not same_words(*(joined(title, visible_text(body or "")) for title, body in (before, after)))


def edited_requirement(event: IssueEvent, inbox: Sequence[Message], *, author_writes: bool) -> str | None:
    """None if the edit changes no words, or a later one has overtaken it. Raises UsageError."""
    if not _changes_words(event):
        return None
    versions = [message for message in inbox if message.kind in ("requirement", "edit")]
    if any(version.kind == "edit" and version.at > event.issue.updated_at for version in versions):
        return None
    text, accepted = requirement(event.issue.title, event.issue.body), versions[-1].text
    text = text if author_writes else _the_writers_part(event, text, accepted)
    return None if same_words(text, accepted) else text


def _the_writers_part(event: IssueEvent, text: str, accepted: str) -> str:
    """The issue's author may have changed it since it was accepted, and any edit is one of the whole body."""
    (title, body), (old_title, old_body) = split(text), split(accepted)
    if event.changes.body is None:
        body = old_body
    elif not same_words(was := directives(event.changes.body.was).rest, old_body) and (
        _lines(body) & _lines(was) - _lines(old_body)
    ):
        raise UsageError(
            "The issue has lines that its author added after the project started, so this edit was left out. "
            "Say what you want changed in a comment."
        )
    return joined(title if event.changes.title else old_title, body)


def _lines(text: str) -> set[str]:
    return {re.sub(r"\[[xX]\]", "[ ]", line).lstrip("> ").strip() for line in text.split("\n")} - {""}
