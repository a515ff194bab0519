"""Makes exact-match edits. A miss changes nothing, and says enough for the next try to succeed without a read."""

import re
from collections import Counter, defaultdict
from difflib import get_close_matches

from devloop.api import Rejected, fenced, trimmed

_COMPARED_CHARACTERS = 160
_SHOWN_CHARACTERS = 3000
_COMMON = 20  # a line that occurs more often, such as a closing brace, says nothing of where a passage is


def edited(content: bytes, old: bytes, new: bytes, *, everywhere: bool = False) -> bytes:
    if not old:
        raise Rejected("`old` is empty. To add text, replace a line next to it; to replace the file, write it.")
    if old == new:
        raise Rejected("`old` and `new` are the same.")
    if b"\r\n" in content and (old not in content or content.count(b"\n") == content.count(b"\r\n")):
        old, new = (re.sub(rb"\r?\n", b"\r\n", text) for text in (old, new))  # a model can't see line endings
    if old not in content:
        raise Rejected(_miss(*(text.decode(errors="replace").replace("\r\n", "\n") for text in (content, old, new))))
    if not everywhere and content.find(old) != content.rfind(old):
        raise Rejected(
            f"`old` is in the file more than once (lines {_lines_of(content, old)}). "
            "Include more of the text around it, or set `all`."
        )
    return content.replace(old, new)


def _lines_of(content: bytes, old: bytes) -> str:
    lines: list[str] = []
    start = content.find(old)
    while start >= 0 and len(lines) < 10:
        lines.append(str(content.count(b"\n", 0, start) + 1))
        start = content.find(old, start + 1)
    return ", ".join([*lines, "…"] if start >= 0 else lines)


def _miss(content: str, old: str, new: str) -> str:
    told = "`old` is not in the file."
    if new.strip() and new not in old and content.count(new) == 1:
        line = content.count("\n", 0, content.find(new)) + 1
        told += f" `new` is, at line {line}, so this edit may have been made already."
    lines, wanted = content.split("\n"), old.strip("\n").split("\n")
    if (start := _likeliest_start(lines, wanted)) is None:
        return f"{told} Nothing in it is close: check the path, and read the file."
    passage = "\n".join(lines[start : start + len(wanted)])
    how = "differs only in white space" if "".join(old.split()) in "".join(passage.split()) else "is the closest"
    return f"{told} This, from line {start + 1}, {how}:\n{fenced(trimmed(passage, _SHOWN_CHARACTERS))}"


def _likeliest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Finds the line at which a missed passage most likely starts.

    Each wanted line that is in the file votes for a start. If none is, the longest is looked for loosely.
    """
    places = defaultdict[str, list[int]](list)
    for number, line in enumerate(lines):
        places[_gist(line)].append(number)
    gists = list(map(_gist, wanted))
    votes = Counter(
        number - offset
        for offset, gist in enumerate(gists)
        if gist and len(places.get(gist, ())) <= _COMMON
        for number in places.get(gist, ())
    )
    if votes:
        return max(votes.most_common(1)[0][0], 0)
    longest = max(gists, key=len)
    near = [gist for gist in places if longest in gist] or get_close_matches(longest, places, n=1)
    return max(places[near[0]][0] - gists.index(longest), 0) if longest and near else None


def _gist(line: str) -> str:
    return "".join(line.split())[:_COMPARED_CHARACTERS]
