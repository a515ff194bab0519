"""Fills `{{stepN.field}}` with a value from the body of an earlier step.

It runs in the sandbox, on the standard library.
"""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

_PLACEHOLDER = re.compile(r"\{\{\s*step(\d{1,9})((?:\.[^.{}\s]+)*)\s*\}\}")


class Unfilled(Exception):
    """A placeholder names something that no earlier step gave."""


def fill(value: Any, bodies: Sequence[Any]) -> Any:
    """Fill JSON. A placeholder that is a whole string keeps its value's type."""
    if isinstance(value, dict):
        return {fill_text(key, bodies): fill(item, bodies) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, bodies) for item in value]
    if not isinstance(value, str):
        return value
    whole = _PLACEHOLDER.fullmatch(value)
    return _look_up(whole, bodies) if whole else fill_text(value, bodies)


def fill_text(text: str, bodies: Sequence[Any], escape: Callable[[str, str], str] = lambda value, _: value) -> str:
    """Fills the placeholders in a text. `escape` is given each value, and the text that comes before it."""

    def filled(match: re.Match[str]) -> str:
        value = _look_up(match, bodies)
        return escape(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), text[: match.start()])

    return _PLACEHOLDER.sub(filled, text)


def fill_call(call: str, bodies: Sequence[Any]) -> str:
    """Fills a call so that each value stays one piece of data, in a URL or in a shell command."""
    return fill_text(call, bodies, _for_shell if call.startswith("$ ") else _for_url)


def _for_url(value: str, before: str) -> str:
    is_whole_target = len(before.split()) == 1 and before.endswith(" ")  # `GET {{step1.next}}`
    return value if is_whole_target else quote(value, safe="", errors="replace")


def _for_shell(value: str, before: str) -> str:
    """Steps out of any quotes that the placeholder stands in. Like `$(...)`, it drops final newlines."""
    open_quote = re.sub(r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*|.""", r"\1", before)
    return open_quote + shlex.quote(value.rstrip("\n")) + open_quote


def _look_up(match: re.Match[str], bodies: Sequence[Any]) -> Any:
    step = int(match[1])
    if not 1 <= step <= len(bodies):
        raise Unfilled(f"{match[0]} can't be filled: step {step} does not come before this one")
    value = bodies[step - 1]
    for key in match[2].split(".")[1:]:
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            raise Unfilled(f"{match[0]} can't be filled: the answer to step {step} has no {key!r} there")
    return value
