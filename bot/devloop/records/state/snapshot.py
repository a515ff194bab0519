"""Describes a project at one moment, as everything outside the engine sees it."""

from pydantic import Field

from devloop.records.base import Maybe, Record
from devloop.records.change.model import Change
from devloop.records.design.model import Sdd
from devloop.records.messages import Notice, Seen
from devloop.records.prd.model import Prd
from devloop.records.roles.agent_state import AgentState
from devloop.records.state.bugs import Bug
from devloop.records.state.progress import Progress
from devloop.records.state.project import BlockedReason, Project
from devloop.records.state.units import Units


class Snapshot(Record):
    project: Project
    units: Units
    progress: Progress
    prd: Maybe[Prd] = None
    sdd: Maybe[Sdd] = None  # of new software
    change: Change = Change()
    agents: dict[str, AgentState] = Field(default_factory=dict)  # by key
    bugs: dict[str, Bug] = Field(default_factory=dict)  # by id

    @property
    def running_agents(self) -> list[AgentState]:
        return [state for state in self.agents.values() if state.status == "running"]

    @property
    def outages(self) -> list[str]:
        """Why the project is waiting for its repository or its models, each cause once."""
        fetching = self.change.outage if self.project.at_work else None
        return list(dict.fromkeys(filter(None, [fetching, *(agent.outage for agent in self.running_agents)])))

    @property
    def is_designed(self) -> bool:
        """Whether there are units to build."""
        return bool(self.units.units)

    @property
    def stop(self) -> Notice | None:
        """Says why the project is blocked, and what to type next."""
        return self.progress.stop if self.project.status == "blocked" else None

    @property
    def as_seen(self) -> Seen:
        stop_id = self.stop.id if self.stop else None
        return Seen(status=self.project.status, stop_id=stop_id, shipped_tag=self.project.shipped_tag)

    @property
    def unsettled_stops(self) -> set[BlockedReason]:
        """Names the present stop, and those that may come back after a comment or when the issue is reopened."""
        earlier = [stop.reason for stop in (self.progress.woken_from, self.progress.shelved) if stop]
        return set(filter(None, [self.project.blocked_reason, *earlier]))

    @property
    def listening(self) -> bool:
        """Says whether every comment counts as feedback. If not, only one that is addressed to DevLoop does."""
        is_done = self.is_merged and not self.project.is_new  # new software goes on from version to version
        return not (self.progress.closed or self.project.withdrawn or is_done)

    @property
    def is_merged(self) -> bool:
        """Says whether the latest version's pull request has been merged, and the issue not reopened since."""
        merged = self.progress.pull.merged
        return merged is not None and merged == self.change.shipped

    @property
    def waivers(self) -> list[Bug]:
        """Lists the bugs whose test or case a person chose not to fix."""
        return [bug for bug in self.bugs.values() if bug.status == "wontfix" and bug.test_name]

    def waived(self, unit_id: str | None) -> list[str]:
        """Lists the unit's tests, or with no unit the integration cases, that a person chose not to fix."""
        return [bug.test_name for bug in self.waivers if bug.unit_id == unit_id and bug.test_name]
