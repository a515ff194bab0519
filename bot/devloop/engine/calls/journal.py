"""Records what a call has done so far, so that resuming it pays for no finished request again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.engine.calls.meter import CallMeter
from devloop.records.base import Record
from devloop.records.state.project import Usage
from devloop.store import files, layout
from devloop.store.project_store import ProjectStore
from devloop.store.step import Step


class Entry(Record):
    key: str
    text: str


@dataclass(frozen=True)
class CallJournal:
    store: ProjectStore
    meter: CallMeter
    agent_key: str
    earlier: Mapping[str, str]
    prefix: str = ""

    def section(self, name: str) -> "CallJournal":
        return replace(self, prefix=f"{self.prefix}{name}")

    def recall(self, key: str) -> str | None:
        return self.earlier.get(self.prefix + key)

    async def keep(self, key: str, text: str, usage: Usage | None = None) -> None:
        def add(step: Step) -> None:
            step.append(layout.call_journal(self.agent_key), Entry(key=self.prefix + key, text=text))

        if usage:
            await self.meter.record(usage, add)
        else:
            async with self.store.step() as step:
                add(step)


def read_journal(path: Path) -> dict[str, str]:
    return {entry.key: entry.text for entry in map(Entry.model_validate_json, files.read_lines(path))}


def forget_call(step: Step, agent_key: str) -> None:
    """Drops the agent's journal, so that its next call starts from nothing."""
    step.remove(layout.call_journal(agent_key))
    if (agent := step.state.agents.get(agent_key)) and agent.resumes:
        status = "idle" if agent.status == "paused" else agent.status
        step.put_agent(agent.but(status=status, resumes=None, resume_token=None))
