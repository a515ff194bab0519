"""Fits people's and models' text into other text, where it must stay text."""

import re

_WORD_JOINER = "\u2060"
_IN_MAIL_ADDRESS = r"(?<=[0-9A-Za-z])@[\w-]+\.\w"
_REFERENCE = re.compile(rf"(?!{_IN_MAIL_ADDRESS})@(?=\w)|(?i:#|\bGH-|/(?:issues|pull)/)(?=\d)")


def one_line(text: str, limit: int) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def trimmed(text: str, limit: int) -> str:
    """Keeps the start and the end, which is where a log says what ran and how it ended."""
    if len(text) <= limit:
        return text
    half = limit // 2
    # Half a line reads as a wrong line, so each cut moves to a line's end if one is near.
    reach = half // 4
    head_end, tail_start = text.rfind("\n", half - reach, half + 1), text.find("\n", -half - 1, reach - half)
    head, tail = text[: head_end if head_end > 0 else half], text[tail_start + 1 if tail_start > 0 else -half :]
    return f"{head}\n[{len(text) - len(head) - len(tail)} characters left out]\n{tail}"


def text_page(text: str, number: int, size: int) -> str:
    """Returns one page of `size` characters, counted from 1, and says so if another follows."""
    start = (max(number, 1) - 1) * size
    more = f"\n[goes on in page {number + 1}]" if len(text) > start + size else ""
    return text[start : start + size] + more


def fenced(text: str, label: str = "") -> str:
    """Returns a Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{label}\n{text}\n{fence}"


def inert(text: str) -> str:
    """Returns text that looks the same, but on a forge mentions nobody and refers to (so closes) no issue."""
    return _REFERENCE.sub(rf"\g<0>{_WORD_JOINER}", text)


def quotes(source: str, quotation: str) -> bool:
    """Says whether the quotation is in the source, white space aside."""
    words = " ".join(quotation.split())
    return bool(words) and words in " ".join(source.split())
