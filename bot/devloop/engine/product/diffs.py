"""Reads git's unified diffs, to show a change amid the code around it and to follow lines that it moved. No I/O."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from devloop.engine.product.definitions import Span, definitions, innermost, joined, size

_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n")
_FILE = re.compile(r"(?m)^(?=diff --git )")
_PATH = re.compile(r"(?m)^\+\+\+ b/(.*?)\t?$")
_REPEATS_THE_PATH = re.compile(r"(?m)^(?:index |--- |\+\+\+ ).*\n")
_LONGEST_DEFINITION = 2500


@dataclass(frozen=True)
class Hunk:
    old: Span
    new: Span
    text: str

    @property
    def edited(self) -> list[int]:
        """Returns the new numbers of the lines that were added, and of those that follow a removal."""
        numbers, number = [], self.new[0]
        for line in self.text.split("\n"):
            if line[:1] in ("+", "-"):
                numbers.append(number)
            number += line[:1] in ("+", " ")
        return numbers


def hunks(diff: str) -> list[Hunk]:
    """Returns the hunks of one file's diff."""

    def span(first: str, count: str | None) -> Span:
        return int(first), int(first) + int(count or 1) - 1

    parts = _HUNK.split(diff)
    return [
        Hunk(span(*parts[at : at + 2]), span(*parts[at + 2 : at + 4]), parts[at + 4]) for at in range(1, len(parts), 5)
    ]


def moved(span: Span, changes: Sequence[Hunk]) -> Span:
    """Returns where lines of the old file are in the new one."""

    def shift(line: int) -> int:
        return next((each.new[1] - each.old[1] for each in reversed(changes) if each.old[1] <= line), 0)

    return max(span[0] + shift(span[0] - 1), 1), max(span[1] + shift(span[1]), 1)


def with_surroundings(diff: str, new_files: Mapping[str, Sequence[str]], room: int) -> str:
    """Widens the hunks of these files to the short definitions that they edit, by at most `room` characters in all."""
    parts = []
    for part in filter(None, _FILE.split(diff)):
        head, _, _ = part.partition("\n@@ ")
        body = part[len(head) + 1 :]
        if (path := _PATH.search(head)) and (lines := new_files.get(path[1])):
            wider = _widened(hunks(body), lines, room)
            room, body = room - max(len(wider) - len(body), 0), wider
        parts.append(_REPEATS_THE_PATH.sub("", f"{head.rstrip()}\n") + body)
    return "".join(parts).rstrip("\n")


def _widened(changes: Sequence[Hunk], lines: Sequence[str], room: int) -> str:
    found, spans = definitions(lines), [each.new for each in changes]
    around = {(it.first, it.last) for each in changes for line in each.edited if (it := innermost(found, line))}
    for span in sorted(around, key=lambda each: (size(lines, each), each)):
        cost = sum(size(lines, each) for each in joined([*spans, span])) - sum(size(lines, it) for it in joined(spans))
        if cost <= min(room, _LONGEST_DEFINITION):
            spans, room = [*spans, span], room - cost
    by_first, text = {each.new[0]: each for each in changes}, []
    for number, last in joined(spans):
        outer = [each.name for each in found if each.first < number <= each.last]
        text.append(f"@@ lines {number}-{last} @@ {'.'.join(outer)}".rstrip() + "\n")
        while number <= last:
            hunk = by_first.get(number)
            text.append(hunk.text if hunk else f" {lines[number - 1]}\n")
            number = hunk.new[1] + 1 if hunk else number + 1
    return "".join(text)
