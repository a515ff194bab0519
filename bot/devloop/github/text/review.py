"""Words what a reader should look at: the decisions to check, and a version's review."""

from collections.abc import Sequence

from devloop.github.api import markdown as md
from devloop.records.roles.agent_state import role_title
from devloop.records.roles.review import Defect, ShippedReview
from devloop.records.text import inert, trimmed

_LONGEST_EVIDENCE = 2500
_MOST_SHOWN = 5


def decisions_section(decisions: Sequence[str], most: int) -> str:
    how = "To have one changed, say so in a comment." if decisions else ""
    return md.section("Decisions to check", inert(md.bullets([md.text(each, 900) for each in decisions], most)), how)


def review_section(review: ShippedReview | None, most: int) -> str:
    """Says who reviewed, what they showed, and their remarks. What is not fixed comes with its command."""
    if not (review and (review.reviewers or review.defects or review.remarks)):
        return ""
    who = " and the ".join(map(role_title, review.reviewers))
    found = "" if review.defects else ", and showed no fault"
    behind = " That was before its latest commits." if review.is_behind else ""
    fixed = [
        f"Found and fixed: {md.text(each.objection.problem, 600)}" for each in review.defects if each.status == "fixed"
    ]
    remarks = [f"Remark: {md.text(each, 800)}" for each in review.remarks]
    return inert(
        md.section(
            "Review",
            f"The {who} went over this code{found}.{behind}" if who else "",
            *map(_not_fixed, review.open_defects[: min(most, _MOST_SHOWN)]),
            md.bullets([*fixed, *remarks], most),
        )
    )


def _not_fixed(defect: Defect) -> str:
    headline = f"**Not fixed.** {md.text(defect.given_up, 400)}".strip()
    return md.blocks(headline, md.code_block(trimmed(defect.evidence, _LONGEST_EVIDENCE)))
