"""Reads a log from its end."""

import os
from pathlib import Path

_BLOCK = 64 * 1024


class NoSuchLine(ValueError):
    """No line begins at the offset that was given."""


def last_lines(path: Path, count: int, before: int | None = None) -> list[tuple[int, bytes]]:
    """Returns whole lines with their offsets, the last one first. `before` is an offset from an earlier call."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if before and (before > size or os.pread(file.fileno(), 1, before - 1) != b"\n"):
            raise NoSuchLine(before)
        start, text = size if before is None else before, b""
        while start and text.count(b"\n") <= count:
            length = min(start, max(_BLOCK, len(text)))
            start -= length
            text = os.pread(file.fileno(), length, start) + text
    lines = []
    for line in text.split(b"\n")[:-1]:  # what follows the last newline is torn, or being written
        lines.append((start, line))
        start += len(line) + 1
    return lines[::-1][:count]
