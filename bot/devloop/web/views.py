"""Models what the API takes and gives. The OpenAPI description is made from these."""

from collections.abc import Sequence
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from devloop.documents.revisions import DocumentKind
from devloop.records.base import Maybe, Record
from devloop.records.change.model import ChangeBase
from devloop.records.change.plan import PlannedRequirement
from devloop.records.design.model import Contract, Criterion
from devloop.records.integration.cases import IntegrationResult
from devloop.records.messages import MAX_MESSAGE_CHARACTERS, Message, Notice
from devloop.records.roles.agent_state import AgentState, Todolist
from devloop.records.roles.triage import Triage
from devloop.records.state.project import Project, ProjectId, Usage
from devloop.records.state.runs import RunResult
from devloop.records.state.units import Unit

ItemT = TypeVar("ItemT", bound=Record)

Words = Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)]


class Requirement(Record):
    text: Words = Field(description="What to build")
    name: str = Field(default="", max_length=200, description="By default the first line of the text")
    require_approval: Maybe[bool] = Field(default=None, description="Wait for /approve once the plan is made")
    repository: str = Field(
        default="", max_length=400, description="As owner/name. The App opens an issue there, which the project is for"
    )


class Repository(Record):
    name: str = Field(description="As owner/name")
    private: bool


class Comment(Record):
    text: Words = Field(description="Feedback, commands such as /resume, or both")


class FieldProblem(Record):
    field: str
    problem: str


class ApiError(Record):
    error: str = Field(description="The cause, and what to do about it")
    code: str = Field(description="For programs, such as not_found or project_ended")
    fields: list[FieldProblem] = Field(default_factory=list)


class Page(Record, Generic[ItemT]):
    items: list[ItemT]
    total: int | None = Field(description="Null for the timeline, which is not counted")
    next_cursor: str | None = Field(description="Give it as `cursor` for the next page; null on the last")


class ProjectSummary(Project):
    spent: Usage

    @classmethod
    def of(cls, project: Project) -> "ProjectSummary":
        return ProjectSummary(**dict(project), spent=project.total_usage)


class UnreadableProject(Record):
    """Stands for a project whose files are damaged, or were written by a newer DevLoop."""

    id: ProjectId
    status: Literal["unreadable"] = "unreadable"
    error: str


class ProjectPage(Record):
    items: list[ProjectSummary | UnreadableProject]
    total: int
    next_cursor: str | None = Field(description="Give it as `cursor` for the next page; null on the last")


class AgentView(AgentState):
    """Describes an agent's latest call."""

    title: str = Field(description="Such as 'Architect at step 3/5'")
    todolist: Maybe[Todolist] = None


class ChangeView(Record):
    """Describes a change to an existing repository. Every commit is one of that repository."""

    base: ChangeBase | None = Field(description="With its recipe and baseline. Null until the project has prepared")
    outage: str | None = Field(description="Why the first fetch is being waited for")
    shipped_commit: str | None = Field(description="Of the latest version")
    branch: str | None = Field(description="Null until that commit is on it, and again once it is merged")
    is_merged: bool = Field(description="Whether that commit was merged, as far as DevLoop has seen")
    pull_request_url: str | None = Field(description="Of the latest")


class ProjectDetail(ProjectSummary):
    last_event_id: int = Field(description="This is current to that event. Give it to the stream as `after`")
    stop: Notice | None = Field(description="Why it is blocked, and what to type next")
    spent_by_role: dict[str, Usage]
    prd_rev: int = Field(description="0 until there is one")
    sdd_rev: int = Field(description="0 until there is one. A change never has one")
    l2_rounds: int
    tags: list[str] = Field(description="In the project's folder. For a change they only name its versions")
    waiting_feedback: int = Field(description="Comments that are not in the PRD yet")
    withdrawable: list[str] = Field(description="The ids of those that /withdraw can take back")
    withdrawn_feedback: list[str]
    phase: str | None = Field(description="What it is doing, such as `build` or `integrate`")
    head_commit: str | None = Field(description="Of the product, with all the units that have passed")
    stale_units: list[str] = Field(description="Those that have passed, and are tested again as another has changed")
    unresolved_bugs: int
    entry: str | None = Field(description="The unit that ./run starts")
    issue_url: str | None = Field(description="The issue that it came from")
    change: ChangeView | None = Field(description="Null for new software")
    units: list[Unit]
    agents: list[AgentView]


class UnitRun(RunResult):
    triage: Maybe[Triage] = None


class UnitView(Unit):
    summary: str
    contract: Maybe[Contract] = Field(default=None, description="A unit of a change has none")
    acceptance: Sequence[Criterion | PlannedRequirement]
    result: Maybe[UnitRun] = Field(default=None, description="Of its last run")


class IntegrationRun(IntegrationResult):
    triage: Maybe[Triage] = None


class MessageView(Message):
    read: bool = Field(description="Whether the project has acted on it")
    html: str | None = Field(description="Its Markdown, rendered. Null if it is too long")


class NoticeView(Notice):
    lines_html: list[str | None] = Field(description="Of a reply or a question: each line's Markdown, rendered")


class Document(Record):
    kind: DocumentKind
    rev: int
    current: bool
    url: str


class DiffLine(Record):
    op: Literal["same", "added", "removed"]
    text: str


class Hunk(Record):
    heading: str = Field(description="The nearest heading above the first change")
    lines: list[DiffLine]


class DocumentDiff(Record):
    """Lists what changed in a document's Markdown form."""

    kind: DocumentKind
    base: int
    rev: int
    hunks: list[Hunk]
