"""Writes what makes a commit run without DevLoop: `run`, `test`, the README and the stacks' files."""

from collections.abc import Mapping, Sequence

from devloop.api import Release, Stack
from devloop.documents.readme import render_readme
from devloop.records.base import Tree, subtree
from devloop.records.snapshot import Snapshot
from devloop.store.step import Step

_SCRIPTS = ("run", "test")
_RUNTIME = "runtime"


def release_files(state: Snapshot, stacks: Mapping[str, Stack]) -> Tree:
    assert state.prd
    assert state.sdd
    design = state.sdd.design
    waived = {unit.id: state.waived(unit.id) for unit in design.units}
    parts = {name: stacks[name].release(design, state.sdd.packages[name], waived) for name in design.stacks}
    needs = [part.needs for part in parts.values()]
    return {
        **{path: content for part in parts.values() for path, content in part.files.items()},
        **scripts(parts, design.unit(design.entry).stack),
        "README.md": render_readme(state.prd.content.title, design, needs, waivers(state)),
    }


def scripts(parts: Mapping[str, Release], entry_stack: str) -> Tree:
    setup = [part.setup for part in parts.values() if part.setup]
    return {
        "run": _script(*setup, f'exec {parts[entry_stack].start} "$@"'),
        "test": _script(*setup, *_all_of([part.test for part in parts.values()])),
    }


def waivers(state: Snapshot) -> list[str]:
    return [
        f"{bug.unit_id or 'integration'}: {bug.test_name}"
        for bug in state.bugs.values()
        if bug.status == "wontfix" and bug.test_name
    ]


def write_release(step: Step, files: Tree) -> list[str]:
    """Writes the release's files, and returns the paths to commit."""
    step.replace_folder(_RUNTIME, subtree(files, _RUNTIME))
    for path, content in files.items():
        step.write(path, content, executable=path in _SCRIPTS)
    return [_RUNTIME, *files]


def _all_of(tests: Sequence[str]) -> Sequence[str]:
    """Joins test scripts so that all run even if one fails. `||` would switch off `-e` inside them."""
    if len(tests) == 1:
        return tests
    runs = (f"(\nset -e\n{test.strip()}\n)\nfailed=$((failed | $?))" for test in tests)
    return ["set +e", "failed=0", *runs, 'exit "$failed"']


def _script(*commands: str) -> bytes:
    lines = ["#!/bin/sh", "set -eu", 'cd "$(dirname "$0")"', "", *(command.strip() for command in commands)]
    return "\n".join(lines).encode() + b"\n"
