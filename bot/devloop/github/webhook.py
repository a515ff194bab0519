"""Checks a webhook's signature, and picks out the deliveries that concern DevLoop."""

import hmac
from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from devloop.github.payloads import IssueEvent
from devloop.records.base import Record

MAX_PAYLOAD_BYTES = 25 * 2**20  # GitHub sends none larger

_ACTIONS = {"issues": ("opened", "edited"), "issue_comment": ("created",)}


class BadSignature(Exception):
    """The request is not GitHub's, or the two sides have different secrets."""


class BadDelivery(Exception):
    """The request is signed, but is no webhook."""


class Delivery(Record):
    id: str
    name: str
    event: IssueEvent


class _Envelope(BaseModel):
    action: str | None = None


def check_signature(headers: Mapping[str, str], body: bytes, secret: str) -> None:
    """gidgethub's check would also take SHA-1."""
    given = headers.get("X-Hub-Signature-256", "")
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    if not (given.isascii() and hmac.compare_digest(given, expected)):
        raise BadSignature("X-Hub-Signature-256 is missing, or was not made with this server's webhook secret.")


def read_delivery(headers: Mapping[str, str], body: bytes) -> Delivery | None:
    """None if there is nothing to do about it."""
    name, delivery_id = headers.get("X-GitHub-Event"), headers.get("X-GitHub-Delivery")
    if not (name and delivery_id and delivery_id.isascii()):
        raise BadDelivery("X-GitHub-Event and X-GitHub-Delivery are needed.")
    try:
        if _Envelope.model_validate_json(body).action not in _ACTIONS.get(name, ()):
            return None
        event = IssueEvent.model_validate_json(body)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "body"
        raise BadDelivery(f"This is not a GitHub App's JSON payload. {where}: {problem['msg']}.") from None
    if (name == "issue_comment") != (event.comment is not None):
        raise BadDelivery("The payload is not of the event that X-GitHub-Event names.")
    if event.sender.is_bot or event.issue.pull_request is not None:
        return None
    return Delivery(id=delivery_id, name=name, event=event)
