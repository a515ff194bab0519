"""What a failed model request means: whether waiting can help, and what to tell the person."""

import re
from collections.abc import Mapping

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelInvalidResponseError,
    ModelNotFoundError,
    ModelQuotaExceededError,
    ModelRequestRejectedError,
)

from devloop.agents.choice import ModelChoice
from devloop.records.text import one_line

_LONGEST_BACK_OFF_S = 60

# Compatible servers share no error codes, and some send these as a 500.
_TOO_LONG = re.compile(
    r"(?i)exceed.{0,40}context (size|window|length|limit)|context (size|window|length).{0,40}(exceed|of only)"
    r"|reached context length|(prompt|input) is too long"
)
_NO_TOOLS = re.compile(
    r"(?i)(not support|n't support|unsupported|unknown (field|param)|unrecognized|no endpoints).{0,40}"
    r"\b(tool|function.call)|\b(tools?|tool_choice|function.calling)\b.{0,40}"
    r"(not supported|not permitted|not enabled|requires --)"
)


def is_too_long(error: ModelAPIError) -> bool:
    if isinstance(error, ModelContextWindowExceededError) or _status(error) == 413:
        return True
    return _status(error) != 429 and bool(_TOO_LONG.search(_words(error)))


def refuses_tools(error: ModelAPIError) -> bool:
    return bool(_NO_TOOLS.search(_words(error)))


def may_pass(error: ModelAPIError) -> bool:
    if isinstance(error, ModelQuotaExceededError | ModelRequestRejectedError | ModelInvalidResponseError):
        return False
    if is_too_long(error) or refuses_tools(error):
        return False
    return (status := _status(error)) is None or status in (408, 409, 429) or status >= 500


def was_free(error: BaseException) -> bool:
    """Whether the request was turned away, or never sent, so that no model worked on it."""
    if isinstance(error, ModelHTTPError):
        return not error.in_stream
    return isinstance(error, ModelConnectionError) and error.phase in ("pool", "connect")


def back_off_s(error: ModelAPIError, failures: int, patience_left_s: float) -> float | None:
    """How long to wait after this many failures in a row, or None if it is no use."""
    asked_s = error.retry_after or 0
    if not may_pass(error) or patience_left_s <= 0 or asked_s > patience_left_s:
        return None
    return min(max(asked_s, min(1 << (failures - 1), _LONGEST_BACK_OFF_S)), patience_left_s)


def explain(error: ModelAPIError, choice: ModelChoice, waited_s: float) -> str:
    status = _status(error)
    if status == 401:  # what the provider says is left out: it may quote part of the key
        return f"The key in {choice.key_variable} was refused for {choice} (HTTP 401). Set a valid key."
    said = _words(error).replace(choice.api_key.strip(), "[key]") if choice.api_key.strip() else _words(error)
    return f"{_cause(error, choice, waited_s)}{f' (HTTP {status})' if status else ''}: {one_line(said, 600)}"


def _cause(error: ModelAPIError, choice: ModelChoice, waited_s: float) -> str:
    match error:
        case ModelQuotaExceededError():
            return f"The account of the key in {choice.key_variable} has no credit left for {choice}"
        case ModelAuthenticationError():
            return f"The key in {choice.key_variable} may not use {choice}"
        case _ if refuses_tools(error):
            return f"The server of {choice} refuses tool calls. Set DEVLOOP_MODEL_TOOL_CALLS=text"
        case _ if isinstance(error, ModelNotFoundError) or _status(error) == 404:
            return f"The model {choice} was not found. Check its name{' and base URL' if choice.base_url else ''}"
        case _ if is_too_long(error):
            return f"The conversation is longer than {choice} can read"
        case _ if not may_pass(error):
            return f"The request to {choice} failed"
    asked = f", and asks for {error.retry_after:g} s more" if error.retry_after else ""
    trouble = "can't be reached" if isinstance(error, ModelConnectionError) else "is unavailable"
    return f"The model {choice} {trouble} after {waited_s:g} s of waiting{asked}"


def _status(error: ModelAPIError) -> int | None:
    return error.status_code if isinstance(error, ModelHTTPError) else None


def _words(error: ModelAPIError) -> str:
    body = error.body
    for key in ("error", "message"):  # Anthropic's SDK keeps the outer `error`; OpenAI's takes it off
        body = body.get(key, body) if isinstance(body, Mapping) else body
    return str(body or error.message)
