"""Finds the images and attachments in messages, and words what was not read."""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt

from devloop.comments.quoted_mail import without_quoted_mail
from devloop.github.api import markdown
from devloop.records.messages import Message
from devloop.records.state.snapshot import Snapshot

_MOST_NAMED = 5
_EMBEDDED = re.compile(r"""(?i)<(?:img|video)\b[^<>]{0,500}?\bsrc\s*=\s*["']?([^\s"'>]+)""")
_UPLOADED = re.compile(r"""https://[\w.-]+(?::\d+)?/user-attachments/[^\s"'<>)]+""")


def not_read(messages: Sequence[Message], state: Snapshot) -> str:
    """Says what people pointed to and no model got, except what an edit has taken out of the requirement."""
    versions = [message for message in messages if message.kind in ("requirement", "edit")]
    said, progress = [*versions[-1:], *(message for message in messages if message.kind == "comment")], state.progress
    references = [each for message in said for each in message.references or ()]
    has_yet_to_look = progress.feedback or progress.messages_read < len(messages) or not (state.prd or progress.answer)
    awaited = {each.name for each in references if each.digest and has_yet_to_look}
    pasted = {address for message in said for address in addresses(message.text)}
    pasted |= {each.name for each in references if each.kind == "image"}
    others = {each.name: each.unread for each in references if each.unread and each.kind != "image"}
    lines = [f"{markdown.code(name)}: {why}." for name, why in list(others.items())[-_MOST_NAMED:]]
    if unseen := pasted - awaited - set(progress.images_seen):
        what = "1 image or attachment was" if len(unseen) == 1 else f"{len(unseen)} images or attachments were"
        causes = {each.unread or "the model did not get it" for each in references if each.name in unseen}
        lines.append(f"{what} not read{': ' * bool(causes)}{'; '.join(sorted(causes))}.")
    return f"⚠️ {' '.join(lines)} Describe what matters in a comment." if lines else ""


@lru_cache(maxsize=256)  # the status comment is worked out again at each step of a build
def addresses(text: str) -> tuple[str, ...]:
    """Returns the addresses of a text's images and attachments, in order."""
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
    return tuple(dict.fromkeys(found))
