"""Prepares people's and models' text for a page: code as highlighted pieces, and Markdown as inert HTML. It blocks."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import PurePosixPath

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token as MarkdownToken
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

Piece = tuple[str, str]  # its style, which is empty for plain text, and its text

MAX_MARKDOWN_CHARACTERS = 20_000
_MAX_DEPTH = 15  # the parser drops what is nested much deeper
_MAX_LEXED_CHARACTERS, _MAX_LEXED_LINE, _LEXING_S = 200_000, 1000, 0.5
_STYLES = {
    Comment: "comment",
    String: "string",
    Number: "number",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Tag: "keyword",
    Name.Builtin: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Decorator: "name",
    Name.Attribute: "name",
}
# Control characters, and those that turn the direction of writing, can make code read as what it is not.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_TAGS = {"p", "br", "hr", "em", "strong", "s", "code", "pre", "a", "ul", "ol", "li", "blockquote"}
_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def highlighted(path: str, content: bytes) -> list[list[Piece]]:
    """Splits a file into lines, as git counts them, and those into pieces. What takes too long is left plain."""
    if not content:
        return []
    text = content.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n") + "\n"
    lines: list[list[Piece]] = [[]]
    for style, piece in _pieces(path, _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)):
        for index, part in enumerate(piece.split("\n")):
            if index:
                lines.append([])
            if part:
                line = lines[-1]
                line.append((style, line.pop()[1] + part if line and line[-1][0] == style else part))
    return lines[:-1]


def _pieces(path: str, text: str) -> Iterator[Piece]:
    done, deadline = 0, time.monotonic() + _LEXING_S
    for kind, piece in _tokens(path, text):
        if time.monotonic() > deadline or not text.startswith(piece, done):  # some lexers lose or reorder text
            break
        done += len(piece)
        yield _style(kind), piece
    yield "", text[done:]


@cache
def _style(kind: _TokenType) -> str:
    return next((style for parent, style in _STYLES.items() if is_token_subtype(kind, parent)), "")


def _tokens(path: str, text: str) -> Iterator[tuple[_TokenType, str]]:
    if len(text) > _MAX_LEXED_CHARACTERS or max(map(len, text.split("\n"))) > _MAX_LEXED_LINE:
        return
    try:
        lexer = get_lexer_for_filename(PurePosixPath(path).name)
    except ClassNotFound:
        return
    yield from ((kind, piece) for _, kind, piece in lexer.get_tokens_unprocessed(text))


def as_html(markdown: str, *, breaks: bool = True) -> str | None:
    """Renders Markdown with no markup of the writer's and no image, or returns None if it is too long or too deep."""
    return _html(markdown, breaks=breaks) if len(markdown) <= MAX_MARKDOWN_CHARACTERS else None


@lru_cache(maxsize=256)
def _html(markdown: str, *, breaks: bool) -> str | None:
    parser = MarkdownIt("js-default", {"breaks": breaks}).disable(["image", "reference"])
    tokens = parser.parse(markdown)
    if any(token.level > _MAX_DEPTH for token in tokens):
        return None
    _adapt(tokens)
    return nh3.clean(
        parser.renderer.render(tokens, parser.options, {}),
        tags=_TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        allowed_classes={"p": {"subtitle"}},
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto"},
        url_relative="deny",
    )


def _adapt(tokens: Sequence[MarkdownToken]) -> None:
    """Keeps headings out of the page's outline, and the underscores in names such as `__init__.py`."""
    for token in chain(tokens, *(each.children or [] for each in tokens)):
        if token.type.startswith("heading_"):
            token.tag, token.attrs = "p", {"class": "subtitle"} if token.nesting > 0 else {}
        elif token.markup == "__":
            token.type, token.content = "text", token.markup
