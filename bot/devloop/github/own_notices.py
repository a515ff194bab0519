"""What the way in says when a delivery doesn't simply reach a project."""

from devloop.github.payloads import Repo
from devloop.records.messages import Notice, Suggestion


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


def passed_on(number: int) -> Notice:
    return Notice(
        kind="reply",
        headline=f"Passed on as feedback to the project of issue {number}",
        lines=["Its progress is shown there. A comment here reaches it too."],
    )


def target_stays(target: str) -> Notice:
    return Notice(
        kind="reply",
        headline=f"This project stays in {target}",
        lines=["A project's repository is chosen at its start. To build in another, open a new issue that names it."],
    )


def thread_unknown() -> Notice:
    return not_taken("DevLoop has no record of the project that this belongs to. Say it on the project's own issue.")


def partly_public(home: Repo, target: Repo) -> str:
    name = f"{target.owner.login}/{target.name}"
    risk = (
        f"This issue is private, but {name} is public: what is written here would be pushed there, for all to read."
        if home.private
        else f"This issue is public, but {name} is private: plans and logs shown here could quote its files."
    )
    return f'{risk} To accept that, have this line in the issue: "repo: {name} (public)".'
