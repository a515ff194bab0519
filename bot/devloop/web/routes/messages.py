"""Serves all that the API can change: it starts a project, or puts a message in one's inbox."""

import asyncio
import uuid

from pydantic import Field

from devloop.concurrency import uninterrupted
from devloop.github.bot import GitHubBot
from devloop.projects import Projects
from devloop.records.base import Maybe, Record, digest
from devloop.records.errors import UsageError
from devloop.records.messages import Message, MessageKind, Seen, check_text
from devloop.records.state.project import NewProject, Origin, Project
from devloop.records.state.snapshot import Snapshot
from devloop.store.redaction import redact_text
from devloop.web.errors import Refused, invalid
from devloop.web.operations import API, PROJECT, Opened, Operations
from devloop.web.paging import Paging, in_order, newest_first
from devloop.web.rendering import as_html
from devloop.web.routes.projects import detail_of
from devloop.web.views import Comment, MessageView, Page, ProjectDetail, Repository, Requirement

operations = Operations()

_AUTHOR = "operator"  # there is one token, so there is one person


class Repeatable(Record):
    key: str | None = Field(
        default=None,
        alias="Idempotency-Key",
        max_length=255,
        description="Any text of your choice. A second request with it does nothing more, so a retry is safe",
    )


class CommandCall(Record):
    name: str = Field(description="Without the slash", examples=["status"])
    arguments: str = ""
    seen: Maybe[Seen] = Field(default=None, description="If the project no longer stands so, it only gets a reply")


@operations.post(f"{API}/requirement", status=201)
async def create_project(
    projects: Projects, bot: GitHubBot | None, body: Requirement, headers: Repeatable
) -> ProjectDetail:
    """Start a project.

    It is on disk when this answers, and the work has begun.
    """
    _check(body.text, "requirement")
    origin = Origin(kind="api", key=headers.key and f"api:{headers.key}")
    request = NewProject(
        text=body.text, name=body.name.strip(), owner=_AUTHOR, origin=origin, require_approval=body.require_approval
    )
    project = await (
        _in_repository(bot, body.repository, request) if body.repository.strip() else projects.create(request)
    )

    def describe() -> ProjectDetail:
        folder = projects.folder(project.id)
        _refuse_another_text(folder.messages()[0], body.text)
        return detail_of(projects.snapshot(project.id), folder, projects.phase(project.id))

    return await asyncio.to_thread(describe)


@operations.get(f"{API}/repositories")
async def list_repositories(bot: GitHubBot | None, query: Paging) -> Page[Repository]:
    """List the repositories in which a project can be started, by name. With no GitHub App there are none."""
    found = await bot.operator.repositories() if bot else []
    return in_order(found, query, lambda repo: Repository(name=f"{repo.owner.login}/{repo.name}", private=repo.private))


@operations.post(f"{PROJECT}/messages", status=202)
async def send_message(projects: Projects, project: Opened, body: Comment, headers: Repeatable) -> MessageView:
    """Say something to a project: feedback, commands, or both.

    It is on disk when this answers. An answer to it comes as a notice whose `reply_to` is its id.
    """
    _check(body.text, "comment")
    return await _deliver(projects, project, headers, "comment", body.text)


@operations.post(f"{PROJECT}/commands", status=202)
async def send_command(projects: Projects, project: Opened, body: CommandCall, headers: Repeatable) -> MessageView:
    """Give a project one command. Nothing in its arguments becomes feedback or another command.

    It is on disk when this answers. An answer to it comes as a notice whose `reply_to` is its id.
    """
    if body.name not in (known := {command.name: command for command in projects.commands}):
        raise invalid(("name", f"There is no such command. Use {', '.join(known)}"))
    if body.arguments.strip() and known[body.name].max_words == 0:
        raise invalid(("arguments", f"/{body.name} takes none"))
    text = f"/{body.name} {body.arguments}".rstrip()
    _check(text, "command", field="arguments")
    return await _deliver(projects, project, headers, "command", text, body.seen)


@operations.get(f"{PROJECT}/messages")
def list_messages(project: Opened, query: Paging) -> Page[MessageView]:
    """List what people have said to a project, newest first. The oldest is its requirement."""
    messages = project.folder.messages()
    return newest_first(range(len(messages)), query, lambda place: _view(messages[place], place, project.state))


async def _in_repository(bot: GitHubBot | None, repository: str, request: NewProject) -> Project:
    if bot is None:
        raise invalid(("repository", "This DevLoop has no GitHub App. Leave it out, or set one up"))
    try:
        return await uninterrupted(bot.operator.start(repository, request))  # an issue must not be left without it
    except UsageError as error:
        raise invalid(("repository", str(error))) from None


async def _deliver(
    projects: Projects, project: Opened, headers: Repeatable, kind: MessageKind, text: str, seen: Seen | None = None
) -> MessageView:
    message_id = "api-" + (digest(headers.key).removeprefix("sha256:") if headers.key else uuid.uuid4().hex)
    if not project.state.project.ended:
        message = Message(id=message_id, kind=kind, author=_AUTHOR, text=text, at=projects.now(), seen=seen)
        await projects.send(project.id, message)
    for place, stored in enumerate(await asyncio.to_thread(project.folder.messages)):
        if stored.id == message_id:  # this one, or the first with its key, which may be what ended the project
            _refuse_another_text(stored, text)
            return await asyncio.to_thread(_view, stored, place, project.state)
    status = project.state.project.status
    raise Refused("project_ended", f"{project.id} is {status}, so it takes no more messages. Start a new project.")


def _check(text: str, what: str, field: str = "text") -> None:
    try:
        check_text(text, what)
    except UsageError as error:
        raise invalid((field, str(error))) from None


def _refuse_another_text(stored: Message, text: str) -> None:
    if stored.text != redact_text(text):
        raise Refused("key_reused", "This Idempotency-Key was used before, with another text. Use a new key.")


def _view(message: Message, place: int, state: Snapshot) -> MessageView:
    return MessageView(**dict(message), read=place < state.progress.messages_read, html=as_html(message.text))
