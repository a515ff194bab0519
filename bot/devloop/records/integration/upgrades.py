"""Says whether a new version reads the last version's data as that version did."""

import re
from collections import Counter
from html import unescape

from pydantic import JsonValue

from devloop.records.integration.cases import Observed, Reread
from devloop.records.integration.matching import MATCHERS, mismatch, parsed
from devloop.records.text import one_line

_TAG = re.compile(r"<[^<>]*>")
_STACK_TRACE = re.compile(r"(?m)^Traceback \(most recent call last\)|^panic: |^\s+at .*:\d+:\d+\)?$")
_NOT_STARTED = 126  # from here up, an exit code is the shell's or a signal's
_ANYTHING: dict[str, JsonValue] = {"$absent": False}


def is_crash(step: Observed, log: str) -> bool:
    """Tells a crash from a refusal: a 5xx, no reply at all, a signal, or a command's stack trace."""
    if step.status is None:
        return "{{" not in (step.error or "")  # a placeholder that can't be filled only follows from other data
    if step.call.startswith("$ "):
        return step.status >= _NOT_STARTED or (step.status != 0 and _STACK_TRACE.search(log) is not None)
    return step.status >= 500


def difference(read: Reread) -> str | None:
    """Says what a read no longer gives.

    It is held only to what the stored data caused and what was steady: so not to what the last version answered on
    empty data too, nor to what differed between its two answers. What is added, and the order of a list, are free.
    """
    (first, second), after = read.before, read.after
    if first.status is None or first.status != second.status or not _succeeded(first):
        return None
    if after.status is None:
        return after.error or "nothing came back"
    if after.status != first.status:
        return (
            f"it gave {'exit code' if first.call.startswith('$ ') else 'status'} {first.status}, and now {after.status}"
        )
    on_empty = read.on_empty_data.body if read.on_empty_data.status == first.status else None
    one, other, empty, now = map(parsed, (first.body, second.body, on_empty, after.body))
    if not (isinstance(one, str) and isinstance(other, str)):
        return mismatch(_demand(one, other, empty), now)
    lost = (_words(one) & _words(other)) - _words(empty) - _words(now)
    return f"it no longer gives {one_line(', '.join(lost), 200)}" if lost else None


def _succeeded(step: Observed) -> bool:
    return step.status == 0 if step.call.startswith("$ ") else (step.status or 0) < 400


def _demand(one: JsonValue, other: JsonValue, empty: JsonValue) -> JsonValue:
    """Returns an expectation that holds what two answers share, and the answer on empty data lacks."""
    if one == empty:
        return _ANYTHING
    if isinstance(one, dict) and isinstance(other, dict):
        usual = empty if isinstance(empty, dict) else {}
        shared = [name for name in one if name in other and name not in MATCHERS]
        fields = {name: _demand(one[name], other[name], usual.get(name)) for name in shared}
        return {name: demand for name, demand in fields.items() if demand is not _ANYTHING} or _ANYTHING
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return {"$unordered": [_demand(mine, theirs, None) for mine, theirs in zip(one, other, strict=True)]}
    return one if one == other else _ANYTHING


def _words(body: JsonValue) -> Counter[str]:
    """Counts the words of a text, without its markup."""
    text = "" if body is None else str(body)
    return Counter(re.findall(r"\w+", unescape(_TAG.sub(" ", text))))
