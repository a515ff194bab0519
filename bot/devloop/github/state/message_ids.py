"""Makes and reads the ids of the messages that GitHub's comments, reviews and edits become."""

import re

IssueRef = tuple[int, int]  # a repository's id, and the number of an issue or a pull request


def of_comment(comment_id: int, place: IssueRef | None = None) -> str:
    return of("comment", comment_id, place)


def of(what: str, name: int | str, place: IssueRef | None = None) -> str:
    """Make a message's id. `place` is where it was said, if not on the project's own issue."""
    return f"github-{what}-{name}" + (f"@{place[0]}-{place[1]}" if place else "")


def comment_id(message_id: str) -> int | None:
    found = re.fullmatch(r"github-comment-(\d+)(@.*)?", message_id)
    return int(found[1]) if found else None


def thread_id(message_id: str) -> int | None:
    """Read the id of a review thread's first comment."""
    found = re.fullmatch(r"github-thread-(\d+)@.*", message_id)
    return int(found[1]) if found else None


def place(message_id: str) -> IssueRef | None:
    found = re.fullmatch(r"github-.*@(\d+)-(\d+)", message_id)
    return (int(found[1]), int(found[2])) if found else None
