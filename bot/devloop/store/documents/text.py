"""People's and models' text, made fit for any document."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

_PICTURES = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"} | {0x7F: 0x2421}
_NO_PICTURE = re.compile("[\x80-\x9f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Parsers drop or refuse control characters, so each is shown as its picture."""
    return _NO_PICTURE.sub("\ufffd", re.sub(r"\r\n?", "\n", text).translate(_PICTURES))


def spans(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a short text, and whether each was in backticks. No other markup counts: `__init__` is a name."""
    for token in MarkdownIt("zero").enable("backticks").parseInline(visible(text))[0].children or []:
        yield token.content, token.type == "code_inline"
