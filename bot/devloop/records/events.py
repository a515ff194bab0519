"""Defines every event that a project sends, with its name and its fields. Listeners get each as a `logs.Event`."""

from dataclasses import dataclass
from typing import ClassVar, dataclass_transform

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from devloop.records.integration.cases import IntegrationFailure
from devloop.records.messages import Notice
from devloop.records.roles.agent_state import RoleName
from devloop.records.roles.triage import Category, Triage
from devloop.records.state.bugs import BugSource, BugStatus
from devloop.records.state.project import BlockedReason, ProjectStatus
from devloop.records.state.units import UnitStatus

NAMES: set[str] = set()


@dataclass_transform(frozen_default=True)
class EventData:
    """Is the base of all events.

    A subclass is a frozen dataclass, and is sent under its `name` or else its parent's.
    """

    event_name: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        dataclass(frozen=True)(cls)
        if name:
            cls.event_name = name
            NAMES.add(name)

    @property
    def data(self) -> dict[str, JsonValue]:
        """Returns the fields as JSON, in which `from_` is spelt `from`."""
        return {field.removesuffix("_"): _as_json(value) for field, value in vars(self).items()}


class ProjectCreated(EventData, name="project.created"):
    name: str
    owner: str


class ProjectState(EventData, name="project.state"):
    from_: ProjectStatus
    to: ProjectStatus
    blocked_reason: BlockedReason | None


class ProjectUsage(EventData, name="project.usage"):
    agent: str  # its key, such as `coder@auth-be`
    tokens: int
    token_used: int
    cost_usd: float  # of this request, and 0 if its price is unknown


class ProjectQueue(EventData, name="project.queue"):
    place: int


class ProjectShipped(EventData, name="project.shipped"):
    final_rev: int
    tag: str
    sha: str


class ProjectExhausted(EventData, name="project.exhausted"):
    last_triage: Triage


class ResumeRequested(EventData, name="project.resume_requested"):
    by: str


class MessageReceived(EventData, name="message.received"):
    id: str
    author: str


class NoticeGiven(EventData, name="notice"):
    notice: Notice

    @property
    def data(self) -> dict[str, JsonValue]:
        return self.notice.model_dump(mode="json")


class PrdUpdated(EventData, name="prd.updated"):
    rev: int
    changeSummary: str  # listeners know it by this name


class SddUpdated(EventData, name="sdd.updated"):
    rev: int
    mode: str
    summary: str


class UnitState(EventData, name="unit.state"):
    unit_id: str
    from_: UnitStatus
    to: UnitStatus
    retries: int


class UnitTested(EventData, name="unit.result"):
    unit_id: str
    run_id: str
    ok: bool
    passed: int
    total: int
    first_failure: str | None


class IntegrationTested(EventData, name="integration.result"):
    run_id: str
    ok: bool
    passed: int
    total: int
    failures: list[IntegrationFailure]


class Triaged(EventData, name="triage.result"):
    root_cause: str
    category: Category
    affected_units: list[str]
    confidence: float
    run_id: str


class _AgentEvent(EventData):
    agent: RoleName
    unit_id: str | None


class _CallEvent(_AgentEvent):
    mode: str
    call_id: str


class AgentStarted(_CallEvent, name="agent.started"):
    pass


class AgentPaused(_CallEvent, name="agent.paused"):
    pass


class AgentDone(_CallEvent, name="agent.done"):
    duration_ms: int
    tokens: int


class AgentFailed(_CallEvent, name="agent.error"):
    code: str
    message: str


class AgentStream(_AgentEvent, name="agent.stream"):
    chunk: str


class AgentOutage(_AgentEvent, name="agent.outage"):
    cause: str | None


class AgentStep(_AgentEvent, name="agent.step"):
    current_step: int
    total_steps: int


class TodoStep(AgentStep):
    description: str


class TodolistWritten(TodoStep, name="agent.todolist"):
    items: list[str]


class BugOpened(EventData, name="bug.opened"):
    bug_id: str
    source: BugSource
    unit_id: str | None
    title: str


class BugTransitioned(EventData, name="bug.transitioned"):
    bug_id: str
    from_: BugStatus
    to: BugStatus


class BugFixed(BugTransitioned, name="bug.fixed"):
    pass


class BugVerified(BugTransitioned, name="bug.verified"):
    pass


class BugReopened(BugTransitioned, name="bug.reopened"):
    pass


class GitCommitted(EventData, name="git.committed"):
    sha: str
    kind: str
    summary: str


class GitTagged(EventData, name="git.tagged"):
    tag: str
    sha: str


class InterventionNeeded(EventData, name="human_intervention_needed"):
    reason: BlockedReason
    suggestion: str


class UnitInterventionNeeded(InterventionNeeded):
    unit_id: str


class ResumeDecisionNeeded(EventData, name="resume_decision_needed"):
    agent: str  # its key
    call_id: str
    last_step: int
    total: int
    options: list[str]


class DirtyTree(EventData, name="recovery_dirty_tree"):
    files: list[str]
    options: list[str]


class Fatal(EventData, name="fatal"):
    code: str
    message: str


def _as_json(value: object) -> JsonValue:
    # Text goes through as it is: pydantic would refuse a lone surrogate, which the stream can spell.
    converted: JsonValue = value if isinstance(value, str) else to_jsonable_python(value)
    return converted
