"""Files and commands' output, cut to what is worth a model's reading. Every cut says how to get the rest."""

import re
from itertools import groupby

from devloop.api import trimmed

MAX_MATCHES = 100
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_MOST_REPEATS = 5


def tidied(output: str, limit: int) -> str:
    """As a terminal would leave it: without colours, and with a progress bar in its last state."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in _TERMINAL_CODE.sub("", output).rstrip().split("\n")]
    kept = []
    for line, run in groupby(lines):
        times = len(list(run))
        kept += [line] * times if times <= _MOST_REPEATS else [line, f"[the same line {times - 1} more times]"]
    text = "\n".join(kept)
    if len(text) <= limit:
        return text
    return f"[long output: to see the middle, filter it with grep or sed]\n{trimmed(text, limit)}"


def page(text: str, from_line: int, most_lines: int | None, limit: int) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    if from_line > len(lines):
        return f"[the file has {len(lines)} lines]"
    wanted = lines[from_line - 1 :][:most_lines]
    whole = "\n".join(wanted)
    shown = len(wanted) if len(whole) <= limit else whole.count("\n", 0, limit) or 1
    text = trimmed("\n".join(wanted[:shown]), limit)
    if from_line + shown > len(lines):
        return text
    return f"{text}\n[{len(lines)} lines in all; go on with from_line={from_line + shown}]"


def matches(found: str, limit: int) -> str:
    lines = [line.removeprefix("./") for line in found.rstrip("\n").split("\n")]
    text = "\n".join(lines[:MAX_MATCHES])
    if len(lines) <= MAX_MATCHES and len(text) <= limit:
        return text or "No match."
    whole_lines = text if len(text) <= limit else text[:limit].rpartition("\n")[0]
    return f"{whole_lines}\n[there are more: narrow the pattern or the path]"
