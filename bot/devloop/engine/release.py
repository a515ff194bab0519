"""What makes a commit run without DevLoop: `run`, `test`, the README and the stacks' files."""

from collections.abc import Mapping

from devloop.api import Stack
from devloop.records.base import Tree, subtree
from devloop.records.snapshot import Snapshot
from devloop.store.documents.readme import render_readme
from devloop.store.step import Step

_SCRIPTS = ("run", "test")
_RUNTIME = "runtime"


def release_files(state: Snapshot, stacks: Mapping[str, Stack]) -> Tree:
    assert state.prd
    assert state.sdd
    design = state.sdd.design
    waived = {unit.id: state.waived(unit.id) for unit in design.units}
    parts = {name: stacks[name].release(design, state.sdd.packages[name], waived) for name in design.stacks}
    setup = [part.setup for part in parts.values()]
    start = parts[design.unit(design.entry).stack].start
    needs = [part.needs for part in parts.values()]
    return {
        **{path: content for part in parts.values() for path, content in part.files.items()},
        "run": _script(*setup, f'exec {start} "$@"'),
        "test": _script(*setup, *(part.test for part in parts.values())),
        "README.md": render_readme(state.prd.content.title, design, needs, waivers(state)),
    }


def waivers(state: Snapshot) -> list[str]:
    return [
        f"{bug.unit_id or 'integration'}: {bug.test_name}"
        for bug in state.bugs.values()
        if bug.status == "wontfix" and bug.test_name
    ]


def write_release(step: Step, files: Tree) -> list[str]:
    """Gives the paths to commit."""
    step.replace_folder(_RUNTIME, subtree(files, _RUNTIME))
    for path, content in files.items():
        step.write(path, content, executable=path in _SCRIPTS)
    return [_RUNTIME, *files]


def _script(*commands: str) -> bytes:
    lines = ["#!/bin/sh", "set -eu", 'cd "$(dirname "$0")"', "", *(command.strip() for command in commands)]
    return "\n".join(lines).encode() + b"\n"
