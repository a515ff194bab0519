"""Decides what a round of a change must still do, what is claimed of it, and what a verdict means for it. No I/O.

A unit is judged against the head that it lands on, and the whole change against the base.
"""

from collections.abc import Iterator, Sequence

from devloop.engine.rules.verdicts import WHOLE_RUN
from devloop.records.change.model import Change, OldTestEdit, Proof, Work
from devloop.records.change.plan import PlannedRequirement
from devloop.records.change.shipped import WAIVED, ShippedChange, ShippedCriterion
from devloop.records.proof.verdict import Claims, Criterion, Finding, Verdict
from devloop.records.state.runs import Failure
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import one_line, trimmed

ONLY_UNIT = "change-be"
_MOST_NAMED = 5


def due_requirements(change: Change) -> list[PlannedRequirement]:
    """Returns the plan's requirements that no unit has met in their present words."""
    met = [proof.requirement for proof in change.proofs.values()]
    return [each for each in change.plan.requirements if each not in met] if change.plan else []


def next_requirement_id(change: Change) -> str:
    used = [*change.proofs, *(each.id for each in (change.plan.requirements if change.plan else []))]
    return f"R{max((int(name[1:]) for name in used if name[0] == 'R'), default=0) + 1}"


def fix_requirement(state: Snapshot, unit_id: str) -> PlannedRequirement:
    """Returns the requirement that a regression test is written for. The evidence beside it says what the fault is."""
    fixes = sum(name.startswith(f"{unit_id}.FIX") for name in state.change.proofs)
    name = f"{unit_id}.FIX{fixes + 1}" if state.project.is_new else next_requirement_id(state.change)
    return PlannedRequirement(id=name, text="The fault that is described below is gone.")


def testable(requirements: Sequence[PlannedRequirement]) -> list[PlannedRequirement]:
    return [each for each in requirements if each.kind != "untestable"]


def standing_proofs(change: Change) -> list[Proof]:
    """Returns the proofs of the requirements that still hold, and that the base has not taken in."""
    planned = change.plan.requirements if change.plan else []
    proofs = (change.proofs.get(each.id) for each in planned if each.id not in change.merged)
    return [proof for proof in proofs if proof and proof.requirement in planned]


def criterion_of(requirement: PlannedRequirement, tests: list[str]) -> Criterion:
    """Returns what is claimed of a requirement. Only a design's criteria are about new software."""
    name = requirement.id
    return Criterion(id=name, tests=tests, preserves=requirement.kind == "preserves", is_new=".AC" in name)


def claims_for(state: Snapshot, work: Work | None) -> Claims:
    """Returns what is claimed of the whole change, with the work that mends it if there is any.

    New software is too large to be proven again at once, so what its units' verdicts showed stands.
    """
    change, is_new = state.change, state.project.is_new
    proofs = [] if is_new else standing_proofs(change)
    tests = {proof.requirement.id: proof.tests for proof in proofs} | (work.coverage.tests if work else {})
    requirements = testable([*(proof.requirement for proof in proofs), *(work.requirements if work else [])])
    edits: list[OldTestEdit] = [*change.edits, *(work.coverage.edits if work else [])]
    return Claims(
        criteria=[criterion_of(each, tests.get(each.id, [])) for each in requirements],
        allowed_edits=dict.fromkeys(change.retired, "Its contract has changed.") | {e.test: e.quote for e in edits},
        waived=[bug.test_name for bug in state.bugs.values() if bug.status == "wontfix" and bug.test_name],
        is_strict=is_new,
        is_judged=is_new and work is None,
    )


def proven_only_earlier(change: Change, verdict: Verdict) -> list[Proof]:
    """Returns the proofs that the verdict on the whole change could not show again, and that rest on their round."""
    gaps = {each.id for each in verdict.criteria if each.status == "unproven"}
    earlier = (proof for proof in standing_proofs(change) if not proof.is_on_base and proof.requirement.id in gaps)
    return [proof for proof in earlier if proof.result and proof.result.status == "proven"]


def as_failure(finding: Finding) -> Failure:
    """Words a finding as a unit's failure. One that is about no single test can't be waived."""
    is_test = finding.kind not in ("run", "check", "unproven") and not (finding.kind == "forged" and not finding.log)
    hint = finding.cause if is_test else f"{finding.cause} ({one_line(finding.subject, 200)})"
    test = finding.subject if is_test else WHOLE_RUN
    return Failure(test=test, expected="passed", got=finding.kind, stack=trimmed(finding.log, 3000), hint=hint)


def shipped_change(change: Change, verdict: Verdict) -> ShippedChange:
    """Puts together what is said of the head, given the verdict on the whole change."""
    assert change.plan
    assert change.base
    assert change.head
    proofs = standing_proofs(change)
    criteria = [_shipped_criterion(proof, verdict) for proof in proofs]
    return ShippedChange(
        commit=change.head,
        base=change.base,
        title=change.plan.title,
        summary=change.plan.summary,
        commits=change.commits,
        decisions=change.plan.decisions,
        cannot_do=change.plan.cannot_do,
        criteria=criteria,
        verdict=verdict,
        edits=list({e.test: OldTestEdit(test=e.test, quote=e.quote, reason=e.reason) for e in change.edits}.values()),
        not_proven=[
            *_not_proven(criteria, proofs, verdict),
            *map(str, change.base.recipe.omitted),
            *change.base.warnings,
        ],
        pull_request=change.plan.pull_request,
    )


def _shipped_criterion(proof: Proof, verdict: Verdict) -> ShippedCriterion:
    requirement, earlier = proof.requirement, None if proof.is_on_base else proof.result
    result = next((each for each in verdict.criteria if each.id == requirement.id), None)
    # What mends or guards an earlier round's work can't be shown on the base. It was shown on that round's code.
    passing = {*verdict.proven, *verdict.guards, *verdict.unproven}
    if result and result.status == "unproven" and earlier and earlier.tests and passing.issuperset(earlier.tests):
        result = earlier
    result = result or earlier
    status, tests = (result.status, result.tests) if result else ("untestable", [])
    return ShippedCriterion.model_validate(
        {"id": requirement.id, "text": requirement.text, "status": status, "tests": tests}
    )


def _not_proven(criteria: Sequence[ShippedCriterion], proofs: Sequence[Proof], verdict: Verdict) -> Iterator[str]:
    gaps = {gap.subject: gap.cause.removesuffix(" Assert exact results.") for gap in verdict.gaps}
    for criterion, proof in zip(criteria, proofs, strict=True):
        if criterion.status == "untestable":
            yield f"{criterion.id} is of a kind that no test can show."
        elif criterion.status == "unproven":
            said = f"The Tester wrote no test: {proof.untested}" if proof.untested else "No test shows it."
            yield f"{criterion.id} is not proven. {gaps.get(criterion.id, said)}"
    lists = {
        WAIVED: verdict.waived,
        "These old tests are flaky, and were set aside": verdict.flaky,
        "These commands write no report, so only their exit codes were judged": verdict.exit_code_only,
        "These changed files belong to tests that were not run": verdict.uncovered,
    }
    for words, names in lists.items():
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            yield f"{words}: {', '.join(names[:_MOST_NAMED])}{more}."
