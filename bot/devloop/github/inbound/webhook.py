"""Checks a webhook's signature, and picks out the deliveries that concern DevLoop."""

import hmac
from collections.abc import Mapping

import structlog
from pydantic import BaseModel, Field, ValidationError

from devloop.github.api.payloads import InstallationEvent, IssueEvent, RepoEvent
from devloop.records.base import Record

log = structlog.get_logger()

MAX_PAYLOAD_BYTES = 25 * 2**20  # GitHub sends none larger

Event = IssueEvent | RepoEvent | InstallationEvent

_WANTED: dict[str, tuple[type[Event], set[str | None]]] = {
    "issues": (IssueEvent, {"opened", "edited", "labeled", "closed", "reopened", "transferred", "deleted", "unlocked"}),
    "issue_comment": (IssueEvent, {"created", "deleted"}),
    "pull_request_review": (IssueEvent, {"submitted"}),
    "pull_request_review_comment": (IssueEvent, {"created"}),
    "pull_request": (RepoEvent, {"closed", "reopened", "synchronize", "converted_to_draft", "ready_for_review"}),
    "check_run": (RepoEvent, {"completed"}),
    "status": (RepoEvent, {None}),
    "push": (RepoEvent, {None}),
    "repository": (RepoEvent, {"renamed", "transferred", "unarchived", "publicized", "privatized"}),
    "installation": (InstallationEvent, {"created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"}),
    "installation_repositories": (InstallationEvent, {"added"}),
}


class BadSignature(Exception):
    """The request is not GitHub's, or the two sides have different secrets."""


class BadDelivery(Exception):
    """The request is signed, but is no webhook."""


class Delivery(Record):
    id: str
    name: str
    event: Event = Field(union_mode="left_to_right")

    @property
    def queue(self) -> str:
        """Name the delivery's queue. Those of one queue are handled one after another."""
        if isinstance(self.event, IssueEvent):
            return queue_of(self.event.repository.id, self.event.issue.number)
        if isinstance(self.event, RepoEvent):
            return f"repository-{self.event.repository.id}"
        return f"installation-{self.event.installation.id}"


def queue_of(repo_id: int, number: int) -> str:
    return f"thread-{repo_id}-{number}"


class _Envelope(BaseModel):
    action: str | None = None


def check_signature(headers: Mapping[str, str], body: bytes, secret: str) -> None:
    """Raise BadSignature unless the body is signed with SHA-256. gidgethub's check would also take SHA-1."""
    given = headers.get("X-Hub-Signature-256", "")
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    if not (given.isascii() and hmac.compare_digest(given, expected)):
        raise BadSignature("X-Hub-Signature-256 is missing, or was not made with this server's webhook secret.")


def identify(headers: Mapping[str, str]) -> tuple[str, str]:
    """Give the delivery's id, and the name of its event."""
    name, delivery_id = headers.get("X-GitHub-Event"), headers.get("X-GitHub-Delivery")
    if not (name and delivery_id and delivery_id.isascii()):
        raise BadDelivery("X-GitHub-Event and X-GitHub-Delivery are needed.")
    return delivery_id, name


def is_wanted(name: str, action: str | None) -> bool:
    return name in _WANTED and action in _WANTED[name][1]


def read_delivery(delivery_id: str, name: str, body: bytes) -> Delivery | None:
    """Parse a webhook, or return None if there is nothing to do about it. Raises BadDelivery."""
    try:
        if (event := _wanted_event(name, body)) is None:
            return None
    except ValidationError as error:
        problem = error.errors()[0]
        if [each["loc"] for each in error.errors()] == [("installation",)]:
            log.warning("webhook.not_the_apps", fix="Remove the repository's own webhook; the App has one.")
            return None
        where = ".".join(map(str, problem["loc"])) or "body"
        raise BadDelivery(f"This is not a GitHub App's JSON payload. {where}: {problem['msg']}.") from None
    if isinstance(event, IssueEvent):
        if (name.endswith("_comment"), name == "pull_request_review") != (bool(event.comment), bool(event.review)):
            raise BadDelivery("The payload is not of the event that X-GitHub-Event names.")
        if not _matters(event):
            return None
    if isinstance(event, RepoEvent) and event.checked_commit and not _may_be_our_commit(event):
        return None
    return Delivery(id=delivery_id, name=name, event=event)


def _wanted_event(name: str, body: bytes) -> Event | None:
    """Parse an event that is of use. Raises ValidationError, but not for the shape of any other."""
    try:
        event = _WANTED[name][0].model_validate_json(body)
    except (KeyError, ValidationError):
        if is_wanted(name, _Envelope.model_validate_json(body).action):
            raise
        return None
    return event if is_wanted(name, event.action) else None


def _matters(event: IssueEvent) -> bool:
    if event.comment and event.action == "deleted":
        return event.comment.user is not None and event.comment.user.is_bot  # it may be the status comment
    if event.is_pull_request and not (event.issue.user and event.issue.user.is_bot):
        return False
    return not event.sender.is_bot or event.action in ("closed", "reopened", "transferred", "deleted", "unlocked")


def _may_be_our_commit(event: RepoEvent) -> bool:
    """Rules out most of a busy repository's checks, and DevLoop's own, before anything is stored."""
    if run := event.check_run:
        return not run.name.startswith("DevLoop") and (run.check_suite.head_branch or "devloop").startswith("devloop")
    return not event.branches or any(branch.name.startswith("devloop") for branch in event.branches)
