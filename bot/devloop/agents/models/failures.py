"""Says what a failed model request means, for every back end: whether waiting can help, and what to tell the person."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelFeatureUnsupportedError,
    ModelHTTPError,
    ModelInvalidResponseError,
    ModelQuotaExceededError,
    ModelRequestRejectedError,
)

from devloop.agents.models.choice import ModelChoice
from devloop.records.text import one_line

Kind = Literal[
    "unreachable",
    "unavailable",
    "too_long",
    "refusal",
    "no_tools",
    "no_store",
    "no_credit",
    "bad_key",
    "set_up",
    "forbidden",
    "not_found",
    "bad_request",
]

_LONGEST_BACK_OFF_S = 60

# Compatible servers share no error codes, and some send these as a 500.
_TOO_LONG = re.compile(
    r"(?i)exceed.{0,40}context.(size|window|length|limit)|context.(size|window|length).{0,40}(exceed|of only)"
    r"|(reached|maximum) context length|(prompt|input) is too long|reduce the length of the messages"
    r"|exceeds the maximum number of tokens"
)
_OVER_THE_RATE = re.compile(r"(?i)request too large")  # one request alone is more than a minute's allowance
_NO_TOOLS = re.compile(
    r"(?i)(not support|n't support|unsupported|unknown (field|param)|unrecognized|no endpoints).{0,40}"
    r"\b(tool|function.call)|\b(tools?|tool_choice|function.calling)\b.{0,40}"
    r"(not supported|not permitted|not enabled|requires --)"
)
_NO_IMAGES = re.compile(r"(?i)image input|not a multimodal model")  # local servers say so with a 500
_UNWANTED = r"unknown|unrecognized|unsupported|unexpected|not (permitted|allowed|supported)"
_NO_STORE = re.compile(rf"(?i)({_UNWANTED}).{{0,60}}\bstore\b|\bstore\b.{{0,60}}({_UNWANTED})")
_NO_CREDIT = re.compile(r"(?i)insufficient_quota|billing_(error|hard_limit)|credit.balance|(spend|usage).limit")
# Google says so with a 400, and AWS with a 403.
_BAD_KEY = re.compile(
    r"(?i)API_KEY_INVALID|API key (not valid|expired)|UnrecognizedClient|InvalidSignature|ExpiredToken"
    r"|Invalid API Key format|make sure your API Key is valid"
)
_FILTERED = re.compile(r'"(content_filter|content_policy_violation|flagged_input)"|violating our usage policy')
# For an error within a stream, the status that it would have had before the stream began.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
_BY_STATUS: dict[int, Kind] = {401: "bad_key", 402: "no_credit", 403: "forbidden", 404: "not_found", 413: "too_long"}
_BY_STOP_REASON: dict[str, Kind] = {
    **dict.fromkeys(("refusal", "content_filter"), "refusal"),
    **dict.fromkeys(("model_context_window_exceeded", "model_length"), "too_long"),
    **dict.fromkeys(("error", "failed", "cancelled", "abort", "insufficient_system_resource"), "unavailable"),
}


@dataclass(eq=False)
class Failure(Exception):
    """Describes one request that gave no reply to act on.

    Its text may quote the key, so people get it only as explained.
    """

    kind: Kind
    said: str
    status: int | None = None
    body: object = None
    retry_after_s: float = 0
    lost_s: float = 0  # spent waiting for a provider that had gone silent
    was_free: bool = False  # it was turned away, or never sent, so no model worked on it

    @property
    def may_pass(self) -> bool:
        return self.kind in ("unreachable", "unavailable")


def of_client_error(error: ModelAPIError) -> Failure:
    """Reads what an HTTP client raised."""
    if isinstance(error, ModelHTTPError):
        failure = of_error_body(error.body or "", error.status_code)
        failure.retry_after_s, failure.was_free = error.retry_after or 0, not error.in_stream
        if isinstance(error, ModelContextWindowExceededError):
            failure.kind = "too_long"
        elif isinstance(error, ModelQuotaExceededError) and failure.kind == "bad_request":
            failure.kind = "no_credit"
        return failure
    if isinstance(error, ModelAuthenticationError):
        return Failure("bad_key", error.message, was_free=True)
    if isinstance(error, ModelConnectionError):
        never_sent = error.phase in ("pool", "connect")
        return Failure("unreachable", _system_error(error) or error.message, was_free=never_sent)
    is_lasting = isinstance(error, ModelRequestRejectedError | ModelInvalidResponseError)
    never_sent = isinstance(error, ModelFeatureUnsupportedError)
    return Failure("bad_request" if is_lasting else "unavailable", error.message, was_free=never_sent)


def of_error_body(body: object, status: int | None = None) -> Failure:
    """Reads a provider's error, which has no status if it came within a stream."""
    error = (
        body.get("error", body.get("Error", body)) if isinstance(body, Mapping) else body
    )  # some SDKs have taken this off
    fields = error if isinstance(error, Mapping) else {}
    status = status or _implied_status(str(fields.get("code")), str(fields.get("type")))
    kind = _kind(status, json.dumps(error, ensure_ascii=False, default=str))
    return Failure(
        kind, str(fields.get("message") or fields.get("Message") or error), status, {"type": "error", "error": error}
    )


def of_stop_reason(reason: str, refusal: str) -> Failure | None:
    """Reads how a reply ended. `refusal` holds the provider's words, if it gave any."""
    if refusal:
        return Failure("refusal", refusal)
    kind = _BY_STOP_REASON.get(reason)
    return Failure(kind, f'The reply ended with "{reason}".') if kind else None


def back_off_s(failure: Failure, failures: int, patience_left_s: float) -> float | None:
    """Gives the time to wait after this many failures in a row, or None if waiting is no use."""
    if not failure.may_pass or patience_left_s <= 0 or failure.retry_after_s > patience_left_s:
        return None
    return min(max(failure.retry_after_s, min(1 << (failures - 1), _LONGEST_BACK_OFF_S)), patience_left_s)


def explain_wait(failure: Failure, choice: ModelChoice) -> str:
    """Says why a call is waiting. It holds no count, so that it stays the same while the cause does."""
    return f"The model {choice} at {choice.address} {_trouble(failure)}{_quoted(failure, choice, 200)}"


def explain_stop(failure: Failure, choice: ModelChoice, waited_s: float) -> str:
    """Says why a request was given up."""
    whose = f"T{choice.credentials[1:]}"
    if failure.kind == "bad_key":  # what the provider says is left out: it may quote part of the key
        status = f" (HTTP {failure.status})" if failure.status else ""
        return f"{whose} was refused for {choice}{status}. Set a valid key."
    quoted = _quoted(failure, choice, 600)
    if failure.may_pass:
        asked = f", and asks for {failure.retry_after_s:g} s more" if failure.retry_after_s else ""
        waited = f"after {waited_s:g} s of waiting{asked}"
        return f"The model {choice} {_trouble(failure)} {waited}{quoted} (at {choice.address})"
    causes: dict[Kind, str] = {
        "no_credit": f"The account of {choice.credentials} has no credit left for {choice}",
        "forbidden": f"{whose} may not use {choice}",
        "set_up": f"The provider of {choice} is not fully set up",
        "no_tools": f"The server of {choice} refuses tool calls. Set DEVLOOP_MODEL_TOOL_CALLS=text",
        "not_found": f"The model {choice} was not found. Check its name{' and base URL' if choice.base_url else ''}",
        "too_long": f"The conversation is longer than {choice} can read",
        "refusal": f"The model {choice} declined the task. Reword it, or choose another model. The provider says",
    }
    return causes.get(failure.kind, f"The request to {choice} failed") + quoted


def _kind(status: int | None, text: str) -> Kind:
    if _FILTERED.search(text):
        return "refusal"
    if status in (400, 403) and _BAD_KEY.search(text):
        return "bad_key"
    if status != 401 and _NO_TOOLS.search(text):  # some servers say so with a 404
        return "no_tools"
    if status in (404, 500) and _NO_IMAGES.search(text):
        return "bad_request"
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    # A mere rate limit may link to the page where limits are raised.
    if status in (None, 400, 429) and _NO_CREDIT.search(re.sub(r"https?://\S+", "", text)):
        return "no_credit"
    if (_OVER_THE_RATE if status == 429 else _TOO_LONG).search(text):
        return "too_long"
    if status in (400, 422) and _NO_STORE.search(text):
        return "no_store"
    return "unavailable" if status is None or status in (408, 409, 429) or status >= 500 else "bad_request"


def _implied_status(code: str, error_type: str) -> int | None:
    return int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUSES.get(code) or _STATUSES.get(error_type)


def _system_error(error: BaseException | None) -> str:
    """Finds the innermost cause that the system named. The clients' own words are often just "Connection error"."""
    if error is None:
        return ""
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    if found := _system_error(inner):
        return found
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return error.strerror or "" if isinstance(error, OSError) else ""


def _trouble(failure: Failure) -> str:
    return "can't be reached" if failure.kind == "unreachable" else "is unavailable"


def _quoted(failure: Failure, choice: ModelChoice, limit: int) -> str:
    said = one_line(choice.without_secrets(failure.said), limit)
    return (f" (HTTP {failure.status})" if failure.status else "") + (f": {said}" if said else "")
