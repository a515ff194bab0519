"""Writes Markdown that holds other people's text."""

import re
from collections.abc import Iterable, Sequence

from devloop.documents.text import flattened, is_too_deep, markdown_parser, spans, visible
from devloop.records.text import fenced

_MARKUP = re.compile(r"[\\`*\[\]<>~$#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_LINE_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")
_HARMLESS = r"\\.|(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)|<https?://[^\s<>]+>"
_TAG_OR_IMAGE = re.compile(rf"{_HARMLESS}|(?P<opening><|!(?=\[))")


def document(parts: Iterable[str]) -> bytes:
    return ("\n\n".join(part for part in parts if part) + "\n").encode()


def inline(text: str) -> str:
    """Returns one line that shows the text, and starts no markup but its code spans."""
    pieces = spans(" ".join(visible(text).split()))
    line = "".join(code(piece) if is_code else _MARKUP.sub(r"\\\g<0>", piece) for piece, is_code in pieces)
    return _LINE_MARKER.sub(r"\1\\", line)


def code(text: str) -> str:
    line = visible(text).replace("\n", " ")
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if line.strip("` ") != line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}" if line else ""


def block(text: str, label: str = "") -> str:
    return fenced(visible(text), label)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {inline(item)}" for item in items)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Lays out a table. The cells are Markdown already."""
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def contained(markdown: str) -> str:
    """Returns a model's Markdown with its HTML as text, its images as links, and no effect on what follows it."""
    markdown = visible(markdown).strip("\n")
    literal = _code_lines(markdown)
    lines = markdown.split("\n")
    escaped = "\n".join(line if n in literal else _TAG_OR_IMAGE.sub(_escape, line) for n, line in enumerate(lines))
    return escaped if _is_contained(escaped) else fenced(markdown)


def _escape(match: re.Match[str]) -> str:
    return {"<": r"\<", "!": "&#33;"}.get(match["opening"], match[0])


def _code_lines(markdown: str) -> set[int]:
    tokens = markdown_parser().parse(markdown)
    return {n for token in tokens if token.map and token.type in ("fence", "code_block") for n in range(*token.map)}


def _is_contained(markdown: str) -> bool:
    tokens = markdown_parser(html=True).parse(f"{markdown}\n\n# next")
    is_live = any(token.type in ("html_block", "html_inline", "image") for token in flattened(tokens))
    return tokens[-1].type == "heading_close" and not is_live and not is_too_deep(tokens)
