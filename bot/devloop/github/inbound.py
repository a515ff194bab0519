"""What a writer's delivery means to a project. No I/O."""

from collections.abc import Sequence

from devloop.api import Command
from devloop.engine.comments import parse_comment
from devloop.github import message_ids
from devloop.github.link import Link
from devloop.github.payloads import Comment, IssueEvent
from devloop.github.requirement import joined, requirement, split
from devloop.github.webhook import Delivery
from devloop.records.messages import Message
from devloop.records.project import NewProject, ProjectMode

_START = "start"


def asks_to_start(event: IssueEvent, commands: Sequence[Command]) -> bool:
    if event.comment is None:
        return event.action == "opened"
    return any(command.name == _START for command, _ in parse_comment(event.comment.body, commands).calls)


def misspells_start(event: IssueEvent, commands: Sequence[Command]) -> bool:
    near_misses = parse_comment(event.comment.body, commands).near_misses if event.comment else []
    return any(command.name == _START for _, command in near_misses)


def started(event: IssueEvent, link: Link | None) -> bool:
    """Whether the project began with this: a writer's own issue, or the `/start` that took effect."""
    if event.comment is None:
        return event.action == "opened"
    return link is not None and link.start_comment_id == event.comment.id


def beside_start(text: str, commands: Sequence[Command]) -> str:
    """The comment without its `/start`, which the engine would answer with "already started"."""
    parsed = parse_comment(text, commands)
    calls = [(command, f"/{command.name} {words}".strip()) for command, words in parsed.calls if command.name != _START]
    plain = [line for command, line in calls if command.max_words is not None]
    with_notes = [line for command, line in calls if command.max_words is None]  # a note would swallow the feedback
    return "\n\n".join(filter(None, [*plain, parsed.feedback, *with_notes]))


def new_project(event: IssueEvent, mode: ProjectMode) -> NewProject:
    link = Link.to(event).but(start_comment_id=event.comment.id if event.comment else None)
    return NewProject(
        text=requirement(event.issue.title, event.issue.body),
        owner=event.sender.login,
        company_id=str(event.repository.owner.id),
        mode=mode,
        origin=link.origin(private=event.repository.private),
    )


def comment_message(event: IssueEvent, comment: Comment, text: str) -> Message:
    message_id = message_ids.of_comment(comment.id)
    return Message(id=message_id, kind="comment", author=event.sender.login, text=text, at=comment.created_at)


def edit_message(delivery: Delivery, inbox: Sequence[Message]) -> Message | None:
    """None if the edit changes nothing that a reader sees, or a later one has overtaken it."""
    event, versions = delivery.event, [message for message in inbox if message.kind != "comment"]
    if any(version.kind == "edit" and version.at > event.issue.updated_at for version in versions):
        return None
    text = _edited_requirement(event, versions[-1].text)
    if text == versions[-1].text:
        return None
    message_id = message_ids.of_edit(delivery.id)
    return Message(id=message_id, kind="edit", author=event.sender.login, text=text, at=event.issue.updated_at)


def _edited_requirement(event: IssueEvent, accepted: str) -> str:
    """On another's issue, only the field that the writer changed counts: its author may have changed the other."""
    text = requirement(event.issue.title, event.issue.body)
    if event.issue.user and event.issue.user.id == event.sender.id:
        return text
    (title, body), (old_title, old_body) = split(text), split(accepted)
    return joined(title if "title" in event.changes else old_title, body if "body" in event.changes else old_body)


def follows(event: IssueEvent, start: IssueEvent) -> bool:
    """Whether it was said after the project was asked for. Talk before a `/start` was not meant for DevLoop."""
    if start.comment is None:
        return True
    if event.comment:
        return event.comment.id > start.comment.id
    return event.issue.updated_at > start.comment.created_at
