"""Decides who must review, whether a command shows what was said, and what the reader is told. No I/O."""

from collections.abc import Iterable

from devloop.records.change.shipped import ShippedChange
from devloop.records.jobs import CommandResult
from devloop.records.prd.model import Prd
from devloop.records.roles.agent_state import role_title
from devloop.records.roles.review import Challenge, Objection, Reviewed, Reviews, ShippedReview
from devloop.records.text import one_line, quotes


def due_reviewers(reviews: Reviews, names: Iterable[str]) -> list[str]:
    """Returns those who were not called since a unit last changed the code. A merge or a fix for CI is not that."""
    return [name for name in names if reviews.by.get(name, Reviewed()).landings != reviews.landings]


def shows(objection: Objection, ran: CommandResult | None) -> bool:
    return ran is not None and quotes(ran.output, objection.shows)


def why_not_shown(objection: Objection, new: CommandResult, old: CommandResult | None, words: str) -> str | None:
    """Says why the runs on the new code and on the old, if there is any, don't bear an objection out."""
    if not shows(objection, new):
        return "its command does not print what was said"
    if shows(objection, old) and not quotes(words, objection.quote):
        return "the old code does the same, and it quotes no words that ask for anything else"
    return None


def is_decided(prd: Prd, challenge: Challenge) -> bool:
    """Tells whether the PRD has the decision that is challenged."""
    scope = prd.content.scope
    lines = [*scope.decisions, *scope.excluded, *scope.cannot_do, *(each.text for each in prd.content.requirements)]
    return any(quotes(line, challenge.decision) for line in lines)


def with_review(shipped: ShippedChange, tested: str, reviews: Reviews, prd: Prd, names: Iterable[str]) -> ShippedChange:
    """Returns a version's account with what these reviewers found. Decisions that were challenged come first.

    `tested` is the version's commit as it was before any signing.
    """
    by = {name: reviews.by[name] for name in names if name in reviews.by}
    if not (by or reviews.defects or reviews.challenges):
        return shipped
    review = ShippedReview(
        reviewers=[name for name, each in by.items() if not each.failure],
        is_behind=any(each.commit != tested for each in by.values() if not each.failure),
        defects=reviews.defects,
        remarks=[remark for each in by.values() for remark in each.remarks],
    )
    doubts = {each.decision: each.reason for each in reviews.challenges if is_decided(prd, each)}
    others = [line for line in shipped.decisions if not any(quotes(line, decision) for decision in doubts)]
    wholes = {part: next((line for line in shipped.decisions if quotes(line, part)), part) for part in doubts}
    faults = (
        f"The {role_title(each.reviewer)} showed a fault that is not fixed: {each.objection.problem} {each.given_up}"
        for each in review.open_defects
    )
    failures = (
        f"The {role_title(name)} did not review {'the latest changes' if each.commit else 'this'}: {each.failure}"
        for name, each in by.items()
        if each.failure
    )
    return shipped.but(
        review=review,
        decisions=[*(f"{wholes[part]} (Questioned: {why})" for part, why in doubts.items()), *others],
        not_proven=[*(one_line(each, 1000) for each in (*faults, *failures)), *shipped.not_proven],
    )


def after_shipping(reviews: Reviews, *, is_new: bool) -> Reviews:
    """Returns the state for the next version. A release lists its own fixes, and a pull request all of them."""
    defects = [each for each in reviews.defects if each.status == "open" or not is_new]
    return reviews.but(defects=defects, rounds=0, pm_was_challenged=False)
