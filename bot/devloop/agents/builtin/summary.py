"""Writes the summary of the work so far that takes the place of a long conversation."""

import re
from collections.abc import Sequence

from devloop.agents.builtin.turn import RUN_TESTS, ToolResult, subject
from devloop.api import fenced, one_line, trimmed

NOTES_WANTED = (
    "This conversation is about to be cut, to make room. You will keep the task, the results of your last calls and "
    "these notes. Call no tool now. Write short notes for yourself: what is done, what you found out (exact names, "
    "causes, decisions), what failed and why, and what comes next. Carry over what still matters of earlier notes."
)
_OPENING = "# Your work so far\nYour first {} replies were taken out to make room."
_SHORTEST_RESULT = 120


def replies_taken_out(prompt: str) -> int:
    """Counts the replies that a summary stands for, since stand-in models count turns by their messages."""
    found = re.search(_OPENING.format(r"(\d+)"), prompt)
    return int(found[1]) if found else 0


def summarize(turns: Sequence[Sequence[ToolResult]], notes: str, room: int) -> str:
    """Sums up the turns in about `room` characters.

    The notes are the model's; all else is DevLoop's record of what really happened.
    """
    earlier, latest = [tool_result for turn in turns[:-1] for tool_result in turn], turns[-1] if turns else ()
    changed = {
        str(tool_result.call.args_as_dict()["path"]): None
        for tool_result in (*earlier, *latest)
        if tool_result.changed_a_file
    }
    runs = [tool_result for tool_result in (*earlier, *latest) if tool_result.call.tool_name == RUN_TESTS]
    older_run = runs[-1].result if runs and runs[-1] not in latest else ""
    sections = [
        f"{_OPENING.format(len(turns))} Go on from here. "
        "Files shown above may have changed since: read one again before you edit it.",
        _section("Your notes", notes, room // 4),
        _section("Files that you wrote or edited", "\n".join(changed), room // 10),
        _section("Your earlier calls", _newest([_line(tool_result) for tool_result in earlier], room // 5), room),
        _section("The last test run", older_run, room // 7),
    ]
    summary = "\n\n".join(filter(None, sections))
    return "\n\n".join([summary, *_results(latest, room - len(summary))])


def _section(title: str, text: str, room: int) -> str:
    return f"## {title}\n{fenced(trimmed(text.strip(), max(room, _SHORTEST_RESULT)))}" if text.strip() else ""


def _line(tool_result: ToolResult) -> str:
    """Puts a tool's result on one line. An error begins with its cause, and a command ends with its exit code."""
    lines = tool_result.result.strip().splitlines() or [""]
    return f"{subject(tool_result.call)} → {one_line(lines[-1] if tool_result.worked else lines[0], 80)}"


def _newest(lines: Sequence[str], room: int) -> str:
    kept: list[str] = []
    for line in reversed(lines):
        if (room := room - len(line) - 1) < 0:
            kept.append(f"[{len(lines) - len(kept)} calls left out]")
            break
        kept.append(line)
    return "\n".join(reversed(kept))


def _results(tool_results: Sequence[ToolResult], room: int) -> list[str]:
    """Shows the results that the model has not seen yet. Short ones stay whole, and long ones share what is left."""
    shown = {}
    by_length = sorted(enumerate(tool_results), key=lambda each: len(each[1].result))
    for rank, (position, tool_result) in enumerate(by_length):
        title = f"Just now: {subject(tool_result.call)}"
        shown[position] = _section(
            title, tool_result.result or "Done.", room // (len(tool_results) - rank) - len(title)
        )
        room -= len(shown[position])
    return [shown[position] for position in sorted(shown)]
