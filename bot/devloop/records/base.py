"""Defines what every record shares."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")
RecordT_co = TypeVar("RecordT_co", covariant=True)

# The specification's optional fields are absent from a file, not null.
Maybe = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
Text = Annotated[str, Field(min_length=1)]
Digest = Annotated[str, Field(pattern=r"^sha256:[a-f0-9]{16}$")]

# Regular files by relative POSIX path.
Tree = Mapping[str, bytes]


class FieldOf(Protocol[RecordT_co]):
    """Marks `**keywords` that are fields of a record. `tools/mypy_fields.py` checks their names and types."""


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_by_name=True,
        serialize_by_alias=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        defer_build=True,
    )

    def but(self, **changes: FieldOf[Self]) -> Self:
        """Returns a copy with some fields changed. Unlike `model_copy`, it validates them."""
        return self.model_validate({**self.__dict__, **changes})

    def to_file(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    def to_line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


def digest(*parts: str | bytes) -> str:
    joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    return "sha256:" + hashlib.sha256(joined).hexdigest()[:16]


def tree_digest(tree: Tree) -> str:
    return digest(*(f"{path} {digest(tree[path])}" for path in sorted(tree)))


def subtree(tree: Tree, folder: str) -> Tree:
    prefix = folder + "/"
    return {path.removeprefix(prefix): content for path, content in tree.items() if path.startswith(prefix)}


def under(folder: str, tree: Tree) -> Tree:
    return {f"{folder}/{path}": content for path, content in tree.items()}
