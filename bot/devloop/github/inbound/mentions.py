"""Finds where a text addresses the App. Reading Markdown takes a while: call these in a thread."""

import re

from markdown_it import MarkdownIt

_QUOTING_HTML = re.compile(r"(?i)<(/?)(?:blockquote|code|pre|details)\b")
_ONLY_ASKING = {"hi", "hey", "please", "pls", "can", "could", "you", "go", "ahead", "start", "build", "do", "take"}
_ONLY_ASKING |= {"implement", "this", "it", "now", "thanks"}


def mentions(text: str, slug: str) -> bool:
    """Say whether the App is mentioned outside quotes, code and HTML."""
    name, quotes = _name(slug), 0
    if not name.search(text):
        return False
    for block in MarkdownIt("commonmark").parse(text):
        quotes += block.nesting if block.tag == "blockquote" else 0
        if block.type == "html_block":
            quotes += _html_depth(block.content)
        for piece in block.children or []:
            if piece.type == "html_inline":
                quotes += _html_depth(piece.content)
            elif piece.type == "text" and quotes <= 0 and name.search(piece.content):
                return True
    return False


def is_only_a_call(text: str, slug: str) -> bool:
    """Say whether it mentions the App and tells it nothing but to begin."""
    rest, count = _name(slug).subn(" ", text)
    return bool(count) and set(re.findall(r"\w+", rest.lower())) <= _ONLY_ASKING


def _name(slug: str) -> re.Pattern[str]:
    """Match the App's own name, or the one that the docs use. An address, a team and a longer login don't match."""
    return re.compile(rf"(?i)(?<![\w/.@`-])@(?:{re.escape(slug)}|devloop)(?:\[bot\])?(?![\w/-]|\.\w)", re.ASCII)


def _html_depth(html: str) -> int:
    return sum(-1 if closes else 1 for closes in _QUOTING_HTML.findall(html))
