"""What the GitHub side has to say for itself."""

from devloop.github.state import Pushed, Refusal
from devloop.records.messages import Notice, Suggestion

WHY_NOT_PUSHED = (
    "So far DevLoop pushes only to an empty repository, and this one already had commits or another DevLoop project. "
    "To have the code pushed, open the issue in a new, empty repository."
)

_CAUSES = {
    "rule": "A rule of this repository, or a permission that the App lacks, stands in the way; GitHub names it below. "
    "Let the App bypass the rule, or grant the permission.",
    "access": "The App may not write to this repository. "
    "Check that it is installed here, with read and write access to Contents.",
    "diverged": "This repository has commits or tags that DevLoop did not make. DevLoop never overwrites them, and "
    "can't merge them yet. Keep them on another branch, and put the default branch back to where DevLoop left it.",
    "moved": "The name of this project's repository now belongs to another repository. Give it its name back.",
}


def awaiting_start() -> Notice:
    return Notice(
        kind="info",
        headline="Waiting for a maintainer",
        lines=["DevLoop builds an issue only when someone with write access to this repository asks it to."],
        suggestions=[Suggestion(type="/start", effect="with write access: build this issue as it then stands")],
    )


def start_misspelt() -> Notice:
    suggestion = Suggestion(type="/start", effect="on a line of its own: build this issue as it then stands")
    return Notice(kind="reply", headline="DevLoop did not start. Did you mean /start?", suggestions=[suggestion])


def not_started(cause: str) -> Notice:
    return Notice(
        kind="reply",
        headline="DevLoop did not start",
        lines=[cause],
        suggestions=[Suggestion(type="/start", effect="try again, once that is put right")],
    )


def not_taken(cause: str) -> Notice:
    return Notice(kind="reply", headline="DevLoop could not take that", lines=[cause])


def push_refused(refusal: Refusal, pushed: Pushed) -> Notice:
    left_at = [f"DevLoop's last commit here was {pushed.head}."] if refusal.cause == "diverged" and pushed.head else []
    return Notice(
        kind="blocked",
        headline="The work is ready, but could not be pushed" if refusal.tags else "DevLoop could not push its work",
        lines=[_CAUSES[refusal.cause], *left_at, "Nothing is lost: the work is kept on the DevLoop server."],
        log=refusal.detail,
        suggestions=[Suggestion(type="/resume", effect="push again, once that is put right")],
    )
