"""Stands in for the stacks of a migrated project, whose tree keeps its layout, its `./run` and its `./test`."""

import json
from collections.abc import Mapping

from devloop.api import Design, Environment, Machine, RoleName, Scaffold
from devloop.migration.manifest import NODE, PYTHON, STACKS, code_folder, manifest
from devloop_plugins.recipes.shipped import environment

_LAYOUT = """\
This project keeps an earlier layout. The unit `a-db` has its code in `units/a-db/code/`, as the module `a_db`
(`a_db.py`, the package `a_db/`, or `a_db.mjs`; pages are in `public/`), and its tests in `units/a-db/tests/`. It
imports the units that it depends on by their modules' names. Data goes under `DATA_DIR`. `./test` runs all tests, and
`runtime/` starts the units as `runtime/units.json` says, which is written from the design.
"""
_GUIDES: Mapping[RoleName, str] = {
    "architect": """\
Give units no `paths`, and use no `services`. A service or a command has `start` = `python -m MODULE` or
`node MODULE.mjs`. A library with routes exports `mount(app)`. A case's `$ ` step runs in the project's root, and can
import every unit.
""",
    "coder": """\
A new Python package goes in `runtime/requirements.txt` as `name==version`, with each package that it needs. One for
Node goes in `runtime/node/package.json`. Change nothing else in `runtime/`.
""",
    "tester": """\
Write `test_*.py` for pytest or `*.test.mjs` for `node --test`, like the tests that are there, and put its criterion's
id in each test's name. Each test runs in a new process, on an empty `DATA_DIR`. The fixtures `api` (a client of the
running unit) and `cli` (which runs the command) are in `runtime/fixtures.py`, or for Node in "#fixtures".
""",
}
# The cases of format 1 could write in the root and import units. Links give them a root that can be written.
_BEFORE_COMMAND = """\
root=$PWD folders=$(printf '%s:' "$PWD"/units/*/code)
export PYTHONPATH=${folders%:} NODE_PATH=${folders%:} RELEASE_DIR=$root
mkdir "$CASE_DIR" 2>/dev/null && find "$root" -mindepth 1 -maxdepth 1 -exec ln -s {} "$CASE_DIR" ';'
cd "$CASE_DIR"
"""


class MigratedStack:
    name = "migrated"

    def guide(self, role: RoleName, design: Design | None) -> str:
        return _LAYOUT + _GUIDES.get(role, "")

    def design_problems(self, design: Design) -> list[str]:
        return ["This project's layout can't use `conventions.services`."] if design.conventions.services else []

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        return scaffold_of(design)


def scaffold_of(design: Design) -> Scaffold:
    stacks = [stack for stack in STACKS if stack in design.stacks]
    units = (json.dumps(manifest(design), indent=2, ensure_ascii=False) + "\n").encode()
    needs = {PYTHON: "Python 3.11 or later, with venv and pip", NODE: "Node.js 20.19 or later, with npm"}
    return Scaffold(
        files={"runtime/units.json": units} if stacks else {},
        environments=[_environment(design)],
        needs="; ".join(needs[stack] for stack in stacks),
        paths={unit.id: [code_folder(unit)] for unit in design.units},
    )


def _environment(design: Design) -> Environment:
    found = environment(has_python=PYTHON in design.stacks, has_node=NODE in design.stacks)
    if not set(design.stacks) <= set(STACKS):  # a plugin's units are tested only by `./test`
        found = found.but(install="./test || true", release="", checks=["./test"])
    setups = {PYTHON: ". runtime/setup.sh\n", NODE: ". runtime/node/setup.sh\n"}
    setup = "".join(line for stack, line in setups.items() if stack in design.stacks)
    return found.but(start="./run", before_command=setup + _BEFORE_COMMAND)
