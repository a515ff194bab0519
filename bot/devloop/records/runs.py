"""Defines a run of a unit's tests: its input, the stack's report and the judged result."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from devloop.records.base import Maybe, Record
from devloop.records.design.model import Design, UnitDesign
from devloop.records.jobs import Packages

RunId = Annotated[str, Field(pattern=r"^run-\d{8}-\d{4}$")]


class Bench(Record):
    """Holds all that a run of one unit's tests sees."""

    design: Design
    unit_id: str
    code: dict[str, dict[str, bytes]]  # by unit: this one and all that it depends on
    tests: dict[str, bytes]
    packages: dict[str, Packages]  # by stack

    @property
    def unit(self) -> UnitDesign:
        return self.design.unit(self.unit_id)


class Outcome(Record):
    test: str  # as the stack's `list_tests` names it; a parametrised test has one outcome for each case
    result: Literal["passed", "failed", "error", "skipped"]
    expected: JsonValue = None
    got: JsonValue = None
    stack: str = ""


class Report(Record):
    """Holds what a stack read from a run. It reports; the engine judges."""

    outcomes: list[Outcome]
    finished: bool  # false if the runner crashed, exited early or ran out of time
    output: str  # of the runner and the services


class Failure(Record):
    test: str
    expected: JsonValue
    got: JsonValue
    stack: str
    hint: str


class Summary(Record):
    total: int
    passed: int
    failed: int


class RunResult(Record):
    run_id: RunId
    loop: Literal["L1"] = "L1"
    unit_id: str
    agent: Literal["coder", "tester"]
    attempt: int
    ok: bool
    summary: Summary
    failures: list[Failure]
    next_action: Maybe[str] = None
    retry_budget_left: Maybe[int] = None
    duration_ms: int
    code: Maybe[str] = None  # the digest of the code that ran
    output: str = ""
    notes: list[str] = Field(default_factory=list)  # for the next attempt
