"""Works out what a writer's words mean to a project. Reading Markdown takes a while: call these in a thread."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from devloop.comments.parser import ParsedComment
from devloop.github.api.link import Link
from devloop.github.api.payloads import IssueEvent
from devloop.github.inbound.issue_text import directives, joined, requirement, same_words, split, visible_text
from devloop.records.change.pull import LineComment
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.text import one_line

START = "start"
_STAMPS_APART = timedelta(seconds=1)  # a comment's, and the one that it leaves on its issue


def says_start(parsed: ParsedComment) -> bool:
    return any(command.name == START for command, _ in parsed.calls)


def misspells_start(parsed: ParsedComment) -> bool:
    return any(command.name == START for _, command in parsed.near_misses)


def changed_after_start(event: IssueEvent) -> bool:
    """Say whether the payload, which is made after the comment, may show an edit that the writer never saw."""
    return event.comment is not None and event.issue.updated_at - event.comment.created_at > _STAMPS_APART


def follows(event: IssueEvent, start: Link) -> bool:
    """Say whether the event came after the project was asked for. Talk before that was not meant for DevLoop."""
    if start.asked_at is None or event.action in ("transferred", "deleted"):
        return True
    if event.comment and start.start_comment_id:
        return event.comment.id > start.start_comment_id
    return (event.comment.created_at if event.comment else event.issue.updated_at) > start.asked_at


def is_only_start(parsed: ParsedComment) -> bool:
    return not parsed.feedback and all(command.name == START for command, _ in parsed.calls)


def bug_references(text: str, repo_url: str, bug_of: Callable[[int], str | None]) -> dict[str, str]:
    """Map each reference to a bug's issue, as it is written, to the id by which the engine knows that bug."""
    numbers = dict(re.findall(rf"((?:#|{re.escape(repo_url)}/issues/)(\d{{1,9}}))\b", text))
    return {written: bug_id for written, number in numbers.items() if (bug_id := bug_of(int(number)))}


def carries_words(message: Message, parsed: ParsedComment) -> bool:
    """Say whether any of a message can end up in the documents or the code."""
    return message.kind == "edit" or bool(parsed.feedback) or any(c.max_words is None for c, _ in parsed.calls)


def review_text(body: str | None, notes: Sequence[LineComment]) -> str:
    """Join a review's parts. The body comes last, so that a command's note in it takes nothing else along."""
    parts = [_quoted(f"On {one_line(note.place, 400)}:", note.text) for note in notes]
    return "\n\n".join([*parts, body or ""]).strip()


def feedback_text(event: IssueEvent) -> str:
    heading = "Feedback, in place of its earlier wording:" if event.action == "edited" else "Feedback:"
    return _quoted(heading, requirement(event.issue.title, event.issue.body))


def changes_what_is_read(event: IssueEvent) -> bool:
    title, body = event.changes.earlier(event.issue)
    return not same_words(requirement(title, body), requirement(event.issue.title, event.issue.body))


def edited_requirement(event: IssueEvent, inbox: Sequence[Message], *, author_writes: bool) -> str | None:
    """Give the new requirement, or None if the edit changes no words or was overtaken. Raises UsageError."""
    if not _changes_words(event):
        return None
    versions = [message for message in inbox if message.kind in ("requirement", "edit")]
    if any(version.kind == "edit" and version.at > event.issue.updated_at for version in versions):
        return None
    text, accepted = requirement(event.issue.title, event.issue.body), versions[-1].text
    text = text if author_writes else _the_writers_part(event, text, accepted)
    return None if same_words(text, accepted) else text


def _quoted(heading: str, text: str) -> str:
    """Quote a text under a heading, so that no line of it is a command."""
    return "\n".join([heading, *(f"> {line}".rstrip() for line in re.split(r"\r\n?|\n", text.strip()))])


def _changes_words(event: IssueEvent) -> bool:
    """Say whether an edit changes any words. A `repo:` line counts, as correcting it lets in a refused edit."""
    before, after = event.changes.earlier(event.issue), (event.issue.title, event.issue.body)
    return not same_words(*(joined(title, visible_text(body or "")) for title, body in (before, after)))


def _the_writers_part(event: IssueEvent, text: str, accepted: str) -> str:
    """Keep only what the writer edited. The issue's author may have changed the rest since it was accepted."""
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
