"""What the mirror last put on GitHub. Kept in the project's `mirror/` folder."""

from typing import Literal

from pydantic import Field

from devloop.github.stored import Stored
from devloop.records.base import Maybe, Record


class Refusal(Record):
    cause: Literal["rule", "access", "diverged", "moved"]
    detail: str  # in GitHub's or git's words
    tags: list[str]  # that it keeps from arriving


class Pushed(Stored):
    file = "pushed.json"

    head: Maybe[str] = None
    tags: list[str] = Field(default_factory=list)
    top_files: list[str] = Field(default_factory=list)  # of that commit, so that no link leads nowhere
    branch: str = ""
    page_url: str = ""  # of the repository
    clone_url: str = ""
    delay: Maybe[str] = None  # why the last try failed, if waiting may help
    refusal: Maybe[Refusal] = None
    refusals: int = 0  # so far; each gets one comment
