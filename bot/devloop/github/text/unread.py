"""Finds the images and attachments in messages, which DevLoop does not read."""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt

from devloop.comments.quoted_mail import without_quoted_mail
from devloop.records.messages import Message

_EMBEDDED = re.compile(r"""(?i)<(?:img|video)\b[^<>]{0,500}?\bsrc\s*=\s*["']?([^\s"'>]+)""")
_UPLOADED = re.compile(r"""https://[\w.-]+(?::\d+)?/user-attachments/[^\s"'<>)]+""")


def unread(messages: Sequence[Message]) -> set[str]:
    """Returns the addresses of all attachments, except those that an edit has taken out of the requirement."""
    versions = [message for message in messages if message.kind in ("requirement", "edit")]
    comments = [message for message in messages if message.kind == "comment"]
    return {address for message in [*versions[-1:], *comments] for address in _addresses(message.text)}


@lru_cache(maxsize=256)  # the status comment is worked out again at each step of a build
def _addresses(text: str) -> frozenset[str]:
    found = []
    for token in (
        inner for block in MarkdownIt().parse(without_quoted_mail(text)) for inner in block.children or [block]
    ):
        if token.type == "image":
            found.append(str(token.attrs["src"]))
        elif token.type in ("html_block", "html_inline"):
            found += _EMBEDDED.findall(token.content)
        elif token.type in ("link_open", "text"):
            found += _UPLOADED.findall(str(token.attrs.get("href", token.content)))
    return frozenset(found)
