"""Decides what is claimed of a unit's work, whose tests must wait for it, and what its green verdict leaves. No I/O."""

from collections.abc import Collection, Sequence

from devloop.engine.rules.rounds import claims_for, criterion_of, testable
from devloop.proof.plan import TEST_MODULE
from devloop.records.change.model import Change, Proof, Work
from devloop.records.design.graph import dependencies
from devloop.records.proof.verdict import Claims, Criterion, EarlierProof, Finding, Verdict
from devloop.records.state.snapshot import Snapshot


def unit_claims(state: Snapshot, unit_id: str, work: Work) -> Claims:
    """Returns what a unit's work must show: its own requirements, and nothing that an earlier verdict has."""
    if work.is_repair:
        return claims_for(state, work)
    change, coverage, due = state.change, work.coverage, testable(work.requirements)
    built = change.built.get(unit_id)
    # A Tester may rewrite the tests of a requirement that was met, if it names them again.
    again = {name: tests for name, tests in coverage.tests.items() if name not in {each.id for each in due}}
    return Claims(
        criteria=[
            *(criterion_of(each, coverage.tests.get(each.id, [])) for each in due),
            *(Criterion(id=name, tests=tests, preserves=True) for name, tests in again.items()),
        ],
        allowed_edits=dict.fromkeys(lapsed_tests(change, unit_id), "Its criterion has changed.")
        | {edit.test: edit.quote for edit in coverage.edits},
        waived=[bug.test_name for bug in state.bugs.values() if bug.status == "wontfix" and bug.test_name],
        owed=built.tests if built and built.is_stale else [],
        own_code=built.code_files if built and due else [],
        used_code=_used_code(state, unit_id) if due else [],
    )


def _used_code(state: Snapshot, unit_id: str) -> list[str]:
    built, graph = state.change.built, state.units.graph
    used = built.keys() & dependencies(graph, unit_id) if unit_id in graph else ()
    return [path for other in sorted(used) for path in built[other].code_files]


def lapsed_tests(change: Change, unit_id: str) -> list[str]:
    """Returns the tests that served only criteria of the unit which the design has since reworded or dropped."""
    own = [proof for name, proof in change.proofs.items() if name.startswith(f"{unit_id}.")]

    def tests(proofs: Sequence[Proof]) -> set[str]:
        named = {test for proof in proofs for test in proof.tests if "::" in test}  # a whole file may serve others too
        return named.union(*(proof.result.tests for proof in proofs if proof.result))

    return sorted(tests([p for p in own if not _holds(change, p)]) - tests([p for p in own if _holds(change, p)]))


def earlier_proofs(state: Snapshot, work: Work, verdict: Verdict) -> list[EarlierProof]:
    """Returns the proven tests that must stay able to fail, in one group for each verdict that proved some."""
    excused, due = {*verdict.retired, *verdict.rewritten, *verdict.waived}, {each.id for each in work.requirements}
    groups: dict[str, EarlierProof] = {}
    for name, proof in state.change.proofs.items():
        if name not in due and _holds(state.change, proof) and proof.result and proof.result.status == "proven":
            known = groups[proof.since].tests if proof.since in groups else []
            groups[proof.since] = EarlierProof(
                tests=sorted({*known, *proof.result.tests} - excused),
                since=proof.since,
                test_files=proof.test_files,
                code_files=proof.code_files,
                used_code=_used_code(state, name.partition(".")[0]),
                is_new=criterion_of(proof.requirement, []).is_new,
            )
    return list(groups.values())


def outdated_units(state: Snapshot, unit_id: str, verdict: Verdict) -> list[str]:
    """Returns the other units whose tests may fail in a red verdict only because a contract has changed.

    They are those whose own contract changed and, if this unit's did, those that depend on it.
    """
    graph, is_changed = state.units.graph, is_revised(state, unit_id)
    suspects = {
        other: built
        for other, built in state.change.built.items()
        if other != unit_id and other in graph and not built.is_stale and not verdict.green
        if is_revised(state, other) or (is_changed and unit_id in dependencies(graph, other))
    }
    owners = {test: other for other, built in state.change.built.items() for test in built.tests}
    subjects = [each.subject for each in verdict.findings]
    # A run, a check or a file that broke as a whole does not say whose fault it is.
    is_clear = all(each.kind == "failed" and "could not be loaded" not in each.cause for each in verdict.findings)
    return [other for other in suspects if not is_clear or verdict.left_out or other in map(owners.get, subjects)]


def is_revised(state: Snapshot, unit_id: str) -> bool:
    """Tells whether a unit of new software was built to another contract than it has now."""
    built = state.change.built.get(unit_id)
    return built is not None and built.contract_hash != state.units[unit_id].contract_hash


def stale_files(change: Change, unit_id: str, outdated: Collection[str]) -> tuple[list[str], list[str]]:
    """Returns the files of tests that wait for their unit to be seen to: this unit's own, and those of the others."""
    stale = {other: built for other, built in change.built.items() if built.is_stale or other in outdated}
    files = {other: list(filter(TEST_MODULE.search, built.test_files)) for other, built in stale.items()}
    return files.pop(unit_id, []), [path for paths in files.values() for path in paths]


def gaps_to_close(work: Work, verdict: Verdict) -> list[Finding]:
    """Returns the gaps in a unit's own requirements."""
    return [gap for gap in verdict.gaps if gap.subject in {each.id for each in work.requirements}]


def with_proofs(
    state: Snapshot, unit_id: str, work: Work, verdict: Verdict, test_files: Sequence[str], code_files: Sequence[str]
) -> Change:
    """Returns the change with what a unit's green verdict has shown, given the files that its work touched."""
    change, results, coverage = state.change, {each.id: each for each in verdict.criteria}, work.coverage
    proofs = {
        name: proof.but(tests=coverage.tests.get(name, proof.tests))
        for name, proof in change.proofs.items()
        if _holds(change, proof) or not name.startswith(f"{unit_id}.")
    }
    for each in work.requirements:
        proofs[each.id] = Proof(
            requirement=each,
            since=work.origin,
            is_on_base=not state.project.is_new and change.base is not None and work.origin == change.base.commit,
            tests=coverage.tests.get(each.id, []),
            untested=coverage.untested.get(each.id, ""),
            result=results.get(each.id),
            test_files=list(filter(TEST_MODULE.search, test_files)) or list(test_files),
            code_files=list(code_files),
        )
    retired = [*verdict.retired, *verdict.rewritten] if state.project.is_new else []
    return change.but(
        proofs=proofs,
        merged=[name for name in change.merged if name not in {each.id for each in work.requirements}],
        edits=[*change.edits, *coverage.edits],
        retired=list(dict.fromkeys([*change.retired, *retired])),
    )


def _holds(change: Change, proof: Proof) -> bool:
    """Tells whether a proof is of a requirement that is still planned in these words, or of a fault that was mended."""
    return ".FIX" in proof.requirement.id or (change.plan is not None and proof.requirement in change.plan.requirements)
