"""Reading one project's files, and adding to its inbox. Any process may do both."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from devloop.records.agent_state import AgentState
from devloop.records.base import Record
from devloop.records.bugs import Bug
from devloop.records.design import Sdd
from devloop.records.logs import ChangelogEntry, Event, TimelineEntry
from devloop.records.messages import Message, Notice
from devloop.records.prd import Prd
from devloop.records.progress import Progress
from devloop.records.project import Project
from devloop.records.snapshot import Snapshot
from devloop.records.units import Units
from devloop.store import files, layout

RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class ProjectFolder:
    root: Path

    def read(self, path: str, kind: type[RecordT]) -> RecordT:
        return kind.model_validate_json((self.root / path).read_bytes())

    def project(self) -> Project:
        # A data folder can be moved, or restored elsewhere.
        return self.read(layout.PROJECT, Project).but(root_path=str(self.root))

    def snapshot(self) -> Snapshot:
        paths = sorted(path for path in (self.root / layout.AGENTS).glob("*.json") if not path.stem.endswith("-todo"))
        return Snapshot(
            project=self.project(),
            units=self.read(layout.UNITS, Units),
            progress=self.read(layout.PROGRESS, Progress),
            prd=self.read(layout.PRD, Prd) if (self.root / layout.PRD).exists() else None,
            sdd=self.read(layout.SDD, Sdd) if (self.root / layout.SDD).exists() else None,
            agents={path.stem: AgentState.model_validate_json(path.read_bytes()) for path in paths},
            bugs={bug.id: bug for bug in self._log(layout.BUGS, Bug)},  # a bug's last line is its state
        )

    def messages(self) -> list[Message]:
        return self._log(layout.INBOX, Message)

    def deliver(self, message: Message) -> bool:
        """Put a message in the inbox, durably. False if it is there already."""
        files.make_folder(self.root)
        with FileLock(self.root / f"{layout.INBOX}.lock"):
            if any(earlier.id == message.id for earlier in self.messages()):
                return False
            files.append(self.root / layout.INBOX, message.to_line())
            return True

    def notices(self) -> list[Notice]:
        return self._log(layout.NOTICES, Notice)

    def timeline(self) -> list[TimelineEntry]:
        return self._log(layout.TIMELINE, TimelineEntry)

    def changelog(self) -> list[ChangelogEntry]:
        return self._log(layout.CHANGELOG, ChangelogEntry)

    def events(self, after: int = 0) -> list[Event]:
        events, frame = [], {}
        for line in files.read_lines(self.root / layout.STREAM):
            field, _, value = line.decode().partition(": ")
            frame[field] = value
            if field == "data" and int(frame["id"]) > after:
                events.append(
                    Event(project_id=self.root.name, id=int(frame["id"]), name=frame["event"], data=json.loads(value))
                )
        return events

    def _log(self, path: str, kind: type[RecordT]) -> list[RecordT]:
        return [kind.model_validate_json(line) for line in files.read_lines(self.root / path)]


def event_frame(event: Event) -> bytes:
    """`stream.log` holds events as server-sent events go over the wire."""
    frame = f"id: {event.id}\nevent: {event.name}\ndata: {json.dumps(event.data, ensure_ascii=False)}\n\n"
    return frame.encode(errors="backslashreplace")  # which is also how JSON spells a lone surrogate
