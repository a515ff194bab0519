"""Renders a pull request template that a model has filled in. Its layout stays, and its words stay text."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from devloop.github.api import markdown as md
from devloop.records.text import inert

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_LAYOUT = re.compile(r"(?P<marks>#{1,6} +| {0,8}(?:(?:[-*+]|\d{1,3}[.)]) +)?)(?P<box>\[[ xX]\](?: +|$))?")
_RULE = re.compile(r"[-=*_]{3,}|\|[-:| ]+")
_CLOSING = re.compile(r"(?i)[-* ]*(close[sd]?|fix(e[sd])?|resolve[sd]?):? *\S*# ?(\d*|[(<\[][^#]{0,30}[)>\]])\.?")
_ADDRESS = re.compile(r"https://[\w./~%+=?#-]+", re.ASCII)
_APART = "\u2060"  # where a link is dropped, its words and those around it must not join into a mention
_EMPHASIS = {"strong_open": "**", "strong_close": "**", "em_open": "*", "em_close": "*"}


def filled_template(text: str) -> str:
    """Returns it with no box ticked: it is filled in with the plan, when nothing has been verified yet.

    A line that only closes an issue is left out, since DevLoop writes the one that works.
    """
    return md.paragraph(_COMMENT.sub("", text), _line)


def _line(line: str) -> str:
    bare = line.strip()
    if _CLOSING.fullmatch(bare):
        return ""
    if _RULE.fullmatch(bare):
        return bare
    if bare.startswith("|"):
        return "| " + " | ".join(_inline(cell).replace("|", r"\|") for cell in bare.strip("|").split("|")) + " |"
    layout = _LAYOUT.match(line)
    assert layout
    marks = layout["marks"] if layout["marks"].strip() else "- " * bool(layout["box"])
    return (marks + "[ ] " * bool(layout["box"]) + _inline(line[layout.end() :])).rstrip()


def _inline(words: str) -> str:
    """Keeps emphasis, code, and links that refer to no issue."""
    parser = MarkdownIt("zero").enable(["emphasis", "backticks", "link", "escape"])
    parts, closing = [], ""
    for token in parser.parseInline(words.strip())[0].children or []:
        if token.type == "link_open":
            address = str(token.attrs["href"])
            is_kept = _ADDRESS.fullmatch(address) and inert(address) == address
            opening, closing = ("[", f"]({address})") if is_kept else (_APART, _APART)
            parts.append(opening)
        else:
            parts.append(closing if token.type == "link_close" else _piece(token))
    return "".join(parts).replace("![", r"\![")


def _piece(token: Token) -> str:
    if token.type == "code_inline":
        return md.code(token.content, 1000)
    words = token.content.strip()
    before, _, after = token.content.partition(words) if words else (token.content, "", "")
    return _EMPHASIS.get(token.type) or before + md.text(words, 4000) + after
