"""Gives new Python software its scaffold, and its roles their guides."""

import keyword
from pathlib import PurePosixPath

from devloop.api import Design, Environment, Machine, RoleName, Scaffold, Tree
from devloop_plugins.stacks.python.layout import FRAMEWORKS, Layout
from devloop_plugins.stacks.shared.front_end import front_end
from devloop_plugins.stacks.shared.repository import completed, own_settings, template_values
from devloop_plugins.stacks.shared.templates import render, render_files


class PythonStack:
    name = "python"

    def guide(self, role: RoleName, design: Design | None) -> str:
        if design and role in ("coder", "tester"):
            return render(f"python/guides/{role}.md", role=role, **_values(Layout(design))).strip()
        return render("python/guides/architect.md", frameworks=FRAMEWORKS).strip()

    def design_problems(self, design: Design) -> list[str]:
        pages = front_end(design)
        return [*Layout(design).all_problems(), *(pages.problems() if pages else ())]

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        layout = Layout(design)
        values = {**_values(layout), "python": machine.pythons[0]}
        environment = Environment(
            install="uv sync",
            test="pytest --continue-on-collection-errors --junitxml=$JUNIT_XML $TEST_FILES",
            checks=["ruff check", "deptry src --no-ansi"],
            tests=["/tests/"],
            release="uv sync --no-dev",
            start="./run",
        )
        wiring = f"{layout.folder}/__main__.py"
        own = Scaffold(
            files=_files(layout, values),
            environments=[environment],
            locks=["uv.lock"],
            needs=f"Python {machine.pythons[0]} or later, or uv",
            paths={unit.id: layout.owned(unit, [layout.file(unit)], wiring) for unit in layout.units},
        )
        return completed(own, self.name, design, machine, **values)


def _values(layout: Layout) -> dict[str, object]:
    names = {setting.name.lower(): setting for setting in own_settings(layout.design)}
    return {
        **template_values(layout.design),
        "layout": layout,
        "package": layout.package,
        "framework": layout.template,
        "database": layout.database,
        "fields": {f"{name}_" if keyword.iskeyword(name) else name: setting for name, setting in names.items()},
    }


def _files(layout: Layout, values: dict[str, object]) -> Tree:
    modules = [*layout.plumbing, *(["__main__"] if layout.entry.runtime.kind != "library" else [])]
    templates = {
        "pyproject.toml": "pyproject.toml",
        **{f"{layout.folder}/{name}.py": f"src/{name}.py" for name in modules},
        **{f"tests/{name}.py": f"tests/{name}.py" for name in ("conftest", "test_smoke")},
    }
    files = dict(render_files({path: f"python/templates/{name}" for path, name in templates.items()}, **values))
    for unit in layout.units:
        folders = PurePosixPath(layout.file(unit)).parents[:-2]
        files = {f"{folder}/__init__.py": b"" for folder in folders} | files
        files |= render_files({layout.file(unit): "python/templates/src/unit.py"}, unit=unit, **values)
    return files
