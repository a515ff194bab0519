"""A stack: one command-line tool in POSIX shell, with no packages."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from devloop.api import (
    Bench,
    Design,
    Job,
    Outcome,
    Packages,
    Program,
    Release,
    Report,
    RoleName,
    RunJob,
    Stack,
    Toolchain,
    Tree,
    UnitDesign,
    hookimpl,
    under,
)

_GUIDES = {
    "architect": "The stack `sh` builds one command in POSIX shell, as the only unit. It starts with `sh main.sh`.",
    "coder": "Write main.sh in POSIX shell.",
    "tester": 'Write one script per test, such as test_ac1_greets.sh. Call the tool as `sh "$TOOL"`; exit 1 to fail.',
}


class ShellStack:
    name = "sh"

    def guide(self, role: RoleName, unit: UnitDesign | None) -> str:
        return _GUIDES.get(role, "")

    def design_problems(self, design: Design) -> list[str]:
        fits = [unit.runtime.kind for unit in design.units] == ["command"]
        return ["With the stack sh, the design is one command."] if self.name in design.stacks and not fits else []

    async def resolve(self, design: Design) -> Packages:
        return Packages(stack=self.name, pins=[])

    async def install(self, packages: Packages, folder: Path) -> None:
        pass

    def toolchain(self, packages: str, code: Sequence[str]) -> Toolchain:
        return Toolchain(folders=[], env={})  # every sandbox has sh

    def list_tests(self, tests: Tree) -> list[str]:
        return sorted(path for path in tests if path.startswith("test_") and path.endswith(".sh"))

    async def test(self, bench: Bench, run_job: RunJob) -> Report:
        return Report(outcomes=await self._run(bench, bench.code[bench.unit_id], run_job), finished=True, output="")

    async def survivors(self, bench: Bench, run_job: RunJob) -> list[str]:
        outcomes = await self._run(bench, {"main.sh": b""}, run_job)
        return [outcome.test for outcome in outcomes if outcome.result == "passed"]

    def release(self, design: Design, packages: Packages, waived: Mapping[str, Sequence[str]]) -> Release:
        unit = f"units/{design.entry}"
        left_out = "|".join(shlex.quote(f"{unit}/tests/{test}") for test in waived.get(design.entry, ())) or "''"
        each = f'case $test in {left_out}) ;; *) TOOL={unit}/code/main.sh sh -e "$test" ;; esac'
        test = f"for test in {unit}/tests/test_*.sh; do {each}; done"
        return Release(files={}, setup="", start=f"sh {unit}/code/main.sh", test=test, needs="A POSIX shell")

    async def _run(self, bench: Bench, code: Tree, run_job: RunJob) -> list[Outcome]:
        files, outcomes = {**under("code", code), **under("tests", bench.tests)}, []
        for test in self.list_tests(bench.tests):
            driver = Program(argv=["sh", "-ex", f"tests/{test}"], env={"TOOL": "code/main.sh"}, files=files)
            ran = (await run_job(Job(packages=[], driver=driver, timeout_s=60))).driver
            outcomes.append(Outcome(test=test, result="failed" if ran.exit_code else "passed", stack=ran.output))
        return outcomes


@hookimpl
def devloop_stacks() -> list[Stack]:
    return [ShellStack()]
