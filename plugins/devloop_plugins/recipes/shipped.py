"""Proposes a recipe for software that DevLoop shipped as units, whose tests run only through its `runtime/` folder."""

from collections.abc import Collection, Sequence

from devloop.api import Environment, Files, Machine, Tree
from devloop_plugins.recipes.roots import PROJECT_FOLDER

_PROGRAM = b'''#!/usr/bin/env python
"""Runs each Python unit's tests as ./test does, and joins their reports."""
import json, os, subprocess, sys
from pathlib import Path
from xml.etree import ElementTree

report, whole, failed = Path(sys.argv[1]), ElementTree.Element("testsuites"), False
for unit in json.loads(Path("runtime/units.json").read_bytes())["tested"]["python"]:
    env = {**os.environ, "PYTEST_ADDOPTS": f"--junitxml={report} --junit-prefix=units.{unit}.tests"}
    failed |= subprocess.call([sys.executable, "-m", "runtime.test", unit], env=env) != 0
    whole.extend(ElementTree.parse(report).getroot())
    report.unlink()
report.write_bytes(ElementTree.tostring(whole))
sys.exit(failed)
'''
_INSTALL = "./test || true"  # which installs what it lacks. A failing test is for the baseline to report


class ShippedRule:
    name = "shipped"
    sources = ("/units/", "/runtime/", "/test")

    @property
    def programs(self) -> Tree:
        return {"python-units": _PROGRAM}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment]:
        return propose(set(files.paths))


def propose(paths: Collection[str]) -> list[Environment]:
    """Returns an environment for the top, and for each project's folder, that has such software."""
    environments = []
    for prefix in sorted(
        path.removesuffix("runtime/units.json") for path in paths if path.endswith("runtime/units.json")
    ):
        if f"{prefix}test" in paths and (not prefix or PROJECT_FOLDER.fullmatch(prefix.removesuffix("/"))):
            has_python, has_node = (f"{prefix}runtime/{name}" in paths for name in ("test.py", "node/test.mjs"))
            environments.append(
                Environment(
                    root=prefix or ".",
                    install=_INSTALL,
                    test="python-units $JUNIT_XML" if has_python else "./test",
                    checks=["./test"] if has_python and has_node else [],  # Node's units write no report
                    tests=["/units/*/tests/"],
                )
            )
    return environments
