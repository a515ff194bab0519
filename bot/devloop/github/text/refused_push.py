"""Words a refused push as a notice, with what to do about it."""

from devloop.github.state.pushed import Refusal
from devloop.publish.advice import ADVICE
from devloop.publish.branch import Branch
from devloop.publish.errors import Cause
from devloop.records.messages import Notice, Suggestion

_ADVICE: dict[Cause, str] = ADVICE | {
    "rule": "A rule of this repository, or a permission that the App lacks, stands in the way; GitHub names it below. "
    "Let the App bypass the rule, or grant the permission.",
    "workflows": "The App lacks the Workflows permission. GitHub asks for it when a pushed branch or tag differs from "
    "the repository's branches in .github/workflows, even if someone else made that change. Grant the App write "
    "access to Workflows, or bring DevLoop's branch up to date with its base.",
    "access": "The App may not write to this repository. "
    "Check that it is installed here, with read and write access to Contents.",
    "moved": "The name of this project's repository now belongs to another repository. Give it its name back.",
    "pull_request": "The branch has arrived, but GitHub refused the pull request, for the reason below. "
    "Check that the App has write access to Pull requests, or open one yourself.",
}


def push_refused(refusal: Refusal, branch: Branch) -> Notice:
    if refusal.cause == "ended":
        last = [branch.remote_tag(tag) for tag in branch.versions[-1:] if tag in branch.tagged]
        lines = [_ADVICE["ended"], *(f"The last tag is {tag}." for tag in last)]
        return Notice(kind="info", headline="The branch was left as it is", lines=lines, log=refusal.detail)
    return Notice(
        kind="blocked",
        headline=_headline(refusal),
        lines=[_ADVICE[refusal.cause], "Nothing is lost: the work is kept on the DevLoop server."],
        log=refusal.detail,
        suggestions=[Suggestion(type="/resume", effect="push again, once that is put right")],
    )


def _headline(refusal: Refusal) -> str:
    if refusal.cause == "pull_request":
        return "DevLoop could not open or update its pull request"
    return "The work is ready, but could not be pushed" if refusal.tags else "DevLoop could not push its work"
