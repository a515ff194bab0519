"""Prints words for the terminal. People's and models' text is printed as text: no markup, no control codes."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from devloop.records.messages import Notice
from devloop.records.state.project import Usage

_CONTROL_CODES = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL_CODES.sub("", text)


def person() -> str:
    """Names whoever is at the terminal."""
    return os.environ.get("USER") or "operator"


@dataclass(frozen=True)
class SayCommand:
    """Spells how to say something to one project from a shell."""

    project_id: str
    data_dir: Path | None  # if it was given as a flag

    def __call__(self, words: str) -> str:
        flag = ["--data-dir", str(self.data_dir.expanduser().resolve())] if self.data_dir else []
        return shlex.join(["devloop", "say", *flag, self.project_id, words or "YOUR WORDS"])


def notice_text(notice: Notice, how_to_say: Callable[[str], str]) -> str:
    lines = [notice.headline, *(f"  {line}" for line in notice.lines)]
    lines += [f"  | {line}" for line in notice.log.splitlines()]
    for suggestion in notice.suggestions:
        lines += [f"  {suggestion.effect[:1].upper()}{suggestion.effect[1:]}:", f"    {how_to_say(suggestion.type)}"]
    return printable("\n".join(lines))


def usage_text(usage: Usage) -> str:
    cost = f", {usage.cost_text()}" if usage.requests else ""
    return f"{usage.tokens:,} tokens in {usage.requests} request{'s' * (usage.requests != 1)}{cost}"


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
