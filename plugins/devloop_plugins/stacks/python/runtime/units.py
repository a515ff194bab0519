"""What `units.json` says about each unit."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent


def manifest() -> Any:
    return json.loads((ROOT / "runtime/units.json").read_bytes())


class Unit(NamedTuple):
    id: str
    kind: str  # library, routes (a library with `mount`), service or command
    start: list[str]  # the arguments for Python
    health: str
    port: int
    settings: dict[str, str]  # defaults for the environment
    needs: list[str]  # directly or not, dependencies first
    waived: list[str]  # tests that are left out

    @classmethod
    def named(cls, name: str) -> "Unit":
        return cls(name, **manifest()["units"][name])

    @property
    def module(self) -> str:
        return self.id.replace("-", "_")

    def dependencies(self) -> list["Unit"]:
        return [Unit.named(name) for name in self.needs]

    def code_folders(self) -> list[str]:
        return [str(ROOT / "units" / name / "code") for name in (self.id, *self.needs)]

    def environment(self) -> dict[str, str]:
        defaults = {name: value for unit in (*self.dependencies(), self) for name, value in unit.settings.items()}
        return {**defaults, **os.environ}
