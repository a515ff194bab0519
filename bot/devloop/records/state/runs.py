"""Defines the judged result of a run of a unit's tests."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from devloop.records.base import Maybe, Record

RunId = Annotated[str, Field(pattern=r"^run-\d{8}-\d{4}$")]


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
