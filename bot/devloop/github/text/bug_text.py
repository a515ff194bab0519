"""Words a bug as an issue."""

import json
from collections.abc import Callable

from pydantic import JsonValue

from devloop.github.api import markdown as md
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.posted import BugState
from devloop.github.text.notice_comment import next_steps
from devloop.records.integration.cases import IntegrationFailure
from devloop.records.messages import Suggestion
from devloop.records.state.bugs import Bug
from devloop.records.state.runs import Failure
from devloop.records.text import inert, one_line, trimmed

_LONGEST_TEXT = 4000
_MOST_OTHER_TESTS = 40


def bug_title(bug: Bug) -> str:
    return inert(one_line(bug.title, 120))


def fixed_in(bug: Bug, mirror: MirrorState) -> str | None:
    """Give the tag whose integration run last verified the bug."""
    tags = [tag for tag, shipment in mirror.shipments.items() if shipment.integration_run in bug.fix_refs]
    return tags[-1] if tags else None


def bug_body(bug: Bug, state: BugState, mirror: MirrorState) -> str:
    is_open = state == "open" and bug.unresolved and not mirror.snapshot.project.ended
    return md.blocks(
        _standing(bug, state, mirror),
        _why_reopened(bug) if state == "open" else "",
        md.section(
            "What went wrong",
            _account(bug, "integration case" if mirror.snapshot.project.is_new else "test"),
            _other_tests(bug, mirror),
        ),
        next_steps(_suggestions(bug, mirror), "What you can type here") if is_open else "",
        f"<sub>`{bug.id}` · part of {mirror.issue_reference}</sub>",
    )


def _standing(bug: Bug, state: BugState, mirror: MirrorState) -> str:
    move = bug.status_history[-1] if bug.status_history else None
    note = md.text(move.note or "", 500) if move else ""
    if state == "completed":
        outcome, proof = ("Closed with", note) if note else ("Resolved in", "The test that showed it now passes.")
        advice = f"If it comes back, type `/bug TEXT` in {mirror.issue_reference}."
        return f"**{outcome} {mirror.tag_link(fixed_in(bug, mirror) or '')}.** {proof} {advice}"
    if move and bug.status == "duplicate":
        original = _reference(bug.duplicate_of, mirror)
        return f"**Closed by {md.text(move.by, 60)} as a duplicate of {original}:** {note}"
    if move and bug.status == "wontfix":
        waiver = "Its test is waived, and each version's notes say so." if bug.test_name else ""
        return md.blocks(f"**Closed by {md.text(move.by, 60)}, and not fixed:** “{note}”", waiver)
    return _while_unsettled(bug, mirror)


def _while_unsettled(bug: Bug, mirror: MirrorState) -> str:
    snapshot = mirror.snapshot
    if snapshot.project.ended and bug.status != "verified":
        return "**The project has ended, and no version has a fix for this.**"
    if bug.unresolved and bug.unit_id in mirror.last_failures:
        return f"**DevLoop could not make `{bug.unit_id}` pass, and has stopped trying.** It needs your decision."
    if bug.source == "review":
        if why := "".join(each.given_up for each in snapshot.change.reviews.defects if each.bug_id == bug.id):
            return f"**This is not fixed.** {md.text(why, 400)}"
    elif not bug.test_name and bug.id not in snapshot.progress.reports:
        return "**DevLoop could not reproduce this, so nothing was changed.**"
    if snapshot.stop:
        return f"**The project has stopped.** {mirror.issue_reference} says why, and what to type."
    return "**DevLoop is working on this; you need do nothing.** It closes this issue once a tested fix is pushed."


def _why_reopened(bug: Bug) -> str:
    moves = [move for move in bug.status_history if move.from_ == "verified"]
    return f"**It came back after it was fixed.** {md.text(moves[-1].note or '', 1000)}" if moves else ""


def _reference(bug_id: str | None, mirror: MirrorState) -> str:
    issue = mirror.posted.bugs.get(bug_id or "")
    return issue.url if issue and issue.url else f"`{bug_id}`"


def _account(bug: Bug, test: str) -> str:
    if bug.source == "unit_test":
        failure = Failure.model_validate_json(bug.detail)
        what = f"{md.code(failure.test)} of `{bug.unit_id}` failed: {md.text(failure.hint, 1000)}"
        return md.blocks(what, _excerpt(failure.stack))
    if bug.source == "integration_test":
        return _failed_case(IntegrationFailure.model_validate_json(bug.detail))
    if bug.source == "review":
        return md.blocks("A reviewer showed it, and DevLoop ran the command itself:", _excerpt(bug.detail))
    shown_by = f"The {test} {md.code(bug.test_name)} reproduced it." if bug.test_name else ""
    return md.blocks("It was reported in these words:", _excerpt(bug.detail, md.quotation), shown_by)


def _failed_case(failure: IntegrationFailure) -> str:
    where = (
        f"at step {failure.failed_step}, {md.code(failure.call)}" if failure.failed_step else "before its first step"
    )
    return md.blocks(
        f"The integration case {md.code(failure.case)} failed {where}: {md.text(failure.mismatch, 1000)}",
        _excerpt(f"expected: {_json(failure.expected)}\ngot:      {_json(failure.got)}"),
        *(
            ["Meanwhile the program printed:", _excerpt(failure.stderr_excerpt)]
            if failure.stderr_excerpt.strip()
            else []
        ),
    )


def _json(value: JsonValue) -> str:
    return trimmed(json.dumps(value, ensure_ascii=False), _LONGEST_TEXT // 3)


def _excerpt(text: str, render: Callable[[str], str] = md.code_block) -> str:
    if not text.strip():
        return ""
    rest = "This is shortened. All of it is on the DevLoop server, in the project's `bugs.ndjson`."
    return md.blocks(render(trimmed(text, _LONGEST_TEXT)), rest if len(text) > _LONGEST_TEXT else "")


def _other_tests(bug: Bug, mirror: MirrorState) -> str:
    failing = mirror.still_failing(bug.unit_id) if bug.unresolved else []
    others = [f"{md.code(other.test_name or '')} (`{other.id}`)" for other in failing if other.id != bug.id]
    return md.blocks("These tests of the unit fail too:", md.bullets(others, _MOST_OTHER_TESTS)) if others else ""


def _suggestions(bug: Bug, mirror: MirrorState) -> list[Suggestion]:
    effects = {"": "give a hint, or change what is asked"}
    if bug.unit_id in mirror.last_failures:
        effects[f"/resume {bug.unit_id}"] = "try again, with a fresh budget of retries"
    if not bug.test_name:
        effects = {
            "/bug TEXT": "report it again, with the exact calls and what you expected",
            "/wontfix NOTE": "close it",
        }
    elif not bug.test_name.startswith("("):  # a whole run can't be waived
        effects["/wontfix NOTE"] = "ship without this test passing; its notes will say so"
    effects["/duplicate #N NOTE"] = "close it as the same bug as issue N"
    return [Suggestion(type=words, effect=effect) for words, effect in effects.items()]
