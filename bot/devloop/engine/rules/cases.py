"""Judges integration cases. The Integrator reports what happened; only these functions say what it means."""

import json
import re
from collections.abc import Sequence

from devloop.records.design.model import Design, HttpEndpoint, Loosening, UnitDesign
from devloop.records.design.patch import step_loss
from devloop.records.integration.cases import Case, CaseStep, IntegrationFailure, Observed, Playback, PlayedCase, Reread
from devloop.records.integration.matching import step_mismatch
from devloop.records.integration.placeholders import FRESH
from devloop.records.integration.upgrades import difference, is_crash
from devloop.records.text import trimmed

# It is in brackets, so that it can be no test's or case's name.
OLD_DATA = "(the last release's data)"


def all_cases(design: Design) -> list[Case]:
    """Returns a design's cases, and one more for each page that none of them opens and that takes no parameter."""
    opened = {step.call.partition("?")[0] for case in design.cases for step in case.steps}
    pages = {
        f"OPEN {page.path}": (unit, page) for unit in design.units for page in unit.exports.http if _is_page(unit, page)
    }
    cases: dict[str, Case] = {case.id: case for case in design.cases}
    for call, (unit, page) in pages.items():
        if call not in opened:
            name = "-".join(["page", *re.findall(r"[a-z0-9]+", page.path.lower()[:60])])
            while name in cases:
                name += "-2"
            status = next((status for status in ("401", "403") if status in page.responses), 200)  # nobody signed in
            cases[name] = Case(id=name, steps=[{"unit": unit.id, "call": call, "expect": {"status": status}}])
    return list(cases.values())


def case_failures(cases: Sequence[Case], played: Sequence[PlayedCase]) -> list[IntegrationFailure]:
    by_id = {case.id: case for case in played}
    failures = (_case_failure(case, by_id.get(case.id, PlayedCase(id=case.id, steps=[]))) for case in cases)
    return [failure for failure in failures if failure]


def upgrade_failures(
    cases: Sequence[Case], playback: Playback, old: Design, new: Design, allowed: Sequence[Loosening]
) -> list[IntegrationFailure]:
    """Lists what went wrong on the last version's data: a read that gives less than it gave, or else a crash.

    `allowed` holds people's words since that version. The cases are written for empty data, so they may fail here.
    """
    old_cases = {case.id: case for case in old.cases}
    for read in playback.rereads:
        case = old_cases[read.case]
        if (why := difference(read)) and (is_crash(read.after, read.log) or not _may_differ(read, case, new, allowed)):
            failure = IntegrationFailure(
                case=OLD_DATA,
                failed_step=read.step,
                call=read.after.call,
                expected=_got(read.before[0]),
                got=_got(read.after),
                mismatch=f"on data that the last release wrote, step {read.step} of its case {case.id}: {why}",
                involves=[unit for unit in case.units if unit in new.graph] or [new.entry],
                stderr_excerpt=read.log[-2000:],
            )
            return [failure]
    played = {case.id: case for case in playback.on_old_data or []}
    for failure in [] if playback.on_old_data is None else case_failures(cases, playback.on_old_data):
        steps = played[failure.case].steps if failure.failed_step else []
        if not 0 < failure.failed_step <= len(steps) or is_crash(
            steps[failure.failed_step - 1], played[failure.case].log
        ):
            why = f"on data that the last release wrote, case {failure.case}: {failure.mismatch}"
            return [failure.but(case=OLD_DATA, mismatch=why)]
    return []


def with_fixed_inputs(cases: Sequence[Case], failures: Sequence[IntegrationFailure]) -> list[str]:
    """Names the failed cases that code could pass by heart, once its author has seen the failure.

    It can't if the failed step expects a fresh value. A release that did not start has shown no input.
    """
    steps = {case.id: case.steps for case in cases}
    return [
        failure.case
        for failure in failures
        if 0 < failure.failed_step <= len(steps.get(failure.case, []))
        and not FRESH.search(steps[failure.case][failure.failed_step - 1].expect.model_dump_json())
    ]


def _is_page(unit: UnitDesign, route: HttpEndpoint) -> bool:
    answer = route.responses.get("200")
    is_html = isinstance(answer, str) and re.search(r"(?i)\bhtml\b", answer) is not None
    return route.method == "GET" and not re.search(r"[{*]", route.path) and (unit.runtime.kind == "pages" or is_html)


def _may_differ(read: Reread, case: Case, design: Design, allowed: Sequence[Loosening]) -> bool:
    """Says whether people's words allow a read to differ: they name it, or they took it out of its case."""
    step, words = case.steps[read.step - 1], [each for each in allowed if each.case == case.id]
    kept: list[CaseStep] = [step for each in design.cases if each.id == case.id for step in each.steps]
    return any(step.call in each.reads for each in words) or (bool(words) and all(step_loss(step, new) for new in kept))


def _case_failure(case: Case, played: PlayedCase) -> IntegrationFailure | None:
    def failure(number: int, mismatch: str, observed: Observed | None = None) -> IntegrationFailure:
        return IntegrationFailure(
            case=case.id,
            failed_step=number,
            call=observed.call if observed else "",
            expected=observed.expect.model_dump() if observed else None,
            got=_got(observed) if observed else None,
            mismatch=mismatch,
            involves=case.units,
            stderr_excerpt=played.log[-2000:],
        )

    if not played.steps:
        return failure(0, "the release did not start")
    for number, observed in enumerate(played.steps, 1):
        if mismatch := step_mismatch(observed):
            return failure(number, mismatch, observed)
    return failure(len(played.steps) + 1, "the step was not played") if len(played.steps) < len(case.steps) else None


def _got(observed: Observed) -> dict[str, object]:
    body = json.dumps(observed.body, ensure_ascii=False)
    return {"status": observed.status, "body": observed.body if len(body) <= 4000 else trimmed(body, 4000)}
