"""What the mirror last put on GitHub. Kept in the project's `mirror/` folder."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field

from devloop.records.base import Maybe, Record
from devloop.store import files


class _Stored(Record):
    file: ClassVar[str]

    @classmethod
    def load(cls, root: Path) -> Self:
        path = root / "mirror" / cls.file
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self, root: Path) -> None:
        files.replace(root / "mirror" / self.file, self.to_file())


class Refusal(Record):
    cause: Literal["rule", "access", "diverged", "moved"]
    detail: str  # in GitHub's or git's words
    tags: list[str]  # that it keeps from arriving


class Pushed(_Stored):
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


class Posted(_Stored):
    """The issue's thread. `label` and `status` are emptied before a write, because one that fails may still apply."""

    file = "posted.json"

    comments: dict[str, int] = Field(default_factory=dict)  # ids by marker
    status: str = ""  # the digest of the status comment
    label: str = ""
    eyes: list[int | None] = Field(default_factory=list)  # ids of comments; None is the issue
