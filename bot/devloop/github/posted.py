"""What the reconciler last put on GitHub."""

from pydantic import Field

from devloop.github.stored import Stored


class Posted(Stored):
    """The issue's thread. `label` and `status` are emptied before a write, because one that fails may still apply."""

    file = "posted.json"

    comments: dict[str, int] = Field(default_factory=dict)  # ids by marker
    status: str = ""  # the digest of the status comment
    label: str = ""
    eyes: list[int | None] = Field(default_factory=list)  # ids of comments; None is the issue
