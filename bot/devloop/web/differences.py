"""Compares two Markdown texts line by line."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from markdown_it import MarkdownIt

from devloop.web.views import DiffLine, Hunk

_CONTEXT_LINES = 2


def hunks(old: str, new: str) -> list[Hunk]:
    before, after, headings = _lines(old), _lines(new), _headings(new)
    found = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        lines = []
        for tag, old_start, old_end, start, end in group:
            if tag != "equal":
                lines += [DiffLine(op="removed", text=text) for text in before[old_start:old_end]]
            lines += [DiffLine(op="same" if tag == "equal" else "added", text=text) for text in after[start:end]]
        changed_at = next(start for tag, _, _, start, _ in group if tag != "equal")
        above = (heading for line, heading in reversed(headings) if line < changed_at)
        found.append(Hunk(heading=next(above, ""), lines=lines))
    return found


def _lines(text: str) -> list[str]:
    """Split a text into lines as Markdown counts them."""
    return re.split(r"\r\n|\r|\n", text.removesuffix("\n")) if text else []


def _headings(text: str) -> Sequence[tuple[int, str]]:
    """List the headings with their line numbers. A comment in a block of code is none."""
    tokens = MarkdownIt().parse(text)
    return [
        (token.map[0], "".join(part.content for part in words.children or []))
        for token, words in pairwise(tokens)
        if token.type == "heading_open" and token.map
    ]
