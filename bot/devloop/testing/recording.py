"""Plays a folder of model replies, as the `answer` of a ModelServer.

`requirement.md` is what the replies are for. Each call has a file of turns, `ROLE.MODE[.UNIT].ORDINAL.yaml`:

    - text: The table first.
      calls:
        - name: write_file
          arguments:
            path: links_db/__init__.py
            content: |
              import sqlite3
        - name: submit_done
          arguments: {summary: Stores links.}
"""

import asyncio
from pathlib import Path

import yaml
from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from devloop.agents.builtin.summary import NOTES_WANTED, replies_taken_out
from devloop.records.base import Record
from devloop.records.design.model import DesignPatch
from devloop.records.roles.agent_state import CallKey
from devloop.records.text import quotes
from devloop.store.files import read_text
from devloop.testing.scripted import ModelReply, ModelRequest, ToolCall, reply, submit


class _Call(Record):
    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class _Turn(Record):
    text: str = ""
    calls: list[_Call] = Field(default_factory=list)


def file_name(call: CallKey) -> str:
    return ".".join(filter(None, [call.role, call.mode, call.unit_id, str(call.ordinal), "yaml"]))


class Recording:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.requirement = read_text(folder / "requirement.md")

    async def __call__(self, request: ModelRequest) -> ModelReply:
        name = file_name(request.call)
        # A unit may be shown only its own part of an OpenAPI document.
        shown = self.requirement.partition("\npaths:")[0] if request.call.unit_id else self.requirement
        if not quotes(request.prompt, shown):
            return _miss(f"The recording is for another requirement than the one in the prompt of {name}.")
        if request.latest.endswith(NOTES_WANTED):
            return ModelReply()  # where a conversation is compacted depends on the window, so it is no turn
        try:
            turns = await asyncio.to_thread(self._turns, name)
        except (yaml.YAMLError, ValidationError) as error:
            return _miss(f"The recording's {name} can't be read: {error}")
        if request.call.mode == "vary" and not turns:
            return reply(submit(DesignPatch(summary="The recording has no twin.")))
        number = replies_taken_out(request.prompt) + request.turn
        if number > len(turns):
            told = f" The model was last told: {request.latest}" if request.turn > 1 else ""
            return _miss(f"The recording has no turn {number} in {name}.{told}")
        turn = turns[number - 1]
        return ModelReply(turn.text, [ToolCall(call.name, call.arguments) for call in turn.calls])

    def _turns(self, name: str) -> list[_Turn]:
        path = self._folder / name
        return TypeAdapter(list[_Turn]).validate_python(yaml.safe_load(path.read_bytes()) if path.is_file() else [])


def _miss(message: str) -> ModelReply:
    return ModelReply(message, status=400)
