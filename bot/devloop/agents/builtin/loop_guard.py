"""Notices that an agent is getting nowhere: it is warned first, and stopped if that doesn't help."""

import re
from collections.abc import Sequence

from devloop.agents.builtin.turn import RUN_TESTS, ToolResult, subject
from devloop.api import AgentTimeout, digest

WARN_AFTER = 2  # replies in a row that brought nothing new
STOP_AFTER = 5
SAME_FAILURES = 3

_REPEATING = (
    "You are going in circles: you have made these calls before, with the same results. Say what you have ruled out, "
    "then do something different or give your answer. If this goes on, you will be stopped."
)
_STILL_RED = (
    "The tests have now failed in the same way {times} times, so your changes have missed the cause. "
    "Read the failing test, and reproduce the failure by itself before you change more."
)
# Times, durations, addresses and ports differ between two runs that say the same.
_INCIDENTAL = re.compile(r"\d\d:\d\d:\d\d([.,]\d+)?|\b\d+(\.\d+)? ?m?s\b|0x[0-9a-f]{6,}|(?<=127\.0\.0\.1:)\d+")


class LoopGuard:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._excused: set[str] = set()
        self._idle_replies = 0
        self._last_failure = ""
        self._same_failures = 0

    def excuse_once(self) -> None:
        """Excuses repetition once.

        After a compaction it may have to read again what it has read, but not after every one.
        """
        self._seen, self._excused = self._seen & self._excused, self._excused | self._seen

    def warning(self, tool_results: Sequence[ToolResult]) -> str | None:
        """Takes each reply's tool results in turn, and returns a warning if one is due. Raises AgentTimeout."""
        marks = {
            digest(tool_result.call.tool_name, tool_result.call.args_as_json_str(), _essence(tool_result))
            for tool_result in tool_results
        }
        self._idle_replies = self._idle_replies + 1 if marks and marks <= self._seen else 0
        self._seen |= marks
        if self._idle_replies >= STOP_AFTER:
            raise AgentTimeout(
                f"The agent went in circles: {STOP_AFTER} replies in a row only repeated earlier calls, "
                f"with the same results. The last was: {subject(tool_results[0].call)}"
            )
        still_red = self._still_red(tool_results)
        return _REPEATING if self._idle_replies >= WARN_AFTER else still_red

    def _still_red(self, tool_results: Sequence[ToolResult]) -> str | None:
        if not (runs := [tool_result for tool_result in tool_results if tool_result.call.tool_name == RUN_TESTS]):
            return None
        failure = "" if runs[-1].worked else _essence(runs[-1])
        self._same_failures = self._same_failures + 1 if failure == self._last_failure else 1
        self._last_failure = failure
        is_due = failure and self._same_failures % SAME_FAILURES == 0
        return _STILL_RED.format(times=self._same_failures) if is_due else None


def _essence(tool_result: ToolResult) -> str:
    return _INCIDENTAL.sub("", tool_result.result)
