"""Putting people's and models' words into a comment, where they must stay text."""

import re
from collections.abc import Callable, Sequence

from devloop.records.text import fenced, inert, one_line

MAX_COMMENT_CHARACTERS = 65_536

_WORD_JOINER = "\u2060"
# An underscore within a word is no emphasis, and a backslash before it would spoil an address.
_MARKUP = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([-+=#>:]|(?<=\d)[.)](?= |$))")
_COMMAND = re.compile(r"^([ \t]*)(?=[/／][\w-]+(?:\s|$))", re.MULTILINE)


def text(words: str, limit: int) -> str:
    """One line that renders as it reads."""
    line = inert(one_line(words, limit))
    # A bare address takes a following backslash for its own, so these two are written as entities.
    line = re.sub(r"&(?=#?\w+;)", "&amp;", line).replace("<", "&lt;")
    line = _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
    return re.sub(r"^/", r"\\/", line).replace("／", f"{_WORD_JOINER}／")


def paragraph(words: str) -> str:
    return "\n".join(text(line, len(line) + 1) for line in words.splitlines()).strip()


def code(words: str, limit: int = 200) -> str:
    line = inert(one_line(words, limit))
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def code_block(log: str) -> str:
    """Inert too, because a reply by email quotes it as plain text, and other bots know no fences."""
    printable = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]", "", log).strip("\n")
    return fenced(_COMMAND.sub(rf"\1{_WORD_JOINER}", inert(printable)), "text")


def fits(body: str, limit: int) -> bool:
    """GitHub doesn't say how it counts an emoji, so it counts as two."""
    return len(body.encode("utf-16-le")) // 2 <= limit


def blocks(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def marked(key: str, body: str) -> str:
    """The hidden marker by which DevLoop knows a comment that it has already posted."""
    return f"<!-- devloop:{key} -->\n\n{body}"


def marker_key(body: str) -> str | None:
    found = re.match(r"<!-- devloop:(\S+) -->", body)
    return found[1] if found else None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def bullets(items: Sequence[str], most: int) -> str:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return "\n".join(f"- {item}" for item in [*items[:most], *rest])


def names(items: Sequence[str], most: int, separator: str = ", ") -> str:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*(code(item, 120) for item in items[:most]), *rest])


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> str:
    """The cells are Markdown. A bar ends a cell even within code, unless it is escaped."""
    rest = [[f"and {len(rows) - most:,} more", *[""] * (len(headings) - 1)]] if len(rows) > most else []
    lines = [headings, ["---"] * len(headings), *rows[:most], *rest]
    return "\n".join("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line) + " |" for line in lines)


def section(heading: str, *parts: str) -> str:
    return blocks(f"### {heading}", *parts) if any(parts) else ""


def within(limit: int, render: Callable[[int], str]) -> str:
    """`render` is given the most items that a list may show. Gives the fullest text that fits."""
    return next(body for most in (200, 60, 20, 6, 2, 0) if fits(body := render(most), limit) or not most)
