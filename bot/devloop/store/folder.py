"""Reads one project's files, and adds to its inbox. Any process may do both."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from devloop.records.change.model import Change
from devloop.records.design.model import Sdd
from devloop.records.logs import ChangelogEntry, Event, TimelineEntry
from devloop.records.messages import Message, Notice
from devloop.records.prd.model import Prd
from devloop.records.roles.agent_state import AgentState
from devloop.records.state.bugs import Bug
from devloop.records.state.progress import Progress
from devloop.records.state.project import Project
from devloop.records.state.shipment import Shipment
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Units
from devloop.store import damage, files, journal, layout
from devloop.store.damage import Damaged, RecordT
from devloop.store.stream import events_in
from devloop.store.tail import last_lines


@dataclass(frozen=True)
class ProjectFolder:
    """Reads a project's folder, and raises Unreadable for what can't be read."""

    root: Path
    _parsed_inbox: dict[bytes, Message] = field(default_factory=dict, init=False, repr=False, compare=False)
    _shipments: dict[tuple[str, int], Shipment] = field(default_factory=dict, init=False, repr=False, compare=False)

    def read(self, path: str, kind: type[RecordT]) -> RecordT:
        return damage.parsed(self.root, path, self.inside(path).read_bytes(), kind)

    def inside(self, path: str) -> Path:
        """Returns the full path, unless it leads out of the project: people's commits may bring a link to anywhere."""
        if not Path(os.path.realpath(self.root / path)).is_relative_to(os.path.realpath(self.root)):
            raise Damaged(self.root, path, "it leads out of the project's folder")
        return self.root / path

    def project(self) -> Project:
        damage.refuse_other_format(self.root)
        # A data folder can be moved, or restored elsewhere.
        return self._needed(layout.PROJECT, Project).but(root_path=str(self.root))

    def snapshot(self) -> Snapshot:
        journal.pending(self.root)
        paths = sorted(path for path in (self.root / layout.AGENTS).glob("*.json") if not path.stem.endswith("-todo"))
        return Snapshot(
            project=self.project(),
            units=self._needed(layout.UNITS, Units),
            progress=self._needed(layout.PROGRESS, Progress),
            prd=self.read(layout.PRD, Prd) if (self.root / layout.PRD).exists() else None,
            sdd=self.read(layout.SDD, Sdd) if (self.root / layout.SDD).exists() else None,
            change=self.read(layout.CHANGE, Change) if (self.root / layout.CHANGE).exists() else Change(),
            agents={path.stem: self.read(layout.agent_state(path.stem), AgentState) for path in paths},
            bugs={bug.id: bug for bug in self._log(layout.BUGS, Bug)},  # a bug's last line is its state
        )

    def check(self) -> Snapshot:
        """Returns the snapshot, after checking that all else that the work goes on from is there too."""
        state = self.snapshot()
        self._check_inbox(state.progress)
        self.notices()
        needed = {
            layout.PRD: state.units.prd_rev != "0",
            layout.SDD: state.units.sdd_rev != "0" and state.project.is_new,
            layout.CHANGE: True,
            ".git/HEAD": not any(commit.kind == "init" for commit in state.progress.commits),
        }
        for path in filter(needed.get, needed):
            # A step that another process is in the middle of may have taken the file away for a moment.
            if not ((self.root / path).exists() or journal.is_unfinished(self.root)):
                damage.content_of(self.root, path)
        return state

    def messages(self) -> list[Message]:
        """Reads the inbox as it is on disk now. Only the lines that this object has not seen before are parsed."""
        lines = files.read_lines(self.inside(layout.INBOX))
        for number, line in enumerate(lines, start=1):
            if line not in self._parsed_inbox:
                self._parsed_inbox[line] = damage.parsed(self.root, f"{layout.INBOX}, line {number}", line, Message)
        return [self._parsed_inbox[line] for line in lines]

    def deliver(self, message: Message) -> bool:
        """Put a message in the inbox, durably. False if it is there already."""
        journal.pending(self.root)
        if (self.root / layout.PROGRESS).exists():
            self._check_inbox(self.read(layout.PROGRESS, Progress))
        files.make_folder(self.root)
        with FileLock(self.root / f"{layout.INBOX}.lock"):
            if any(earlier.id == message.id for earlier in self.messages()):
                return False
            for image in (each for each in message.references or () if each.content):
                files.replace(self.root / layout.image(image.digest), image.content, verbatim=True)
            files.append(self.root / layout.INBOX, message.to_line())
            return True

    def shipment(self, tag: str) -> Shipment:
        """Reads a version's record, and parses it only if it is new to this object. Raises FileNotFoundError."""
        key = tag, (self.root / layout.shipment(tag)).stat().st_ctime_ns
        if key not in self._shipments:
            self._shipments[key] = self.read(layout.shipment(tag), Shipment)
        return self._shipments[key]

    def notices(self) -> list[Notice]:
        return self._log(layout.NOTICES, Notice)

    def timeline(self) -> list[TimelineEntry]:
        return self._log(layout.TIMELINE, TimelineEntry)

    def changelog(self) -> list[ChangelogEntry]:
        return self._log(layout.CHANGELOG, ChangelogEntry)

    def events(self, after: int = 0) -> list[Event]:
        stream = self.root / layout.STREAM
        return list(events_in(stream.read_bytes(), self.root.name, after)) if stream.exists() else []

    def last_entries(
        self, path: str, kind: type[RecordT], count: int, before: int | None = None
    ) -> list[tuple[int, RecordT]]:
        """Reads the last entries of a log with their offsets, the last one first, and no more of the file."""
        lines = last_lines(self.inside(path), count, before)
        return [(at, damage.parsed(self.root, f"{path}, at byte {at}", line, kind)) for at, line in lines]

    def _check_inbox(self, progress: Progress) -> None:
        """Refuses an inbox that has lost messages. They are read by position, so new ones would count as read."""
        if (count := len(self.messages())) < progress.messages_read:
            raise Damaged(self.root, layout.INBOX, f"it has {count} of at least {progress.messages_read} messages")

    def _needed(self, path: str, kind: type[RecordT]) -> RecordT:
        return damage.parsed(self.root, path, damage.content_of(self.root, path), kind)

    def _log(self, path: str, kind: type[RecordT]) -> list[RecordT]:
        lines = enumerate(files.read_lines(self.inside(path)), start=1)
        return [damage.parsed(self.root, f"{path}, line {number}", line, kind) for number, line in lines]
