"""Defines a project, its budgets and its states."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, JsonValue, PositiveInt

from devloop.records.amounts import format_dollars
from devloop.records.base import Maybe, Record
from devloop.records.errors import IllegalTransition
from devloop.records.prd.model import Feedback
from devloop.records.references import Reference
from devloop.records.roles.agent_state import RoleName

ProjectId = Annotated[str, Field(pattern=r"^p-[a-z0-9]{6}$")]
ProjectStatus = Literal[
    "prd_drafting", "running", "blocked", "shipped", "shipped-final", "abandoned", "answered", "declined"
]
ProjectMode = Literal["sandbox", "linked-new", "linked-existing"]
BlockedReason = Literal[
    "unit_blocked",
    "l2_blocked",
    "l2_exhausted",
    "token_budget",
    "cost_budget",
    "question",
    "approval",
    "paused",
    "queued",
    "recovery",
    "dirty_tree",
    "conflict",
    "repository",
    "invalid_answer",
    "provider",
    "environment",
    "storage",
    "fatal",
]
BudgetName = Literal[
    "retry_budget", "l2_budget", "token_budget", "cost_budget_usd", "agent_wallclock_ms", "integrator_wallclock_ms"
]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]

PROJECT_MOVES: dict[ProjectStatus, set[ProjectStatus]] = {
    "prd_drafting": {"running", "blocked", "abandoned", "answered", "declined"},
    "running": {"prd_drafting", "shipped", "blocked", "abandoned"},
    "blocked": {"prd_drafting", "running", "blocked", "abandoned"},
    "shipped": {"prd_drafting", "running", "shipped-final", "abandoned"},
    "shipped-final": set(),
    "abandoned": set(),
    "answered": {"prd_drafting"},
    "declined": {"prd_drafting"},
}


class Budgets(Record):
    """Limits what a project may spend in attempts, rounds, tokens, dollars and time."""

    retry_budget: PositiveInt = 5
    l2_budget: PositiveInt = 3
    token_budget: PositiveInt = 5_000_000
    cost_budget_usd: Dollars = 20.0  # it holds for the requests whose price is known
    agent_wallclock_ms: PositiveInt = 600_000
    integrator_wallclock_ms: PositiveInt = 300_000


USUAL_CACHE_SHARE = 0.1  # of a fresh token's price, where the model's prices are not known


class Usage(Record):
    """Counts what model requests took. `input_tokens` includes `cached_tokens`."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    discounted_tokens: int = 0  # the part of `cached_tokens` that budgets leave out, for their lower price
    cost_usd: float = 0
    unpriced_requests: int = 0
    estimated_requests: int = 0

    @property
    def tokens(self) -> int:
        """Gives what budgets count."""
        return self.input_tokens + self.output_tokens - self.discounted_tokens

    @property
    def is_priced(self) -> bool:
        """Says whether any request's price is known. A model with no known price is not free."""
        return self.unpriced_requests < self.requests

    def cost_text(self, about: str = "") -> str:
        """Words the cost. `about` goes before a figure that leaves no request out."""
        if self.requests and not self.is_priced:
            return "cost unknown"
        if self.unpriced_requests:
            return f"at least ${self.cost_usd:,.2f}"
        return "under $0.01" if 0 < self.cost_usd < 0.005 else f"{about}${self.cost_usd:,.2f}"

    def with_cache_at(self, share: float) -> "Usage":
        """Counts each cached token as this share of a token."""
        return self.but(discounted_tokens=round(min(self.cached_tokens, self.input_tokens) * (1 - share)))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.model_validate({name: mine + getattr(other, name) for name, mine in self})


class Origin(Record):
    """Says where a project was asked for. Only the side that made it reads `details`."""

    kind: str = "cli"
    key: Maybe[str] = None  # two requests with one key are one project
    private: bool = True
    details: dict[str, JsonValue] = Field(default_factory=dict)


class Project(Budgets):
    format: Literal[2] = 2
    id: ProjectId
    company_id: str
    name: str
    mode: ProjectMode
    root_path: str
    status: ProjectStatus = "prd_drafting"
    blocked_reason: Maybe[BlockedReason] = None
    created_at: AwareDatetime
    updated_at: AwareDatetime
    owner: str
    origin: Origin = Origin()
    repository: Maybe[str] = None  # the key of the linked repository, if there is one
    is_new: bool = True  # it is new software, with a design and cases. If not, it is a change to existing code
    token_used: int = 0
    usage: dict[str, Usage] = Field(default_factory=dict)  # by agent key, such as `coder@auth-be`
    require_approval: bool = False
    models: dict[RoleName, str] = Field(default_factory=dict)  # `provider:name`, where not the operator's default
    shipped_tag: Maybe[str] = None  # the latest
    compress_old_runs: bool = Field(default=False, alias="compressOldRuns")

    @property
    def ended(self) -> bool:
        return not PROJECT_MOVES[self.status]

    @property
    def withdrawn(self) -> bool:
        """Says whether the PM found nothing to build, so that DevLoop does nothing until it is asked again."""
        return self.status in ("answered", "declined")

    @property
    def at_work(self) -> bool:
        return self.status in ("prd_drafting", "running")

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())

    @property
    def cost_of_budget(self) -> str:
        """Words the cost beside its budget, such as "$1.20 of $20.00"."""
        usage = self.total_usage
        if usage.requests and not usage.is_priced:
            return usage.cost_text()
        return f"{usage.cost_text()} of {format_dollars(self.cost_budget_usd)}"

    def moved(self, to: ProjectStatus, at: datetime, reason: BlockedReason | None = None) -> "Project":
        if to not in PROJECT_MOVES[self.status] or (to == "blocked") != (reason is not None):
            raise IllegalTransition(f"project {self.id}: {self.status} → {to} (reason: {reason})")
        return self.but(status=to, blocked_reason=reason, updated_at=at)


class NewProject(Record):
    """Asks for a project."""

    text: str
    comments: list[Feedback] = Field(default_factory=list)  # that were made on it before the project was asked for
    references: list[Reference] = Field(default_factory=list)  # what both point to
    name: str = ""  # by default the first line of the text
    owner: str
    company_id: Annotated[str, Field(pattern=r"^[a-z0-9]+$")] = "local"
    mode: ProjectMode = "sandbox"
    origin: Origin = Origin()
    repository: Maybe[str] = None  # the key of the linked repository, which is the same for all projects on it
    is_new: bool = False  # that repository has no code yet. A project with no repository is always new software
    budgets: Maybe[Budgets] = None  # by default the operator's
    require_approval: Maybe[bool] = None
    models: dict[RoleName, str] = Field(default_factory=dict)
