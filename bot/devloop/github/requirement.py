"""An issue's title and body as a requirement: what its reader sees, and nothing that was left blank."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from devloop.github.directives import Directives, read_directives

_CODE_SPAN_OR_COMMENT = re.compile(r"(?<![`\\])(`+)(?!`)(?:(?!\n\n).)+?(?<!`)\1(?!`)|<!--", re.DOTALL)
_UNANSWERED_FIELD = re.compile(r"^### .*\n\n_No response_[ \t]*(?:\n+|\Z)", re.MULTILINE)
_BOX = re.compile(r"^\[[ xX]\](?=\s|$)")
_WORD = re.compile(r"\w+|\S")


def requirement(title: str, body: str | None) -> str:
    """The title is the first line."""
    return joined(" ".join(title.split()), directives(body).rest)


def directives(body: str | None) -> Directives:
    return read_directives(visible_text(body or ""))


def joined(title: str, body: str) -> str:
    return f"{title}\n\n{body}".rstrip()


def split(text: str) -> tuple[str, str]:
    title, _, body = text.partition("\n\n")
    return title, body


def visible_text(body: str) -> str:
    text = re.sub(r"\r\n?", "\n", body.removeprefix("\ufeff"))
    parts = (part if is_code else _tidied(part) for part, is_code in _blocks(text))
    return "".join(parts).lstrip("\n").rstrip()


def same_words(one: str, other: str) -> bool:
    """Says whether two texts differ at most in ticked boxes, white space and formatting. In code, all of it counts."""
    return one == other or list(_words(one)) == list(_words(other))


def _words(text: str) -> Iterator[str]:
    tokens = MarkdownIt("commonmark").disable("reference").parse(text)
    for index, token in enumerate(tokens):
        if token.children:
            if index > 1 and tokens[index - 2].type == "list_item_open":
                token.children[0].content = _BOX.sub("", token.children[0].content)
            yield from (word for child in token.children for word in _inline_words(child))
        elif token.content:
            yield token.content.rstrip("\n")
        elif token.type == "ordered_list_open" and token.attrs:  # as in "404. Not found"
            yield str(token.attrs["start"])


def _inline_words(token: Token) -> list[str]:
    if token.type == "code_inline":
        return re.findall(r"\w+|\S|\s{2,}", token.content)
    underscores = [token.markup] if token.markup == "__" else []  # as in __init__
    return [*underscores, *map(str, token.attrs.values()), *_WORD.findall(token.content)]


def _blocks(text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is a code block, which is kept to the letter."""
    lines, pieces, done = [line + "\n" for line in text.split("\n")], [], 0
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            pieces += [("".join(lines[done:start]), False), ("".join(lines[start:end]), True)]
            done = end
    return [*pieces, ("".join(lines[done:]), False)]


def _tidied(prose: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _UNANSWERED_FIELD.sub("", _without_comments(prose)))


def _without_comments(prose: str) -> str:
    kept, position = [], 0
    while found := _CODE_SPAN_OR_COMMENT.search(prose, position):
        if found[1]:
            kept.append(prose[position : found.end()])
            position = found.end()
            continue
        before, end = prose[position : found.start()], prose.find("-->", found.start() + 2)
        opens_line = not prose[prose.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        if end < 0 and not opens_line:  # within a line, one that never closes is shown as text
            kept.append(prose[position : found.end()])
            position = found.end()
            continue
        kept.append(before)
        position = len(prose) if end < 0 else end + len("-->")
        if opens_line and prose.startswith("\n", position):
            position += 1
    return "".join([*kept, prose[position:]])
