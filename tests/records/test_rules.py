"""The records as the specification defines them: their field names, their defaults and what they refuse."""

import json
from datetime import UTC, datetime
from itertools import product
from typing import get_args

import pytest
from pydantic import ValidationError

from devloop.records.design.model import Contract
from devloop.records.errors import IllegalTransition
from devloop.records.integration.cases import Case, IntegrationResult, IntegrationSpec
from devloop.records.logs import ChangelogEntry, TimelineEntry
from devloop.records.roles.agent_state import AgentState
from devloop.records.roles.triage import Triage
from devloop.records.state.project import Project, ProjectStatus
from devloop.records.state.runs import RunResult
from devloop.records.state.units import Unit, Units

AT = "2026-05-13T07:31:00Z"
HASH = "sha256:0123456789abcdef"

# Each holds the specification's required fields, then those that DevLoop requires besides.
PROJECT = {
    "id": "p-731042",
    "company_id": "local",
    "name": "做个 TODO API",
    "mode": "sandbox",
    "root_path": "/data/p-731042",
    "status": "prd_drafting",
    "created_at": AT,
    "updated_at": AT,
    "owner": "ann",
}
UNIT = {"id": "auth-be", "type": "be", "status": "pending", "depends_on": [], "contract_hash": HASH}
UNITS = {"project_id": "p-731042", "prd_rev": "1", "sdd_rev": "2", "units": [UNIT]}
ENDPOINT = {"method": "POST", "path": "/login", "request": {"user": "string"}, "responses": {"200": {}, "401": {}}}
CONTRACT = {
    "unit_id": "auth-be",
    "version": HASH,
    "exports": {"http": [ENDPOINT], "ts_types": "type Id = string", "events": [{"name": "logged-in"}]},
    "stack": "python",
    "runtime": {"kind": "library"},
}
STEPS = [
    {"unit": "auth-be", "call": "POST /login", "body": {"user": "ann"}, "expect": {"status": 200, "json": {"a": None}}},
    {"unit": "todo-be", "call": "GET /todos", "headers": {"X-Token": "{{step1.token}}"}, "expect": {"status": 200}},
    {"unit": "auth-be", "call": "POST /logout", "expect": {"status": 204}},
]
CASE = {"id": "login", "steps": STEPS, "involves": ["auth-be", "todo-be"]}
SPEC = {"version": "1", "cases": [CASE]}
RUN = {
    "run_id": "run-20260513-0731",
    "loop": "L1",
    "unit_id": "auth-be",
    "agent": "tester",
    "attempt": 1,
    "ok": False,
    "summary": {"total": 2, "passed": 1, "failed": 1},
    "failures": [{"test": "login", "expected": 401, "got": None, "stack": "", "hint": "no reply"}],
    "duration_ms": 12,
}
INTEGRATION = {
    "run_id": "run-int-20260513-0731",
    "ok": False,
    "failures": [{"case": "login", "failed_step": 2, "got": None, "involves": ["auth-be"], "stderr_excerpt": ""}],
    "process_log": "",
    "duration_ms": 12,
    "passed": 0,
    "total": 1,
    "commit": "0" * 40,
}
PATCH = {"target_section": "auth-be", "op": "add", "text": "A wrong password is 401."}
TRIAGE = {
    "run_id": "run-int-20260513-0731",
    "root_cause": "x" * 20,
    "category": "impl_bug",
    "affected_units": ["auth-be"],
    "proposed_sdd_patch": None,
    "confidence": 1,
    "evidence": ["result.json: 500"],
}
AGENT = {
    "agent": "architect",
    "status": "running",
    "call_id": "call-1",
    "current_step": 2,
    "total_steps": 5,
    "last_input_ref": "agent-state/snapshots/call-1-in.json",
    "started_at": AT,
    "updated_at": AT,
    "mode": "generate",
}
TIMELINE = {"ts": 1747120731, "source": "pm-agent", "kind": "prd_drafted", "summary": "x" * 280}
DIFF = {f"{part}_{change}": [] for part in ("sections", "units") for change in ("added", "changed", "removed")}
CHANGE = {
    "ts": AT,
    "kind": "prd_rev",
    "rev": 3,
    "by": "pm-agent",
    "trigger": "human_feedback",
    "summary": "x" * 280,
    "diff": DIFF,
    "archive_ref": "history/prd-rev-2",
}
EXAMPLES = {
    Project: PROJECT,
    Unit: UNIT,
    Units: UNITS,
    Contract: CONTRACT,
    IntegrationSpec: SPEC,
    RunResult: RUN,
    IntegrationResult: INTEGRATION,
    Triage: TRIAGE,
    AgentState: AGENT,
    TimelineEntry: TIMELINE,
    ChangelogEntry: CHANGE,
}


def load(kind, /, **changes):
    return kind.model_validate_json(json.dumps(EXAMPLES[kind] | changes))


def stored(kind, /, **changes):
    return json.loads(load(kind, **changes).to_file())


def only_as_in(example, value):
    """The value without the fields that the example lacks."""
    if isinstance(example, dict):
        return {name: only_as_in(part, value[name]) for name, part in example.items()}
    if isinstance(example, list):
        return [only_as_in(*pair) for pair in zip(example, value, strict=True)]
    return value


def units(**graph):
    return [
        UNIT | {"id": f"{name}-be", "depends_on": [f"{need}-be" for need in needs]} for name, needs in graph.items()
    ]


def named(value):
    return value.__name__ if isinstance(value, type) else ascii(value)[:50]


@pytest.mark.parametrize("kind", EXAMPLES, ids=named)
def test_a_record_is_stored_under_the_specifications_names_and_read_back_the_same(kind):
    record = load(kind)

    assert only_as_in(EXAMPLES[kind], stored(kind)) == EXAMPLES[kind]
    assert kind.model_validate_json(record.to_file()) == kind.model_validate_json(record.to_line()) == record


@pytest.mark.parametrize(
    ("kind", "defaults"),
    [
        (Project, {"token_budget": 5_000_000, "token_used": 0, "compressOldRuns": False, "format": 2}),
        (Project, {"retry_budget": 5, "l2_budget": 3}),
        (Project, {"agent_wallclock_ms": 600_000, "integrator_wallclock_ms": 300_000}),
        (Unit, {"retries": 0, "retry_budget": 5}),
        (Units, {"l2_rounds": 0, "l2_budget": 3}),
    ],
    ids=named,
)
def test_defaults_are_written_out(kind, defaults):
    assert only_as_in(defaults, stored(kind)) == defaults


@pytest.mark.parametrize(
    ("kind", "optional"),
    [
        (Unit, {"last_run": "run-20260513-0731"}),
        (RunResult, {"next_action": "retry", "retry_budget_left": 0}),
        (AgentState, {"unit_id": "auth-be", "last_output_ref": "out.json", "session_id": "s", "resume_token": "t"}),
        (AgentState, {"error": {"code": "AgentTimeout", "message": "Out of time"}}),
        (TimelineEntry, {"ref": "prd@rev3", "payload": {"stderr_ref": "stdout.txt"}}),
    ],
    ids=named,
)
def test_an_optional_field_is_absent_rather_than_null(kind, optional):
    assert optional.keys().isdisjoint(stored(kind))
    assert stored(kind, **optional) == stored(kind) | optional


@pytest.mark.parametrize(
    ("kind", "field", "allowed", "refused"),
    [
        (Project, "id", ["p-a1b2c3"], ["p-A1B2C3", "p-12345", "p-1234567", "731042", "p-731042\n"]),
        (Project, "mode", ["sandbox", "linked-new", "linked-existing"], ["linked"]),
        (Project, "status", ["running", "blocked", "shipped", "shipped-final", "abandoned"], ["l2_exhausted"]),
        (Project, "created_at", [AT], ["2026-05-13T07:31:00", "yesterday"]),
        (Project, "compressOldRuns", [True], ["sometimes"]),
        (Project, "format", [2], [1, 3]),
        (Unit, "id", ["a-be", "user-auth-mw", "app-fe", "main-db"], ["auth", "be", "Auth-be", "oauth2-be", "../a-be"]),
        (Unit, "type", ["be", "fe", "mw", "db"], ["api"]),
        (Unit, "status", ["pending", "coding", "testing", "failed", "passed", "blocked"], ["done"]),
        (Unit, "contract_hash", [HASH], [HASH + "0", HASH[:-1], HASH.upper(), HASH.removeprefix("sha256:")]),
        (Contract, "version", ["sha256:abc"], ["1.0"]),
        (RunResult, "run_id", ["run-20260513-0001"], ["run-int-20260513-0731", "run-20260513-731"]),
        (RunResult, "loop", ["L1"], ["L2"]),
        (RunResult, "agent", ["coder", "tester"], ["integrator"]),
        (IntegrationResult, "run_id", ["run-int-20260513-0001"], ["run-20260513-0731"]),
        (Triage, "root_cause", ["x" * 20], ["x" * 19]),
        (Triage, "category", ["impl_bug", "spec_ambiguous", "infra_flake"], ["unknown"]),
        (Triage, "confidence", [0, 0.5, 1], [-0.01, 1.01, float("nan")]),
        (Triage, "evidence", [["a: b"]], [[]]),
        (AgentState, "agent", ["pm", "architect", "coder", "tester", "integrator", "bug-triager", "auditor"], [None]),
        (AgentState, "status", ["idle", "running", "paused", "done", "error"], ["failed"]),
        (AgentState, "error", [{"code": "E", "message": "m", "stack": "s"}], [{"code": "E"}, {"message": "m"}]),
        (TimelineEntry, "source", ["system", "human", "architect", "coder", "tester", "integrator", "auditor"], [None]),
        (TimelineEntry, "summary", ["庫" * 280], ["x" * 281]),
        (ChangelogEntry, "kind", ["prd_rev", "sdd_rev", "units_rev", "integration_spec_rev"], ["code_rev"]),
        (ChangelogEntry, "summary", ["庫" * 280], ["x" * 281]),
    ],
    ids=lambda value: "" if isinstance(value, list) else named(value),
)
def test_a_field_takes_only_what_the_specification_allows(kind, field, allowed, refused):
    assert [stored(kind, **{field: value})[field] for value in allowed] == allowed
    for value in refused:
        with pytest.raises(ValidationError, match=field):
            load(kind, **{field: value})


@pytest.mark.parametrize("kind", EXAMPLES, ids=named)
def test_an_unknown_field_is_refused_rather_than_dropped_at_the_next_write(kind):
    with pytest.raises(ValidationError, match="colour"):
        load(kind, colour="red")


def test_a_project_makes_only_the_moves_of_its_state_machine():
    def can_move(before, after):
        try:
            load(Project, status=before).moved(after, datetime.now(UTC), "paused" if after == "blocked" else None)
        except IllegalTransition:
            return False
        return True

    at_work, unended = ["prd_drafting", "running"], ["prd_drafting", "running", "blocked", "shipped"]
    assert {move for move in product(get_args(ProjectStatus), repeat=2) if can_move(*move)} == {
        ("prd_drafting", "running"),
        ("running", "prd_drafting"),
        ("running", "shipped"),
        ("shipped", "shipped-final"),
        *product([*at_work, "blocked"], ["blocked"]),
        *product(["blocked", "shipped"], at_work),
        *product(unended, ["abandoned"]),
        *product(["prd_drafting"], ["answered", "declined"]),
        *product(["answered", "declined"], ["prd_drafting"]),
    }


def test_a_project_has_a_reason_while_it_is_blocked_and_only_then():
    now = datetime.now(UTC)
    blocked = load(Project).moved("blocked", now, "token_budget")

    assert (blocked.blocked_reason, blocked.updated_at) == ("token_budget", now)
    assert "blocked_reason" not in json.loads(blocked.moved("running", now).to_file())
    for to, reason in [("blocked", None), ("running", "paused")]:
        with pytest.raises(IllegalTransition):
            blocked.moved(to, now, reason)


@pytest.mark.parametrize(
    ("listed", "why"),
    [
        (units(a="a"), "cycle"),
        (units(a="b", b="c", c="a", d=""), "cycle"),
        (units(a="", b="z"), "b-be depends on z-be, which is not a unit"),
        (units(a="") * 2, "same id"),
    ],
)
def test_units_that_are_no_dag_are_refused(listed, why):
    with pytest.raises(ValidationError, match=why):
        load(Units, units=listed)


def test_a_diamond_is_a_dag_until_a_change_closes_a_cycle():
    diamond = load(Units, units=units(a="bc", b="d", c="d", d=""))

    with pytest.raises(ValidationError, match="cycle"):
        diamond.with_unit(diamond["d-be"].but(depends_on=["a-be"]))


def test_involves_is_derived_from_the_steps():
    spec = IntegrationSpec.of("1", [Case(id="login", steps=STEPS)])

    [case] = json.loads(spec.to_file())["cases"]
    assert (case["involves"], case["steps"]) == (["auth-be", "todo-be"], STEPS)


@pytest.mark.parametrize("involves", [["auth-be"], ["auth-be", "todo-be", "auth-be"], ["auth-be", "todo-be", "x-db"]])
def test_involves_must_be_the_units_of_the_steps_each_once(involves):
    with pytest.raises(ValidationError, match="involves"):
        load(IntegrationSpec, cases=[CASE | {"involves": involves}])


def test_a_contract_mismatch_needs_a_patch_and_an_impl_bug_must_have_none():
    assert stored(Triage, category="contract_mismatch", proposed_sdd_patch=PATCH)["proposed_sdd_patch"] == PATCH
    for category, patch in [("contract_mismatch", None), ("impl_bug", PATCH)]:
        with pytest.raises(ValidationError, match="proposed_sdd_patch"):
            load(Triage, category=category, proposed_sdd_patch=patch)


def test_an_agents_state_says_which_step_it_is_at_counted_from_one():
    assert load(AgentState).label == "Architect at step 3/5"


def test_a_changelog_entry_always_has_all_six_lists_of_its_diff():
    assert stored(ChangelogEntry, diff={"units_added": ["oauth-be"]})["diff"] == DIFF | {"units_added": ["oauth-be"]}
