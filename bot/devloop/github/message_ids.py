"""The ids of the messages that GitHub's comments and edits become."""

_COMMENT = "github-comment-"


def of_comment(comment_id: int) -> str:
    return f"{_COMMENT}{comment_id}"


def of_edit(delivery_id: str) -> str:
    return f"github-edit-{delivery_id}"


def comment_id(message_id: str) -> int | None:
    return int(message_id.removeprefix(_COMMENT)) if message_id.startswith(_COMMENT) else None
