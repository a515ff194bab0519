"""Gathers the `runtime/` folder. A release ships it, and a unit's tests run on the very same files."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

from devloop.api import Design, Tree, under
from devloop_plugins.stacks.shared.manifest import manifest
from devloop_plugins.stacks.shared.units import NODE, PYTHON, STACKS

_PLACE = {PYTHON: "runtime", NODE: "runtime/node"}


def runtime_files(design: Design, waived: Mapping[str, Sequence[str]]) -> Tree:
    code = {path: text for stack in STACKS if stack in design.stacks for path, text in sources(stack).items()}
    return {**code, "runtime/units.json": as_json(manifest(design, waived))}


def sources(stack: str, *folders: str) -> Tree:
    """Returns the files of a stack's runtime or of a folder in it, without subfolders, at their paths in a release."""
    paths = files("devloop_plugins.stacks").joinpath("/".join([stack, "runtime", *folders])).iterdir()
    place = "/".join([_PLACE[stack], *folders])
    return under(place, {path.name: path.read_bytes() for path in paths if path.is_file()})


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
