"""Proposes a recipe for software that DevLoop shipped as units, whose tests run only through its `runtime/` folder."""

from collections.abc import Collection, Sequence

from devloop.api import Environment, Files, Machine, Tree
from devloop_plugins.recipes.roots import PROJECT_FOLDER

_PYTHON = b'''#!/usr/bin/env python
"""Runs each Python unit's tests as ./test does, and joins their reports."""
import json, os, subprocess, sys
from pathlib import Path
from xml.etree import ElementTree

report, whole = Path(sys.argv[1]).absolute(), ElementTree.Element("testsuites")
# There may be no unit's test yet.
failed = subprocess.call([sys.executable, "-c", "import runtime.test"]) != 0
suite = ElementTree.SubElement(whole, "testsuite")
loads = ElementTree.SubElement(suite, "testcase", classname="runtime", name="python loads", file="runtime/test.py")
if failed:
    ElementTree.SubElement(loads, "failure", message="runtime/test.py can't be imported")
for unit in json.loads(Path("runtime/units.json").read_bytes())["tested"]["python"]:
    if not any(Path("units", unit, "tests").rglob("test_*.py")):
        continue
    env = {**os.environ, "PYTEST_ADDOPTS": f"--junitxml={report} --junit-prefix=units.{unit}.tests"}
    failed |= subprocess.call([sys.executable, "-m", "runtime.test", unit], env=env) != 0
    whole.extend(ElementTree.parse(report).getroot())
    report.unlink()
for case in whole.iter("testcase"):
    if case.get("classname", "").endswith(".tests"):  # a file that could not be loaded, which has no class
        case.attrib.update(classname="", name=f"{case.get('classname')}.{case.get('name')}")
    if (file := Path((case.get("classname") or case.get("name", "")).replace(".", "/") + ".py")).is_file():
        case.set("file", str(file))
report.write_bytes(ElementTree.tostring(whole))
sys.exit(failed)
'''
_NODE = rb"""#!/usr/bin/env node
// Runs each Node unit's tests as ./test does, and adds them to the report.
const fs = require("node:fs"), os = require("node:os"), { pathToFileURL } = require("node:url");
const url = (name) => pathToFileURL(`runtime/node/${name}.mjs`).href;
const xml = (text) => text.replace(/[\x00-\x08\x0b-\x1f]/g, "").replace(/[<>&"\n]/g, (c) => `&#${c.charCodeAt()};`);
const entry = (group, name, file, inner = "") =>
  `<testcase classname="${xml(group)}" name="${xml(name)}" file="${xml(file)}">${inner}</testcase>`;

(async () => {
  const { account, runTest, testsFolder, testsIn } = await import(url("runner"));
  const { manifest, unitNamed } = await import(url("units"));
  let cases = entry("runtime", "node loads", "runtime/node/test.mjs");
  for (const unit of manifest.tested.node.map(unitNamed).filter((each) => fs.existsSync(testsFolder(each)))) {
    const files = fs.readdirSync(testsFolder(unit), { recursive: true }).filter((file) => file.endsWith(".test.mjs"));
    for (const test of files.sort().flatMap((file) => testsIn(unit, file))) {
      const DATA_DIR = fs.mkdtempSync(`${os.tmpdir()}/data-`), settings = { DATA_DIR, TEST_FIXTURES: url("fixtures") };
      const ran = unit.waived.includes(test.id) ? { result: "skipped" } : await runTest(unit, test, 120, settings);
      fs.rmSync(DATA_DIR, { recursive: true, force: true });
      const tag = { failed: "failure", error: "error", skipped: "skipped" }[ran.result];
      const said = ran.error ? `message="${xml(`${ran.error.name ?? "Error"}: ${ran.error.message}`)}"` : "";
      if (tag && tag !== "skipped") process.exitCode = 1;
      const file = `units/${unit.id}/tests/${test.file}`, group = file.replace(/\.test\.mjs$/, "").replaceAll("/", ".");
      cases += entry(group, test.name, file, tag && `<${tag} ${said}>${ran.error ? xml(account(ran)) : ""}</${tag}>`);
    }
  }
  const report = process.argv[2], before = fs.existsSync(report) && fs.readFileSync(report, "utf8");
  const opened = before ? before.replace(/<\/testsuites>$/, "") : "<testsuites>";
  fs.writeFileSync(report, `${opened}<testsuite>${cases}</testsuite></testsuites>`);
})();
"""


class ShippedRule:
    name = "shipped"
    sources = ("/units/", "/runtime/", "/test")

    @property
    def programs(self) -> Tree:
        return {"python-units": _PYTHON, "node-units": _NODE}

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
            environments.append(environment(has_python=has_python, has_node=has_node).but(root=prefix or "."))
    return environments


def environment(*, has_python: bool, has_node: bool) -> Environment:
    """Returns how such software is installed and tested. Its `./run` and `./test` then find nothing left to install."""
    installs, releases, tests = [], [], []
    if has_python:
        installs.append(_python_install("requirements.txt", "requirements-test.txt"))
        releases.append(_python_install("requirements.txt"))
        tests.append("python-units $JUNIT_XML")
    if has_node:
        installs.append("sh -ec '. runtime/node/setup.sh; install_node_packages test --include=dev'")
        releases.append("sh -ec '. runtime/node/setup.sh'")
        tests.append(". runtime/node/setup.sh && node-units $JUNIT_XML")
    return Environment(
        install=" && ".join(installs),
        release=" && ".join(releases),
        test="; failed=$?; ".join(tests) + " && exit $failed" * (len(tests) > 1) or "./test",
        tests=["/units/*/tests/"],
    )


def _python_install(*names: str) -> str:
    """Installs as `runtime/setup.sh` does, in a fraction of its time. That takes the copies as a sign of it."""
    paths = [f"runtime/{name}" for name in names]
    install = "uv pip install --python .venv/bin/python --only-binary :all: --no-deps -r " + " -r ".join(paths)
    return f"python3 -m venv --without-pip .venv && {install} && cp {' '.join(paths)} .venv"
