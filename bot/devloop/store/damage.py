"""Detects files that this version can't use, and tells the operator what to do about them."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from devloop.records.base import Record
from devloop.records.errors import EnvironmentFault
from devloop.records.state.project import Project
from devloop.records.text import one_line
from devloop.store import layout

RecordT = TypeVar("RecordT", bound=Record)


class Unreadable(EnvironmentFault, OSError):
    """A project can't be used. The message names it, the cause and the way out."""


class Damaged(Unreadable):
    def __init__(self, root: Path, path: str, cause: str) -> None:
        super().__init__(f"{root.name} is damaged: {path}: {cause}. Restore that from a backup. Its folder is {root}")


class NewerFormat(Unreadable):
    def __init__(self, root: Path, found: int, known: int) -> None:
        super().__init__(
            f"{root.name} was written by a newer DevLoop: its format is {found}, and this version reads {known}. "
            "Upgrade DevLoop. The project was not changed."
        )


class OlderFormat(Unreadable):
    def __init__(self, root: Path) -> None:
        remedy = (
            "A development version wrote it, between two releases, and only that version opens it."
            if (root / layout.CHANGE).exists()
            else "Stop any DevLoop that uses the data folder. `devloop status` then migrates it, or says why it can't."
        )
        super().__init__(f"{root.name} is still in format 1. {remedy} The project was not changed.")


def content_of(root: Path, path: str) -> bytes:
    """Reads a file that must be there, or raises Damaged."""
    try:
        return (root / path).read_bytes()
    except OSError as error:
        raise Damaged(root, path, str(error.strerror)) from error


def parsed(root: Path, where: str, content: bytes, kind: type[RecordT]) -> RecordT:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise Damaged(root, where, one_line(cause, 200)) from None


def refuse_other_format(root: Path, project_file: bytes | None = None) -> None:
    """Raises Unreadable if `project.json`, on disk or as given, says so. A missing or torn one says nothing."""
    known = Project.model_fields["format"].default
    try:
        found = json.loads(project_file or (root / layout.PROJECT).read_bytes())["format"]
    except (OSError, ValueError, LookupError, TypeError):
        return
    if isinstance(found, int) and found > known:
        raise NewerFormat(root, found, known)
    if isinstance(found, int) and found < known:
        raise OlderFormat(root)
