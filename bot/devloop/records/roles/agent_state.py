"""Records an agent's call, and its to-do list."""

from typing import Literal

from pydantic import AwareDatetime, Field

from devloop.records.base import Maybe, Record

RoleName = str  # one of `ROLES`, or the name of a plugin's reviewer
TodoStatus = Literal["todo", "doing", "done", "failed"]

BUILDING_ROLES = ("pm", "architect", "coder", "tester", "integrator", "bug-triager")  # each is called by its name
ROLES = (*BUILDING_ROLES, "reviewer")  # those that are built in


def role_title(role: RoleName) -> str:
    return "PM" if role == "pm" else role.capitalize()


def agent_key(role: str, unit_id: str | None) -> str:
    return f"{role}@{unit_id}" if unit_id else role


class CallKey(Record):
    """Names a call in a way that is the same on every run of a project."""

    role: RoleName
    mode: str
    unit_id: Maybe[str] = None
    ordinal: int  # counts this role's calls in this mode for this unit, from 1

    @property
    def heading(self) -> str:
        """Gives the first line of the call's first message."""
        return f"Role: {self.role}. Mode: {self.mode}. Unit: {self.unit_id or '-'}. Call: {self.ordinal}."


class AgentError(Record):
    code: str
    message: str
    stack: Maybe[str] = None


class AgentState(Record):
    agent: RoleName
    unit_id: Maybe[str] = None
    mode: str
    status: Literal["idle", "running", "paused", "done", "error"]
    call_id: str
    current_step: int = 0  # from 0
    total_steps: int = 0
    last_input_ref: str
    last_output_ref: Maybe[str] = None
    session_id: Maybe[str] = None
    resume_token: Maybe[str] = None
    resumes: Maybe[str] = None  # the digest of the task that its journal is good for
    started_at: AwareDatetime
    updated_at: AwareDatetime
    error: Maybe[AgentError] = None
    outage: Maybe[str] = None  # why it is waiting for its model

    @property
    def key(self) -> str:
        return agent_key(self.agent, self.unit_id)

    @property
    def who(self) -> str:
        """Names the agent, such as "Coder of links-be"."""
        return role_title(self.agent) + (f" of {self.unit_id}" if self.unit_id else "")

    @property
    def label(self) -> str:
        """Names the agent and its step, such as "Architect at step 3/5"."""
        return f"{self.who} at step {self.current_step + 1}/{self.total_steps}" if self.total_steps else self.who


class TodoItem(Record):
    id: str = Field(pattern=r"^step-\d{3}$")
    description: str
    status: TodoStatus = "todo"
    started_at: Maybe[AwareDatetime] = None
    finished_at: Maybe[AwareDatetime] = None
    output_ref: Maybe[str] = None
    depends_on: Maybe[list[str]] = None
    error: Maybe[str] = None


class Todolist(Record):
    agent: str
    call_id: str
    created_at: AwareDatetime
    items: list[TodoItem]
    current: str
    progress_pct: float = Field(ge=0, le=100)
