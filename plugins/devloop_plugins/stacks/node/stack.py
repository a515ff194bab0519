"""Presents the Node stack to the engine."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from devloop.api import (
    Bench,
    Design,
    EnvironmentFault,
    Packages,
    Release,
    Report,
    RoleName,
    RunJob,
    Toolchain,
    Tree,
    UnitDesign,
)
from devloop_plugins.stacks.node import design as designs
from devloop_plugins.stacks.node import interpreter, registry, release, suite
from devloop_plugins.stacks.shared.guide import guide
from devloop_plugins.stacks.shared.units import NODE
from devloop_plugins.stacks.shared.verdict import Verdicts

_DRIVER = ["node", "runtime/node/checks/main.mjs"]


class NodeStack:
    name = NODE

    def __init__(self, *, test_limit_s: int = 45, retry_pauses_s: Sequence[float] = (2, 8)) -> None:
        self._verdicts = Verdicts(
            release.LAUNCH, _DRIVER, test_limit_s, suite.list_tests, suite.importers, suite.is_test_file
        )
        self._registry = registry.Registry(retry_pauses_s)

    def guide(self, role: RoleName, unit: UnitDesign | None) -> str:
        return guide(
            NODE,
            role,
            unit,
            frameworks=designs.FRAMEWORKS,
            limit_s=self._verdicts.limit_s,
            has_pages=unit and designs.has_pages(unit),
            is_installed=unit or _is_installed(),
        )

    def design_problems(self, design: Design) -> list[str]:
        return designs.problems(design)

    async def resolve(self, design: Design) -> Packages:
        return await self._registry.resolve(designs.requirements(design))

    async def install(self, packages: Packages, folder: Path) -> None:
        await self._registry.install([*packages.pins, *packages.test_pins], folder)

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


def _is_installed() -> bool:
    with suppress(EnvironmentFault):
        return bool(interpreter.find() and interpreter.program("npm"))
    return False
