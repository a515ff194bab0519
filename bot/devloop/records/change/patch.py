"""Describes a change to a commit's files. Contents stay in the object store, and are named by their ids."""

import re
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from devloop.records.base import Record

REGULAR, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "040000"

# With the spellings that Windows takes for the same names, which git refuses everywhere.
_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])", re.IGNORECASE)
_GIT_MODULES = re.compile(r"(^|[/\\])(\.gitmodules|gitmod~[1-4]|gi7eba~\d)[. ]*($|[/:])", re.IGNORECASE)
_MAX_NAMED = 30


def _to_json(path: str) -> str:
    """Writes each byte that is not UTF-8 as NUL and its number: JSON can't hold the byte, and no path holds a NUL."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\0{ord(byte[0]) - 0xDC00:x}", path)


def _from_json(path: object) -> str:
    if not isinstance(path, str):
        raise ValueError("a path must be a string")
    return re.sub("\0([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), path)


# A path from the repository's top, as `os.fsdecode` gives it.
RepoPath = Annotated[
    str, PlainValidator(_from_json, json_schema_input_type=str), PlainSerializer(_to_json, str, when_used="json")
]


def can_be_committed(path: str, mode: str = REGULAR) -> bool:
    """Says whether git takes this path, which must stay inside the tree and out of git's own files."""
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        return False
    return not (_GIT_FOLDER.search(path) or (mode == LINK and _GIT_MODULES.search(path)))


def shown(path: str) -> str:
    """Returns a path in a form that can be printed on one line."""
    return path if path.isprintable() else ascii(path)


class File(Record):
    blob: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    mode: Annotated[str, Field(pattern=f"^({REGULAR}|{EXECUTABLE}|{LINK}|{SUBMODULE})$")] = REGULAR


class Patch(Record):
    written: dict[RepoPath, File] = Field(default_factory=dict)
    removed: list[RepoPath] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        for path, mode in (dict.fromkeys(self.removed, REGULAR) | {p: f.mode for p, f in self.written.items()}).items():
            if not can_be_committed(path, mode):
                raise ValueError(f"{path!a} is not a path that git can hold")
        return self

    @property
    def paths(self) -> list[str]:
        return sorted({*self.written, *self.removed})

    def without(self, paths: Collection[str]) -> Self:
        """Returns the patch that leaves these paths alone."""
        written = {path: file for path, file in self.written.items() if path not in paths}
        return self.but(written=written, removed=[path for path in self.removed if path not in paths])


Reason = Literal["ignored", "installed", "submodule", "unfit", "cache"]
_EXPLAINED: dict[Reason, str] = {
    "ignored": "a .gitignore file ignores it",
    "installed": "the install made it",
    "submodule": "it is in a submodule, which is another repository",
    "unfit": "git can't hold a file of this name or kind",
    "cache": "it is a tool's cache",
}


class LeftOut(Record):
    path: RepoPath  # a folder's ends with a slash
    reason: Reason


class Changes(Record):
    """Holds what was done in a draft."""

    patch: Patch
    left_out: list[LeftOut]

    @property
    def note(self) -> str:
        """Tells the author what is not in the patch. It is empty if everything is."""
        ordered = sorted(self.left_out, key=lambda each: list(_EXPLAINED).index(each.reason))
        lines = [f"- {shown(each.path)}: {_EXPLAINED[each.reason]}" for each in ordered[:_MAX_NAMED]]
        if len(ordered) > _MAX_NAMED:
            lines.append(f"- and {len(ordered) - _MAX_NAMED} more")
        return "\n".join(["These are left out of the change, so no test will see them:", *lines]) if lines else ""
