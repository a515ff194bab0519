"""A record of what was last put elsewhere, kept in the project's `mirror/` folder."""

from pathlib import Path
from typing import ClassVar, Self

from devloop.records.base import Record
from devloop.store import files


class Stored(Record):
    file: ClassVar[str]

    @classmethod
    def load(cls, root: Path) -> Self:
        path = root / "mirror" / cls.file
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self, root: Path) -> None:
        files.replace(root / "mirror" / self.file, self.to_file())
