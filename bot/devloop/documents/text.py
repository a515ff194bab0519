"""Makes people's and models' text fit for any document."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

_DEEPEST_MARKUP = 16
_PICTURES = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"} | {0x7F: 0x2421}
_NO_PICTURE = re.compile("[\x80-\x9f\ud800-\udfff\ufffe\uffff]")
_CODE_SPANS = MarkdownIt("zero").enable("backticks")


def visible(text: str) -> str:
    """Shows each control character as its picture, since parsers drop or refuse them."""
    return _NO_PICTURE.sub("\ufffd", re.sub(r"\r\n?", "\n", text).translate(_PICTURES))


def spans(text: str) -> list[tuple[str, bool]]:
    """Splits a short text into pieces, and says whether each was in backticks.

    No other markup counts: `__init__` is a name.
    """
    if "`" not in text:
        return [(visible(text), False)]
    [line] = _CODE_SPANS.parseInline(visible(text))
    return [(token.content, token.type == "code_inline") for token in line.children or []]


def markdown_parser(*, html: bool = False) -> MarkdownIt:
    """Returns a parser of CommonMark with tables.

    The time that a run of brackets takes grows with the nesting allowed.
    """
    return MarkdownIt("js-default", {"html": html, "maxNesting": _DEEPEST_MARKUP + 2})


def flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    return (part for token in tokens for part in [token, *(token.children or [])])


def is_too_deep(tokens: Sequence[Token]) -> bool:
    """Says whether the markup is nested too deeply.

    An HTML parser gives up on the rest of a page after a few hundred nested tags.
    """
    return any(token.level > _DEEPEST_MARKUP for token in flattened(tokens))
