"""Defines bugs, and the moves between their states."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from devloop.records.base import Maybe, Record
from devloop.records.errors import IllegalTransition
from devloop.records.roles.triage import Category

BugId = Annotated[str, Field(pattern=r"^bug-\d{8}-\d{4}-[a-z0-9]{4}$")]
BugStatus = Literal["open", "fixing", "fixed", "verified", "wontfix", "duplicate"]
BugSource = Literal["unit_test", "integration_test", "triage", "human", "review"]

BUG_MOVES: dict[BugStatus, set[BugStatus]] = {
    "open": {"fixing", "wontfix", "duplicate"},
    "fixing": {"fixed", "open", "wontfix"},
    "fixed": {"verified", "open"},
    "verified": {"open"},
    "wontfix": set(),
    "duplicate": set(),
}


class BugMove(Record):
    ts: AwareDatetime
    from_: str = Field(alias="from")
    to: BugStatus
    by: str
    note: Maybe[str] = None


class Bug(Record):
    id: BugId
    discovered_at: AwareDatetime
    source: BugSource
    unit_id: Maybe[str] = None
    run_id: Maybe[str] = None
    test_name: Maybe[str] = None  # with a unit, one of its tests; without, an integration case
    category: Category | Literal["unknown"] = "unknown"
    severity: Literal["critical", "high", "medium", "low"] = "high"
    title: str = Field(max_length=120)
    detail: str
    affected_units: list[str]
    status: BugStatus = "open"
    status_history: list[BugMove] = Field(default_factory=list)
    fix_refs: list[str] = Field(default_factory=list)
    duplicate_of: Maybe[str] = None

    @property
    def unresolved(self) -> bool:
        return self.status in ("open", "fixing")

    def moved(
        self,
        to: BugStatus,
        at: datetime,
        by: str,
        *,
        note: str | None = None,
        run_id: str | None = None,
        triage_id: str | None = None,
        duplicate_of: str | None = None,
    ) -> "Bug":
        reopening = to == "open" and self.status in ("fixed", "verified")
        lacks = {
            "no such move": to not in BUG_MOVES[self.status],
            "it needs a note": to in ("wontfix", "duplicate") and not note,
            "it needs another bug to point at": to == "duplicate" and duplicate_of in (None, self.id),
            "it needs the run that passed": to == "fixed" and not run_id,
            "it needs a run and its triage as evidence": reopening and not (run_id and triage_id),
        }
        for problem, holds in lacks.items():
            if holds:
                raise IllegalTransition(f"{self.id}: {self.status} → {to}: {problem}")
        move = BugMove.model_validate({"ts": at, "from": self.status, "to": to, "by": by, "note": note})
        return self.but(
            status=to,
            status_history=[*self.status_history, move],
            fix_refs=[*self.fix_refs, *(ref for ref in (run_id, triage_id) if ref)],
            duplicate_of=duplicate_of,
        )
