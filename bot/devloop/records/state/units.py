"""Defines the units of a project, and the moves between their states."""

from typing import Literal, Self

from pydantic import Field, model_validator

from devloop.records.base import Digest, Maybe, Record
from devloop.records.design.graph import Graph, graph_problems
from devloop.records.design.model import UnitId
from devloop.records.errors import IllegalTransition

UnitStatus = Literal["pending", "coding", "testing", "failed", "passed", "blocked"]
FailureReason = Literal[
    "test_red", "timeout", "coder_error", "blame", "tester_error", "weak_tests", "no_change", "aborted"
]

UNIT_MOVES: dict[UnitStatus, set[UnitStatus]] = {
    "pending": {"coding"},
    "coding": {"testing", "failed"},
    "testing": {"passed", "failed"},
    "failed": {"coding", "blocked"},
    "passed": {"pending"},
    "blocked": {"pending"},
}


class Suite(Record):
    """Describes the Tester's files, as last accepted."""

    contract_hash: Digest  # what it was written for
    tests: list[str]
    proven: bool = False  # each test was seen to fail, but for those in `unproven`
    unproven: list[str] = Field(default_factory=list)
    sent_back: int = 0


class TesterJob(Record):
    """Names something that the Tester must see to before the unit goes on."""

    mode: Literal["regression", "review", "strengthen", "dispute"]
    concern: str
    test: Maybe[str] = None  # the one that is disputed


class Unit(Record):
    id: UnitId
    type: Literal["be", "fe", "mw", "db"]
    status: UnitStatus = "pending"
    depends_on: list[str]
    retries: int = 0
    retry_budget: int = 5
    contract_hash: Digest
    last_run: Maybe[str] = None

    suite: Maybe[Suite] = None
    reason: Maybe[FailureReason] = None  # why it failed or is blocked
    failed_runs: list[str] = Field(default_factory=list)  # since it was last green
    timeouts: int = 0  # in a row
    disputes: int = 0
    blamed: bool = False
    rulings: list[str] = Field(default_factory=list)  # on its disputes
    evidence: Maybe[str] = None  # what triage found wrong with it
    tester_job: Maybe[TesterJob] = Field(default=None, alias="tester_due")
    written_for: dict[str, int] = Field(
        default_factory=dict
    )  # by role, the design's revision at its last accepted answer

    def moved(self, to: UnitStatus) -> "Unit":
        if to not in UNIT_MOVES[self.status]:
            raise IllegalTransition(f"unit {self.id}: {self.status} → {to}")
        if to == "pending":
            return self.reset()
        return self.but(status=to, retries=self.retries + (self.status == "failed"))

    def reset(self) -> "Unit":
        """Returns the unit to `pending` from any state: the design or triage can overtake work that has not ended."""
        return self.but(status="pending", retries=0, timeouts=0, reason=None)

    @property
    def may_retry(self) -> bool:
        """Says whether a failed unit gets another attempt. The budget counts attempts, the first included."""
        return self.retries + 1 < self.retry_budget and self.timeouts < 2


class Units(Record):
    """Holds all units of a project, as stored in `units.json`."""

    project_id: str
    prd_rev: str = "0"
    sdd_rev: str = "0"
    units: list[Unit] = Field(default_factory=list)
    l2_rounds: int = 0
    l2_budget: int = 3

    @model_validator(mode="after")
    def _form_a_dag(self) -> Self:
        if len(self.graph) != len(self.units):
            raise ValueError("two units have the same id")
        if problems := graph_problems(self.graph):
            raise ValueError("; ".join(problems))
        return self

    @property
    def graph(self) -> Graph:
        return {unit.id: unit.depends_on for unit in self.units}

    def __getitem__(self, unit_id: str) -> Unit:
        return {unit.id: unit for unit in self.units}[unit_id]

    def with_unit(self, changed: Unit) -> "Units":
        return self.but(units=[changed if unit.id == changed.id else unit for unit in self.units])
