"""All that decides what GitHub should show of a project."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from devloop.github import markdown
from devloop.github.link import Link
from devloop.github.posted import Posted
from devloop.github.pushed import Pushed
from devloop.github.standing import Standing, standing
from devloop.records.bugs import Bug
from devloop.records.messages import Message, Notice
from devloop.records.runs import RunResult
from devloop.records.shipment import Shipment
from devloop.records.snapshot import Snapshot
from devloop.store import layout
from devloop.store.folder import ProjectFolder


@dataclass(frozen=True)
class Situation:
    snapshot: Snapshot
    link: Link
    pushed: Pushed
    posted: Posted
    notices: Sequence[Notice]
    messages: Sequence[Message]
    shipments: Mapping[str, Shipment]  # by tag, oldest first
    last_failures: Mapping[str, RunResult]  # of the blocked units

    @classmethod
    def read(cls, snapshot: Snapshot, link: Link, folder: ProjectFolder) -> Self:
        """It blocks."""
        # A notice newer than the snapshot waits for the next look, so that it never disagrees with the status.
        notices = [notice for notice in folder.notices() if notice.id <= snapshot.progress.last_notice_id]
        mirrored = Pushed.load(folder.root), Posted.load(folder.root)
        proof = _shipments(snapshot, folder), _last_failures(snapshot, folder)
        return cls(snapshot, link, *mirrored, notices, folder.messages(), *proof)

    @property
    def standing(self) -> Standing:
        return standing(self.snapshot, self.pushed)

    def arrived(self, tag: str | None) -> bool:
        return tag in self.pushed.tags

    def still_failing(self, unit_id: str | None) -> list[Bug]:
        """The open bugs of a blocked unit that its last run showed."""
        run = self.last_failures.get(unit_id or "")
        red = {failure.test for failure in run.failures} if run else set()
        bugs = self.snapshot.bugs.values()
        return [bug for bug in bugs if bug.unresolved and bug.unit_id == unit_id and bug.test_name in red]

    def url(self, view: str, ref: str, path: str = "") -> str:
        """Of a path within the project's folder."""
        return "/".join(
            [self.pushed.page_url, view, *(quote(part) for part in (ref, self.pushed.folder, path) if part)]
        )

    def tag_link(self, tag: str) -> str:
        """Link to a version's release if it has one, or else to its files if they are in the repository."""
        name, ref = markdown.code(self.pushed.short_ref(tag)), self.pushed.ref(tag)
        return f"[{name}]({self.posted.releases.get(tag) or self.url('tree', ref)})" if ref else name

    @property
    def issue_reference(self) -> str:
        """The project's issue, as any repository can refer to it."""
        return f"{self.link.repo_owner}/{self.link.repo_name}#{self.link.issue_number}"


def _shipments(snapshot: Snapshot, folder: ProjectFolder) -> dict[str, Shipment]:
    paths = {tag: layout.shipment(tag) for tag in snapshot.progress.tags}
    return {tag: folder.read(path, Shipment) for tag, path in paths.items() if (folder.root / path).exists()}


def _last_failures(snapshot: Snapshot, folder: ProjectFolder) -> dict[str, RunResult]:
    results = {}
    for unit in snapshot.units.units:
        if unit.status == "blocked" and unit.failed_runs:
            with suppress(FileNotFoundError):  # old runs are cleared away
                results[unit.id] = folder.read(layout.result(unit.failed_runs[-1], unit.id), RunResult)
    return results
