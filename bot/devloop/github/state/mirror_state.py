"""Gathers all that decides what GitHub should show of a project, and derives its state label.

A tag that has not arrived on GitHub is not shipped.
"""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Self
from urllib.parse import quote

from devloop.github.api import markdown
from devloop.github.api.link import Link
from devloop.github.state.posted import Posted
from devloop.github.state.pushed import Pushed
from devloop.publish.branch import Branch
from devloop.records.messages import Message, Notice
from devloop.records.state.bugs import Bug
from devloop.records.state.runs import RunResult
from devloop.records.state.shipment import Shipment
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.folder import ProjectFolder


class StateLabel(Enum):
    """Names the labels that show a project's state. An issue that DevLoop is not listening to shows none."""

    QUEUED = ("queued", "ededed", "DevLoop starts when another project makes room")
    PLANNING = ("planning", "c5def5", "DevLoop is writing the requirements and the design")
    BUILDING = ("building", "1d76db", "DevLoop is writing and testing the code")
    BLOCKED = ("blocked", "d93f0b", "DevLoop has stopped; its last comment says what to type")
    PAUSED = ("paused", "fbca04", "DevLoop waits for /resume")
    PUSHING = ("pushing", "bfd4f2", "DevLoop is pushing its work")
    REFUSED = ("push refused", "d93f0b", "DevLoop's work is ready, but could not be pushed")
    SHIPPED = ("shipped", "0e8a16", "A tested version has been pushed")
    SIGNED_OFF = ("signed off", "5319e7", "Accepted as final")
    ABANDONED = ("abandoned", "cccccc", "DevLoop has stopped for good")
    WITHDRAWN = ("nothing to build", "cccccc", "DevLoop has answered or declined")

    def __init__(self, word: str, color: str, description: str) -> None:
        self.text = f"devloop: {word}"
        self.color = color
        self.description = description

    @property
    def passes(self) -> bool:
        """Say whether the state passes by itself, so that nobody needs to hear of it at once."""
        return self in (StateLabel.PLANNING, StateLabel.BUILDING, StateLabel.PUSHING)


def state_label(snapshot: Snapshot, pushed: Pushed, branch: Branch) -> StateLabel:
    project = snapshot.project
    match project.status:
        case "prd_drafting" | "running":
            return StateLabel.BUILDING if snapshot.units.units and project.status == "running" else StateLabel.PLANNING
        case "blocked":
            waits = {"paused": StateLabel.PAUSED, "queued": StateLabel.QUEUED}
            return waits.get(project.blocked_reason or "", StateLabel.BLOCKED)
        case "abandoned":
            return StateLabel.ABANDONED
        case "answered" | "declined":
            return StateLabel.WITHDRAWN
    is_sealed = project.status == "shipped" or snapshot.progress.tags[-1] != project.shipped_tag
    if not (is_sealed and set(snapshot.progress.tags) <= set(pushed.arrived(project, branch))):
        return StateLabel.REFUSED if pushed.refusal else StateLabel.PUSHING
    return StateLabel.SIGNED_OFF if project.status == "shipped-final" else StateLabel.SHIPPED


@dataclass(frozen=True)
class MirrorState:
    snapshot: Snapshot
    link: Link
    pushed: Pushed
    branch: Branch
    posted: Posted
    notices: Sequence[Notice]
    messages: Sequence[Message]
    shipments: Mapping[str, Shipment]  # by tag, oldest first
    last_failures: Mapping[str, RunResult]  # of the blocked units

    @classmethod
    def read(cls, snapshot: Snapshot, link: Link, folder: ProjectFolder) -> Self:
        """Gather a project's state from its folder. It blocks."""
        # A notice newer than the snapshot waits for the next look, so that it never disagrees with the status.
        notices = [notice for notice in folder.notices() if notice.id <= snapshot.progress.last_notice_id]
        mirrored = Pushed.load(folder.root), Branch.load(folder.root), Posted.load(folder.root)
        proof = _shipments(snapshot, folder), _last_failures(snapshot, folder)
        return cls(snapshot, link, *mirrored, notices, folder.messages(), *proof)

    @property
    def label(self) -> StateLabel:
        return state_label(self.snapshot, self.pushed, self.branch)

    def arrived(self, tag: str | None) -> bool:
        return tag in self.pushed.arrived(self.snapshot.project, self.branch)

    def still_failing(self, unit_id: str | None) -> list[Bug]:
        """List the open bugs of a blocked unit that its last run showed."""
        run = self.last_failures.get(unit_id or "")
        red = {failure.test for failure in run.failures} if run else set()
        bugs = self.snapshot.bugs.values()
        return [bug for bug in bugs if bug.unresolved and bug.unit_id == unit_id and bug.test_name in red]

    @property
    def folder(self) -> str:
        """Gives the project's folder in the repository, which is empty if it has the root."""
        return "" if self.snapshot.change.root == "." else self.snapshot.change.root

    @property
    def branch_name(self) -> str:
        """Names the branch on which the project is to be seen."""
        return self.branch.name or self.pushed.base

    def url(self, view: str, ref: str, path: str = "") -> str:
        """Give the address of a path within the project's folder."""
        return "/".join([self.pushed.page_url, view, *(quote(part) for part in (ref, self.folder, path) if part)])

    def checkout_commands(self, tag: str) -> str:
        """Give the commands that fetch a version and end in the project's folder."""
        url = self.pushed.clone_url
        clone = f"./{url.rpartition('/')[2].removesuffix('.git')}"
        if tag in self.branch.tagged:
            steps = [["git", "clone", "--branch", self.branch.remote_tag(tag), url]]
        else:
            # A clone lacks the commit once its branch is squashed and deleted, but the pull request keeps it.
            git, commit = ["git", "-C", clone], self.branch.commits[tag]
            steps = [["git", "clone", url], [*git, "fetch", "origin", commit], [*git, "switch", "--detach", commit]]
        return "\n".join(map(shlex.join, [*steps, ["cd", f"{clone}/{self.folder}".rstrip("/")]]))

    def tag_link(self, tag: str) -> str:
        """Link to a version's release if it has one, or else to its commit or files if they are in the repository."""
        name, ref = markdown.code(self.branch.short_ref(tag)), self.branch.ref(tag)
        view = "tree" if self.snapshot.project.is_new else "commit"
        return f"[{name}]({self.posted.releases.get(tag) or self.url(view, ref)})" if ref else name

    @property
    def issue_reference(self) -> str:
        """Name the project's issue so that any repository can refer to it."""
        return f"{self.link.repo_owner}/{self.link.repo_name}#{self.link.issue_number}"


def _shipments(snapshot: Snapshot, folder: ProjectFolder) -> dict[str, Shipment]:
    shipments = {}
    for tag in snapshot.progress.tags:
        with suppress(FileNotFoundError):  # a last tag has none
            shipments[tag] = folder.shipment(tag)
    return shipments


def _last_failures(snapshot: Snapshot, folder: ProjectFolder) -> dict[str, RunResult]:
    results = {}
    for unit in snapshot.units.units:
        if unit.status == "blocked" and unit.failed_runs:
            with suppress(FileNotFoundError):  # old runs are cleared away
                results[unit.id] = folder.read(layout.result(unit.failed_runs[-1], unit.id), RunResult)
    return results
