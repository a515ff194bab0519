"""Words a shipped commit's check runs: one for a change, and for new software its unit tests (L1) and cases (L2)."""

from dataclasses import dataclass

from devloop.github.api import markdown as md
from devloop.github.state.evidence import Evidence
from devloop.github.state.writes import Loop
from devloop.github.text import change
from devloop.records.change.shipped import ShippedChange
from devloop.records.state.shipment import ProvenUnit

MAX_CHARACTERS = 65_535
_NAMES = {"L1": "DevLoop L1: unit tests", "L2": "DevLoop L2: integration"}


@dataclass(frozen=True)
class Check:
    name: str
    conclusion: str
    title: str
    summary: str


def change_check(shipped: ShippedChange) -> Check:
    """Word the check run of a change, which is green only if the change is proven."""
    conclusion = "success" if shipped.is_proven else "neutral"
    return Check("DevLoop: proof", conclusion, change.outcome(shipped), change.evidence(shipped))


def check(loop: Loop, evidence: Evidence) -> Check:
    """Word a check run. One with a waived test is neutral: green would claim more than was seen."""
    shipment = evidence.shipment
    if loop == "L1":
        passed, waived = md.counted(evidence.tests_passed, "test"), sum(len(unit.waived) for unit in shipment.units)
    else:
        passed, waived = md.counted(len(shipment.cases_passed), "case"), len(shipment.cases_waived)
    summary = md.within(MAX_CHARACTERS, lambda most: (_units if loop == "L1" else _cases)(evidence, most))
    title = f"{passed} passed" + (f", {waived} waived" if waived else "")
    return Check(_NAMES[loop], "neutral" if waived else "success", title, summary)


def _units(evidence: Evidence, most: int) -> str:
    def row(unit: ProvenUnit) -> list[str]:
        doubtful = [md.names(tests, most) or "none" for tests in (unit.unproven, unit.waived)]
        return [f"`{unit.id}`", str(len(unit.passed)), *doubtful, unit.run_id]

    rows = [row(unit) for unit in evidence.shipment.units]
    table = md.table(["Unit", "Passed", "Of those, never seen to fail", "Waived", "Run"], rows, most)
    return md.blocks("DevLoop ran all the tests on a clean checkout. `./test` runs them for you.", table)


def _cases(evidence: Evidence, most: int) -> str:
    shipment = evidence.shipment
    results = dict.fromkeys(shipment.cases_passed, "✅ passed") | dict.fromkeys(shipment.cases_waived, "waived")
    cases = [case for case in evidence.sdd.design.cases if case.id in results]
    rows = [[md.code(case.id), md.text(", ".join(case.requirements), 200), results[case.id]] for case in cases]
    return md.blocks(
        f"DevLoop started a clean copy and played each case of the design ({shipment.integration_run}).",
        "It was also tried on data that the previous version wrote." if shipment.tried_on_old_data else "",
        md.table(["Case", "Requirements", "Result"], rows, most),
    )
