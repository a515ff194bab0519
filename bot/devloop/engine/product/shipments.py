"""Says what is proven of a whole version of new software, of which the last verdict judged only what changed."""

from collections.abc import Mapping

from devloop.engine.rules.cases import all_cases
from devloop.proof.naming import named
from devloop.records.change.model import Proof
from devloop.records.change.shipped import ShippedCriterion
from devloop.records.integration.cases import IntegrationResult
from devloop.records.proof.reports import Outcome, Report
from devloop.records.proof.verdict import Verdict
from devloop.records.state.shipment import ProvenUnit, Shipment
from devloop.records.state.snapshot import Snapshot


def passing_tests(head: Report, verdict: Verdict) -> dict[str, Outcome]:
    """Returns the tests that pass on the head, but for those that its verdict set aside."""
    return {test: head.tests[test] for test in head.having("passed") if test not in (*verdict.waived, *verdict.flaky)}


def as_new_software(
    shipment: Shipment, state: Snapshot, result: IntegrationResult, passing: Mapping[str, Outcome]
) -> Shipment:
    """Returns the shipment with its units and cases, and with all of the design's criteria."""
    shipped, change = shipment.change, state.change
    assert shipped
    assert change.plan
    assert state.sdd
    criteria = [_as_it_stands(change.proofs[each.id], passing) for each in change.plan.requirements]
    # The verdict has already said why for those that this round could not prove.
    said = {each.id for each in shipped.criteria if each.status == "unproven"}
    lapsed = [each.id for each in criteria if each.status == "unproven" and each.id not in said]
    not_proven = [f"{name} is not proven. No test that was seen to fail shows it now." for name in lapsed]
    return shipment.but(
        units=[_proven_unit(state, unit.id, criteria, passing) for unit in change.units],
        cases_passed=[case.id for case in all_cases(state.sdd.design) if case.id not in result.waived],
        cases_waived=state.waived(None),
        change=shipped.but(
            criteria=criteria, not_proven=[*not_proven, *shipped.not_proven], workflows=change.workflows
        ),
    )


def _as_it_stands(proof: Proof, passing: Mapping[str, Outcome]) -> ShippedCriterion:
    """Keeps a proof only while a test that gave it still passes."""
    shown = proof.result.tests if proof.result else []
    tests = [test for test in passing if test in shown or test.partition("[")[0] in shown]
    status = proof.result.status if proof.result and tests else "unproven"
    return ShippedCriterion(id=proof.requirement.id, text=proof.requirement.text, status=status, tests=tests)


def _proven_unit(
    state: Snapshot, unit_id: str, criteria: list[ShippedCriterion], passing: Mapping[str, Outcome]
) -> ProvenUnit:
    unit, change = state.units[unit_id], state.change
    own = [each for each in criteria if each.id.startswith(f"{unit_id}.")]
    shown = [test for each in own for test in each.tests]
    claimed = named((test for each in own for test in change.proofs[each.id].tests), passing)
    added = change.built[unit_id].tests if unit_id in change.built else []
    passed = sorted({*shown, *claimed, *filter(passing.__contains__, added)})
    doubtful = {*claimed, *(unit.suite.unproven if unit.suite else [])}.difference(shown)
    return ProvenUnit(
        id=unit_id,
        run_id=unit.last_run or "",
        passed=passed,
        unproven=[test for test in passed if test in doubtful],
        waived=state.waived(unit_id),
        by_criterion={each.id.partition(".")[2]: each.tests for each in own},
    )
