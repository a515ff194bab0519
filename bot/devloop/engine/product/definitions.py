"""Finds the functions, classes and tests in source text of any usual language, by their first lines and indentation.

It only chooses what a model is shown, so a wrong guess costs a few lines or one more read.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Span = tuple[int, int]  # a first and a last line, counted from 1

KEYWORD = (
    r"^\s*(?:(?:export|default|async|pub|public|static)\s+)*"
    r"(?:def|class|function|func|type|interface|struct|fn)\s+(?:\([^)]*\)\s*)?"
)
_BEGINNING = re.compile(
    "|".join(
        [
            rf"{KEYWORD}(\w+)",
            r"^\s*(?:(?:export|const|let|var)\s+)*([\w.$]+)\s*[=:]\s*(?:async\s+)?(?:function\b|\([^()]*\)[^=()]*=>)",
            r"""^\s*(?:\w+\.)?(?:test|it|describe)\(['"`]([^'"`]+)""",
            r"^(?:\w+[ *]+)*(\w+)\([^;]*[,)({]$",  # as C has them
            r"^\s+(?:[\w<>\[\]]+ )*(?!(?:if|for|while|switch|catch|function)\b)(\w+)\([^;()]*\)[^;()=]*\{$",  # a method
        ]
    )
)
_INSIDE = re.compile(r"[)\]}{#]|end\b|\w+:$")  # may stand as far left as the first line, and still belong to it
_LONGEST_LINE = 300


@dataclass(frozen=True)
class Definition:
    name: str
    first: int
    last: int

    def holds(self, line: int) -> bool:
        return self.first <= line <= self.last


def definitions(lines: Sequence[str]) -> list[Definition]:
    """Returns the definitions in the order in which they begin, so an outer one comes before those in it."""
    found: list[Definition] = []
    unfinished: list[tuple[int, str, int]] = []  # indent, name and first line
    last = 0

    def finish(indent: int) -> None:
        while unfinished and unfinished[-1][0] >= indent:
            found.append(Definition(*unfinished.pop()[1:], last))

    for number, line in enumerate(map(str.rstrip, lines), 1):
        if not (text := line.lstrip()):
            continue
        indent = len(line) - len(text)
        if not _INSIDE.match(text):
            finish(indent)
        elif text[0] == "#":
            continue
        elif text[0] in ")]}":
            finish(indent + 1)
        last = number
        if len(line) <= _LONGEST_LINE and (match := _BEGINNING.match(line)):
            unfinished.append((indent, match[match.lastindex or 0], number))
    finish(0)
    return sorted(found, key=lambda each: each.first)


def is_beginning(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and bool(_BEGINNING.match(line.rstrip()))


def innermost(found: Iterable[Definition], line: int) -> Definition | None:
    return max((each for each in found if each.holds(line)), key=lambda each: each.first, default=None)


def size(lines: Sequence[str], span: Span) -> int:
    return sum(len(line) + 1 for line in lines[span[0] - 1 : span[1]])


def joined(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """Joins the spans that overlap, or have at most `gap` lines between them."""
    result: list[Span] = []
    for first, last in sorted(spans):
        if result and first <= result[-1][1] + gap + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return result
