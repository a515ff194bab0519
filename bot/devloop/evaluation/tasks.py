"""Reads tasks, each of which holds what a person says, and tests that no role sees."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt, ValidationError
from pydantic_core import ErrorDetails

from devloop.records.base import Record, Tree, digest, tree_digest
from devloop.records.errors import Rejected, UsageError
from devloop.records.messages import MAX_MESSAGE_CHARACTERS, check_text
from devloop.sandbox.trees import MAX_BYTES, MAX_FILES, read_files
from devloop.store.files import read_text

MANIFEST = "task.toml"
TESTS = "tests"
_REQUIREMENT = "requirement.md"
_LEFT_OUT = ("_cache", "cache__", ".git")
_FEEDBACK = re.compile(r"feedback-(\d+)\.md")


class Manifest(Record):
    """Holds `task.toml`. No role sees any of it."""

    kind: Literal["service", "command", "change", "review"]
    test: str = Field(pattern=r"\S")  # a shell command that writes a JUnit report to `$JUNIT_XML`
    count: PositiveInt  # of the tests, so that one that drops out is missed
    base: str = "base"  # of a change or a review: the folder of the repository's files
    defect: str = ""  # of a review: what was planted
    packages: list[str] = Field(default_factory=list)  # Python packages that the tests need besides pytest
    probe: list[str] = Field(default_factory=lambda: ["--help"])  # a command has started if these make it exit with 0
    timeout_s: float = Field(default=600, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Words:
    """Holds all of a task that a builder is given."""

    requirement: str
    feedback: Sequence[str]

    @property
    def rounds(self) -> int:
        return 1 + len(self.feedback)


@dataclass(frozen=True)
class Task:
    folder: Path
    words: Words
    feedback_files: Sequence[Path]
    manifest: Manifest
    tests: Tree
    base: Tree = field(default_factory=dict)  # of a change or a review
    change: Tree = field(default_factory=dict)  # of a review: the files that replace the base's
    fixed: Tree = field(default_factory=dict)  # and those that replace these to cure its defect, if it has one

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def tests_digest(self) -> str:
        return digest(self.manifest.to_line(), tree_digest(self.tests))


def load_tasks(folder: Path, names: Sequence[str] = ()) -> list[Task]:
    """Reads the tasks in a folder, or the one that it is. With `names`, only those are read. Raises UsageError."""
    try:
        found = {path.resolve().name: path for path in _task_folders(folder)}
        chosen = dict.fromkeys(_chosen(name, list(found), folder) for name in names) or found
        return [_load(found[name]) for name in chosen]
    except OSError as error:
        raise UsageError(f"Can't read {error.filename}: {error.strerror}.") from None


def _task_folders(folder: Path) -> list[Path]:
    if _is_task(folder):
        return [folder]
    if tasks := [path for path in sorted(folder.iterdir()) if not path.name.startswith(".") and _is_task(path)]:
        return tasks
    raise UsageError(f"{folder} holds no task. A task is a folder with {_REQUIREMENT}, {MANIFEST} and {TESTS}/.")


def _is_task(folder: Path) -> bool:
    """Says whether a folder holds a task.

    Either file will do, so that a task that lacks the other is reported and not passed over.
    """
    return (folder / MANIFEST).exists() or (folder / _REQUIREMENT).exists()


def _chosen(typed: str, names: list[str], folder: Path) -> str:
    name = Path(typed.strip()).name  # a shell completes it to a path
    if name in names:
        return name
    raise UsageError(f"{folder} has no task {typed!r}. It has: {', '.join(names)}.")


def _load(folder: Path) -> Task:
    feedback = _feedback_files(folder)
    words = Words(_said(folder / _REQUIREMENT), [_said(path) for path in feedback])
    manifest = _manifest(folder / MANIFEST)
    base = _files(folder / manifest.base, "The repository's files") if manifest.kind in ("change", "review") else {}
    if manifest.kind != "review":
        return Task(folder, words, feedback, manifest, _files(folder / TESTS, "The hidden tests"), base)
    if feedback or (not manifest.defect and (folder / "fixed").exists()):
        raise UsageError(f"{folder}: a review has no rounds of feedback, and has fixed/ only if it has a `defect`.")
    fixed = _files(folder / "fixed", "The files that cure the defect") if manifest.defect else {}
    return Task(folder, words, [], manifest, {}, base, _files(folder / "change", "The changed files"), fixed)


def _feedback_files(folder: Path) -> list[Path]:
    """Lists the files of feedback in order. A round that was silently left out would make the tests unfair."""
    numbered = []
    for path in sorted(folder.iterdir()):
        if match := _FEEDBACK.fullmatch(path.name.lower()):
            numbered.append((int(match[1]), path))
        elif path.name.lower().startswith("feedback") and not path.name.endswith("~"):
            raise UsageError(f"{path}: rounds of feedback are files named feedback-1.md, feedback-2.md and so on.")
    for place, (number, path) in enumerate(sorted(numbered), start=1):
        if number != place:
            raise UsageError(f"{path} is out of turn: the next round is feedback-{place}.md.")
    return [path for _, path in sorted(numbered)]


def _said(path: Path) -> str:
    check_text(text := _text(path), f"file {path}")
    return text.strip()


def _text(path: Path) -> str:
    return read_text(path, MAX_MESSAGE_CHARACTERS + 1)


def _manifest(path: Path) -> Manifest:
    try:
        given = tomllib.loads(_text(path))
        no_tests = {"test": "true", "count": 1} if given.get("kind") == "review" else {}
        return Manifest.model_validate(no_tests | given)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {' '.join(map(_mistake, error.errors()))}") from None


def _mistake(error: ErrorDetails) -> str:
    key = str(error["loc"][0])
    match error["type"]:
        case "missing":
            return f"`{key}` is missing."
        case "string_pattern_mismatch":
            return f"`{key}` is empty."
        case "extra_forbidden":
            near = get_close_matches(key.lower(), Manifest.model_fields, n=1)
            return f"There is no key `{key}`." + (f" Did you mean `{near[0]}`?" if near else "")
    return f"`{key}`: {error['msg']}."


def _files(folder: Path, what: str) -> Tree:
    try:
        found = read_files(folder, MAX_FILES, MAX_BYTES, skip=lambda path: path.name.endswith(_LEFT_OUT))
    except Rejected as reason:
        raise UsageError(f"{folder}: {reason}") from None
    if not found:
        raise UsageError(f"{folder} is missing or has no files. {what} go there.")
    return found
