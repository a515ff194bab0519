"""Puts one change to a project together in memory. Nothing here touches the disk."""

from collections import defaultdict
from datetime import datetime

from pydantic import JsonValue

from devloop.records.base import FieldOf, Record, Tree, under
from devloop.records.change.model import Change
from devloop.records.events import EventData, NoticeGiven
from devloop.records.logs import Event, Source, TimelineEntry
from devloop.records.messages import Notice
from devloop.records.roles.agent_state import AgentState
from devloop.records.roles.review import Reviews
from devloop.records.state.bugs import Bug
from devloop.records.state.progress import Commit, Progress
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Unit
from devloop.records.text import inert, one_line
from devloop.store import layout
from devloop.store.journal import Changes
from devloop.store.redaction import redact_text
from devloop.store.stream import event_frame


class Step:
    def __init__(self, state: Snapshot, now: datetime) -> None:
        self.state = state  # as it will be
        self.now = now
        self.events: list[Event] = []
        self._removed: list[str] = []
        self._emptied: list[str] = []
        self._written: dict[str, bytes] = {}
        self._appended: dict[str, bytes] = defaultdict(bytes)

    def set(self, **parts: FieldOf[Snapshot]) -> None:
        self.state = self.state.model_copy(update=parts)

    def set_project(self, **changes: FieldOf[Project]) -> None:
        self.set(project=self.state.project.but(**changes, updated_at=self.now))

    def set_progress(self, **changes: FieldOf[Progress]) -> None:
        self.set(progress=self.state.progress.but(**changes))

    def set_change(self, **changes: FieldOf[Change]) -> None:
        self.set(change=self.state.change.but(**changes))

    def put_unit(self, unit: Unit) -> None:
        self.set(units=self.state.units.with_unit(unit))

    def put_agent(self, agent: AgentState) -> None:
        agent = agent.but(updated_at=self.now)
        self.set(agents=self.state.agents | {agent.key: agent})
        self.write(layout.agent_state(agent.key), agent.to_file())

    def put_bug(self, bug: Bug) -> None:
        self.set(bugs=self.state.bugs | {bug.id: bug})
        self.append(layout.BUGS, bug)

    def set_reviews(self, **changes: FieldOf[Reviews]) -> None:
        self.set_change(reviews=self.state.change.reviews.but(**changes))

    def write(self, path: str, content: bytes) -> None:
        self._written[path] = content

    def write_tree(self, tree: Tree) -> None:
        self._written.update(tree)

    def replace_folder(self, folder: str, tree: Tree) -> None:
        self._forget(folder)
        self._emptied.append(folder)
        self.write_tree(under(folder, tree))

    def remove(self, path: str) -> None:
        self._forget(path)
        self._removed.append(path)

    def append(self, log: str, entry: Record) -> None:
        self._appended[log] += entry.to_line()

    def emit(self, what: EventData) -> None:
        event_id = self.state.progress.last_event_id + 1
        event = Event(project_id=self.state.project.id, id=event_id, name=what.event_name, data=what.data)
        self.set_progress(last_event_id=event.id)
        self.events.append(event)
        self._appended[layout.STREAM] += event_frame(event)

    def log(self, source: Source, kind: str, summary: str, ref: str | None = None, **payload: JsonValue) -> None:
        entry = TimelineEntry(
            ts=int(self.now.timestamp()),
            source=source,
            kind=one_line(kind, 60),
            ref=ref and one_line(ref, 120),
            summary=one_line(redact_text(summary), 280),  # half a secret would not be recognised later
            payload=payload or None,
        )
        self.append(layout.TIMELINE, entry)

    def notify(self, notice: Notice) -> Notice:
        notice = notice.but(id=self.state.progress.last_notice_id + 1, at=self.now)
        self.set_progress(last_notice_id=notice.id)
        self.append(layout.NOTICES, notice)
        self.emit(NoticeGiven(notice))
        return notice

    def commit(self, commit: Commit) -> None:
        """Queues a commit, which is made once the files are written and stays queued until git has succeeded."""
        commit = commit.but(subject=inert(one_line(redact_text(commit.subject), 100)))
        self.set_progress(commits=[*self.state.progress.commits, commit])

    def changes(self, before: Snapshot | None) -> Changes:
        # project.json comes last: a folder that has it has the rest.
        paths = {
            "prd": layout.PRD,
            "sdd": layout.SDD,
            "change": layout.CHANGE,
            "units": layout.UNITS,
            "progress": layout.PROGRESS,
            "project": layout.PROJECT,
        }
        records = {
            path: record.to_file()
            for part, path in paths.items()
            if (record := getattr(self.state, part)) is not getattr(before, part, None)
        }
        is_woken = before and before.project.status == "shipped" and self.state.project.at_work
        return Changes(
            removed=[*self._removed, layout.ARCHIVED] if is_woken else self._removed,
            emptied=self._emptied,
            written=self._written | records,
            appended=self._appended,
        )

    def _forget(self, path: str) -> None:
        """Drops what this step has put under the path, since removals are carried out before writes."""

        def is_elsewhere(other: str) -> bool:
            return not f"{other}/".startswith(f"{path}/")

        self._emptied = list(filter(is_elsewhere, self._emptied))
        self._written = {name: content for name, content in self._written.items() if is_elsewhere(name)}
