"""Records what happens to a pull request once it is open: its CI, its review threads and its base."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Maybe, Record, Text


class FailedCheck(Record):
    """Holds one of the repository's own checks that failed. All its text is material, and free of known secrets."""

    name: str
    siblings: list[str] = Field(default_factory=list)  # the other failed jobs of its matrix
    ids: list[int] = Field(default_factory=list)  # of all these runs, on the forge
    details: str = ""  # its annotations, and the telling part of its log
    base_details: Maybe[str] = None  # the same of the base branch, if the check fails there too
    is_inherited: bool = False  # it fails there in the same way


class CiReport(Record):
    """Says how the repository's own CI ended on a commit."""

    commit: str
    failed: list[FailedCheck] = Field(default_factory=list)
    unfinished: list[str] = Field(default_factory=list)  # checks that were cancelled, or are no longer waited for

    @property
    def own_failures(self) -> list[FailedCheck]:
        return [check for check in self.failed if not check.is_inherited]


class CiDiagnosis(Record):
    """Why the checks failed."""

    category: Literal["change", "base", "flake", "setup"]
    cause: Text = Field(max_length=500, description="For the maintainer and the Coder, in one or two sentences")
    evidence: str = Field(description="One line of a check's output, copied exactly. Empty only if there is none")
    paths: list[str] = Field(default_factory=list, max_length=20, description="For `change`: the files to edit")
    command: str = Field(default="", max_length=500, description="For `change`: a shell command that fails here too")


class LineComment(Record):
    """Holds what a writer has newly said in one review thread."""

    thread: str  # what a notice's `reply_to` must be, to appear there
    text: str
    author: str = Field(default="", exclude_if=lambda unset: not unset)  # is set for the PM, from its feedback
    path: str  # empty if it is about the whole change
    first_line: Maybe[int] = None  # absent if it is about the whole file
    last_line: Maybe[int] = None
    commit: str  # whose lines these count
    on_old_code: bool = False  # they count the base's side of the diff instead
    code: str = ""  # the part of the diff that it is on
    earlier: list[str] = Field(default_factory=list)  # what writers and DevLoop said there before, with their names
    is_applied: bool = False  # its suggestion
    not_applied: str = ""  # why its suggestion was not, as a sentence

    @property
    def place(self) -> str:
        """Returns the path with the lines, as in `a.py, lines 8-11`."""
        if self.last_line is None:
            return self.path or "the whole change"
        is_one = self.first_line == self.last_line
        lines = f"line {self.last_line}" if is_one else f"lines {self.first_line}-{self.last_line}"
        return f"{self.path}, {lines}{' of the old code' * self.on_old_code}"


class Review(Record):
    """Holds the line comments that came together."""

    comments: list[LineComment]
    summary: str = ""  # what was said of the whole, without commands
    ids: list[int] = Field(default_factory=list)  # by which the forge knows the comments


class OwedReply(Record):
    """Holds a reply that waits for the next version, since it speaks of a commit."""

    to: str
    text: str
    requirements: list[str] = Field(default_factory=list)  # that it is to report on first
    commits_before: int = 0  # how many the change had when they were planned


class Repair(Record):
    """Holds an edit that is under way, to resolve a conflict or to pass CI."""

    reply_to: str
    head: str  # that it began from
    commit: str  # a draft, with the edits so far
    roles: list[Literal["tester", "coder"]]  # that have yet to edit it
    paths: list[str]
    tip: Maybe[str] = None  # of the base branch, if that is being merged in
    checks: list[FailedCheck] = Field(default_factory=list)
    diagnosis: Maybe[CiDiagnosis] = None
    message: str = ""  # for the commit


class News(Record):
    """Names a commit that a message told of."""

    message_id: str
    commit: str


class PullState(Record):
    """Holds what is still to do for the pull request, and what the caps on that count."""

    reviews: dict[str, Review] = Field(default_factory=dict)  # that the PM has not answered, by message id
    failing: Maybe[News] = None  # CI that has not been triaged
    base_moved: Maybe[News] = None  # to a tip that conflicts, or has changed the same code
    repair: Maybe[Repair] = None
    threads: list[str] = Field(default_factory=list)  # of new software: those that were made feedback
    owed: list[OwedReply] = Field(default_factory=list)
    is_red: bool = False  # CI has failed other than the base does, and has not passed since
    diagnoses: list[CiDiagnosis] = Field(default_factory=list)  # since CI last passed, or a person spoke
    reported: dict[str, str] = Field(default_factory=dict)  # by check: the category that people were told of
    merges: int = 0  # conflicts that were taken on since a person last spoke
    is_redundant: bool = False  # people were told that the base has fixed the issue
    told_rev: int = 0  # of the PRD: up to it, people have heard of each revision or are owed a reply
    merged: Maybe[str] = None  # the version's commit, once its pull request is merged

    @property
    def has_work(self) -> bool:
        return bool(self.failing or self.base_moved or self.repair)
