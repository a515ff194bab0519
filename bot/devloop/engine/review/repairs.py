"""Turns confirmed objections into bugs and repairs, and takes a repair back that would cost a green version."""

from collections.abc import Sequence

from devloop.engine.review.rules import is_decided
from devloop.engine.rules import bugs
from devloop.engine.rules.transitions import change_unit, leave_draft, reset_unit
from devloop.records import events
from devloop.records.base import digest
from devloop.records.change.model import Work
from devloop.records.change.plan import PlannedRequirement
from devloop.records.prd.model import Feedback
from devloop.records.roles.review import Challenge, Defect
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Suite, TesterJob
from devloop.store import layout
from devloop.store.step import Step


def act_on_review(step: Step, run_id: str, most_rounds: int) -> bool:
    """Starts the round that the reviews of a green run call for, if one is left. Returns whether it did."""
    step.set_reviews(defects=[_with_bug(step, each, run_id) for each in step.state.change.reviews.defects])
    reviews, prd = step.state.change.reviews, step.state.prd
    assert prd
    for_pm = [each for each in reviews.challenges if each.quote and is_decided(prd, each)]
    due = [each for each in reviews.defects if each.status == "open" and not each.given_up]
    step.set_reviews(challenges=[each.but(quote="") for each in reviews.challenges if is_decided(prd, each)])
    if reviews.rounds >= most_rounds:
        _give_up(step, due, "No round of repairs was left.")
        return False
    if for_pm:  # what the PM decides may settle the defects too
        challenge_pm(step, "A reviewer", for_pm)
    elif due:
        _repair(step, due)
    else:
        return False
    step.set_reviews(rounds=reviews.rounds + 1)
    return True


def challenge_pm(step: Step, who: str, challenges: Sequence[Challenge]) -> None:
    """Puts objections to the PRD's decisions before the PM. They never count as people's words."""
    text = "\n\n".join(
        f"“{each.decision}”\n{each.reason}" + (f"\nThe person said: “{each.quote}”" if each.quote else "")
        for each in challenges
    )
    said = Feedback(id=f"challenge-{digest(text)[-8:]}", author=who, text=text, by_role=True)
    step.set_progress(feedback=[*step.state.progress.feedback, said])
    step.log("system", "decision_challenged", f"{who}: {text}")


def why_hopeless(state: Snapshot, unit_id: str) -> str | None:
    """Says why a unit's work should be dropped, if it is only a repair for a reviewer and can't succeed."""
    work, unit, built = state.change.work.get(unit_id), state.units[unit_id], state.change.built.get(unit_id)
    defects = _repaired_by(state, work)
    if not (work and defects) or len(defects) < len(work.requirements):
        return None
    if built and (built.is_stale or built.contract_hash != unit.contract_hash):
        return None
    if all(state.bugs[each.bug_id or ""].status in ("wontfix", "duplicate") for each in defects):
        return "A person closed its bug."
    if unit.status == "blocked":
        return "The repair did not pass the tests."
    if not unit.tester_job and not any(work.coverage.tests.get(each.id) for each in work.requirements):
        return " ".join(["The Tester wrote no test that fails for it.", *work.coverage.untested.values()])
    return None


def call_off(step: Step, unit_id: str, why: str) -> None:
    """Puts a unit back as it passed. The head never had the repair, so it is still the green one."""
    change, unit = step.state.change, step.state.units[unit_id]
    _give_up(step, defects := _repaired_by(step.state, change.work[unit_id]), why)
    step.set_change(work={other: work for other, work in change.work.items() if other != unit_id})
    for role in ("coder", "tester"):
        leave_draft(step, role, unit_id)
    bugs.stop_fixing(step, unit_id)
    for bug in [bug for bug in step.state.bugs.values() if bug.run_id in unit.failed_runs and bug.status == "open"]:
        note = "Its test was dropped with the repair."  # so no later run may count as having verified it
        bugs.move_bug(step, bug.id, "duplicate", "system", note=note, duplicate_of=defects[0].bug_id)
    tests = change.built[unit_id].tests if unit_id in change.built else []
    suite = (unit.suite or Suite(contract_hash=unit.contract_hash, tests=[])).but(tests=tests, sent_back=0)
    change_unit(
        step, unit_id, status="passed", suite=suite, tester_job=None, failed_runs=[], evidence=None, reason=None
    )
    step.set_progress(to_triage=[each for each in step.state.progress.to_triage if each.unit_id != unit_id])
    step.emit(events.UnitState(unit_id=unit_id, from_=unit.status, to="passed", retries=unit.retries))
    step.log("system", "repair_called_off", why, f"unit/{unit_id}")


def _with_bug(step: Step, defect: Defect, run_id: str) -> Defect:
    """Opens a defect's bug, or brings it into line with what its command last showed."""
    if not defect.bug_id:
        if defect.status == "fixed":
            return defect
        title, units = defect.objection.problem, [_culprit(step.state, defect)]
        bug = bugs.open_bug(
            step,
            source="review",
            run_id=run_id,
            category="impl_bug",
            title=title,
            detail=defect.evidence,
            affected_units=units,
        )
        return defect.but(bug_id=bug.id)
    status = step.state.bugs[defect.bug_id].status
    if status in ("wontfix", "duplicate"):
        return defect.but(given_up="A person closed its bug.")
    if defect.status == "fixed":
        bugs.verify(step, defect.bug_id, run_id)
    elif status == "fixed":
        note = "The reviewer's command still shows it."
        bugs.move_bug(step, defect.bug_id, "open", "system", note=note, run_id=run_id, triage_id=layout.result(run_id))
    return defect


def _culprit(state: Snapshot, defect: Defect) -> str:
    change, path = state.change, defect.objection.path
    built = (unit_id for unit_id, each in change.built.items() if path in each.code_files)
    return next((unit.id for unit in change.units if unit.owns(path)), next(built, change.units[-1].id))


def _repair(step: Step, due: Sequence[Defect]) -> None:
    """Sends each defect's unit to get a test that fails, and then the repair."""
    change, named = step.state.change, {}
    assert change.head
    used = [*change.proofs, *(each.requirement or "" for each in change.reviews.defects)]
    number = max((int(name.rpartition(".FIX")[2]) for name in used if ".FIX" in name), default=0)
    for unit_id in dict.fromkeys(_culprit(step.state, each) for each in due):
        own, requirements = [each for each in due if _culprit(step.state, each) == unit_id], []
        for defect in own:
            number += 1
            named[defect.bug_id] = name = f"{unit_id}.FIX{number}"
            requirements.append(PlannedRequirement(id=name, text=f"This fault is gone: {defect.objection.problem}"))
            step.put_bug(step.state.bugs[defect.bug_id or ""].but(affected_units=[unit_id]))
        evidence = "\n\n".join(f"Found in review. {each.evidence}" for each in own)
        step.set_change(work=step.state.change.work | {unit_id: Work(origin=change.head, requirements=requirements)})
        reset_unit(step, unit_id, evidence=evidence, tester_job=TesterJob(mode="regression", concern=evidence))
    step.set_reviews(
        defects=[each.but(requirement=named.get(each.bug_id, each.requirement)) for each in change.reviews.defects]
    )


def _repaired_by(state: Snapshot, work: Work | None) -> list[Defect]:
    names = {each.id for each in work.requirements} if work else set()
    return [each for each in state.change.reviews.defects if each.requirement in names]


def _give_up(step: Step, defects: Sequence[Defect], why: str) -> None:
    known = step.state.change.reviews.defects
    step.set_reviews(defects=[each.but(given_up=why) if each in defects else each for each in known])
