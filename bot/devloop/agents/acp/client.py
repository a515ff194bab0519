"""Receives what an agent says to DevLoop during a turn: what it is doing, and what it would like to do."""

import asyncio
from collections.abc import Sequence
from typing import Any

import acp
from acp import schema

from devloop.agents.acp import guard
from devloop.agents.models.mending import whole_characters
from devloop.api import one_line

_ENDED = ("completed", "failed")


class Client:
    """Is DevLoop's side of the protocol.

    It offers no files and no terminal: the agent has its own, inside the sandbox.
    """

    agent: acp.Agent

    def __init__(self) -> None:
        self.has_news = asyncio.Event()
        self._lines: list[str] = []  # for people to follow
        self.advice: str | None = None  # why the turn was cut short
        self._unfinished = ""
        self._calls: dict[str, tuple[str, Any]] = {}  # the title and input of each
        self._shown: set[str] = set()

    def on_connect(self, agent: acp.Agent) -> None:
        self.agent = agent

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        """Follows what the agent says and does. It awaits nothing, or updates could overtake each other."""
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                lines, newline, self._unfinished = (self._unfinished + text).rpartition("\n")
                if newline:
                    self._say(lines)
            case schema.ToolCallStart():
                self.end_line()
                self._calls[update.tool_call_id] = (update.title, update.raw_input)
                self._follow(update)
            case schema.ToolCallProgress():
                self._follow(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        """Allows all but inline JSON, since the sandbox is what limits an agent."""
        _title, announced = self._calls.get(tool_call.tool_call_id, ("", None))
        once = next((option for option in options if option.kind == "allow_once"), None)
        if guard.has_inline_json(_command(tool_call.raw_input) or _command(announced)):
            # A refusal can't carry a reason, so the turn ends here and the next prompt gives it.
            self.advice = guard.ADVICE
            await self.agent.cancel(session_id=session_id)
        elif allowed := once or next((option for option in options if option.kind == "allow_always"), None):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=allowed.option_id)
            return schema.RequestPermissionResponse(outcome=outcome)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def ext_notification(self, method: str, params: object) -> None:
        """Ignores the notifications that each agent has of its own."""

    def end_line(self) -> None:
        if self._unfinished.strip():
            self._say(self._unfinished)
        self._unfinished = ""

    def forget(self) -> None:
        """Forgets an ask, so that nothing of it is shown in the next."""
        self.unshown()
        self.advice, self._unfinished, self._calls, self._shown = None, "", {}, set()

    def unshown(self) -> str:
        lines, self._lines = self._lines, []
        self.has_news.clear()
        return "".join(f"{line}\n" for line in lines)

    def _say(self, text: str) -> None:
        self._lines.append(whole_characters(text))
        self.has_news.set()

    def _follow(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        """Shows a tool call once it has begun, since it is announced before its arguments are known."""
        if (known := self._calls.get(update.tool_call_id)) is None:
            return
        title, given = self._calls[update.tool_call_id] = (update.title or known[0], update.raw_input or known[1])
        has_begun = update.status in _ENDED or (update.status == "in_progress" and given)
        if has_begun and update.tool_call_id not in self._shown:
            self._say(one_line(f"→ {_command(given) or title}", 160))
            self._shown.add(update.tool_call_id)


def _command(given: object) -> str:
    command = given.get("command") or given.get("cmd") if isinstance(given, dict) else None
    return " ".join(map(str, command)) if isinstance(command, list) else str(command or "")
