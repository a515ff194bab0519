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
    kind: str  # library, routes (a library with `mount`), pages, service or command
    start: list[str]
    health: str
    port: int
    settings: dict[str, str]  # defaults for the environment
    folders: dict[str, list[str]]  # variables that name folders of the release
    services: list[str]  # that it needs, directly or not, in the order in which they start
    forwards: list[list[str]]  # of pages under test: a pattern of paths, and the service that answers them
    waived: list[str]  # tests that are left out

    @classmethod
    def named(cls, name: str) -> "Unit":
        return cls(name, **manifest()["units"][name])

    @property
    def module(self) -> str:
        return self.id.replace("-", "_")

    def code_folders(self) -> list[str]:
        return [str(ROOT / folder) for folder in self.folders["PYTHONPATH"]]

    def environment(self) -> dict[str, str]:
        folders = {name: os.pathsep.join(str(ROOT / each) for each in paths) for name, paths in self.folders.items()}
        return {**self.settings, **os.environ, **folders, "RELEASE_DIR": str(ROOT)}
