"""Presents the Python stack to the engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from devloop.api import Bench, Design, Packages, Release, Report, RoleName, RunJob, Toolchain, Tree, UnitDesign
from devloop_plugins.stacks.python import design as designs
from devloop_plugins.stacks.python import index, interpreter, release, suite
from devloop_plugins.stacks.shared.guide import guide
from devloop_plugins.stacks.shared.units import PYTHON
from devloop_plugins.stacks.shared.verdict import Verdicts

_DRIVER = ["python", "-m", "runtime.checks.main"]


class PythonStack:
    name = PYTHON

    def __init__(self, *, test_limit_s: int = 45, retry_pauses_s: Sequence[float] = (2, 8)) -> None:
        self._verdicts = Verdicts(
            release.LAUNCH, _DRIVER, test_limit_s, suite.list_tests, suite.importers, suite.is_test_file
        )
        self._index = index.Index(retry_pauses_s)

    def guide(self, role: RoleName, unit: UnitDesign | None) -> str:
        return guide(PYTHON, role, unit, frameworks=designs.FRAMEWORKS, limit_s=self._verdicts.limit_s)

    def design_problems(self, design: Design) -> list[str]:
        return designs.problems(design)

    async def resolve(self, design: Design) -> Packages:
        return await self._index.resolve(designs.requirements(design))

    async def install(self, packages: Packages, folder: Path) -> None:
        await self._index.install([*packages.pins, *packages.test_pins], folder)

    def toolchain(self, packages: str, code: Sequence[str]) -> Toolchain:
        return interpreter.toolchain(packages, code)

    def list_tests(self, tests: Tree) -> list[str]:
        return suite.list_tests(tests)

    async def test(self, bench: Bench, run_job: RunJob) -> Report:
        return await self._verdicts.report(bench, run_job)

    async def survivors(self, bench: Bench, run_job: RunJob) -> list[str]:
        return await self._verdicts.survivors(bench, run_job)

    def release(self, design: Design, packages: Packages, waived: Mapping[str, Sequence[str]]) -> Release:
        return release.release(design, packages, waived)
