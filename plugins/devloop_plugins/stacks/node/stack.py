"""Gives new TypeScript software its scaffold, and its roles their guides."""

import json

from devloop.api import Design, Environment, Machine, RoleName, Scaffold, Tree
from devloop_plugins.stacks.node.layout import FRAMEWORKS, Layout
from devloop_plugins.stacks.shared.front_end import require_node
from devloop_plugins.stacks.shared.repository import completed, template_values
from devloop_plugins.stacks.shared.templates import render, render_files

_LOCKED_COMPILER = """$(node -p 'require("./package-lock.json").packages["node_modules/typescript"].version')"""
_ENVIRONMENT = Environment(
    install="npm ci",
    build="npm run build",
    test="vitest run $TEST_FILES --reporter=default --reporter=junit --outputFile.junit=$JUNIT_XML",
    checks=["npm run typecheck", "npm run lint"],
    tests=["/tests/"],
    # The build needs the compiler, which is kept where the program can't import it.
    release=f"npm ci --omit=dev && npm install --prefix $TOOLS typescript@{_LOCKED_COMPILER}",
    start="./run",
)


class NodeStack:
    name = "node"

    def guide(self, role: RoleName, design: Design | None) -> str:
        if design and role in ("coder", "tester"):
            return render(f"node/guides/{role}.md", role=role, **_values(Layout(design))).strip()
        return render("node/guides/architect.md", frameworks=FRAMEWORKS).strip()

    def design_problems(self, design: Design) -> list[str]:
        return list(Layout(design).all_problems())

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        require_node(machine)
        layout = Layout(design)
        values = _values(layout)
        own = Scaffold(
            files={"package.json": _manifest(layout), **_files(layout, values)},
            environments=[_ENVIRONMENT],
            locks=["package-lock.json"],
            needs="Node 20.19 or later, with npm",
            paths={unit.id: layout.paths(unit) for unit in (*layout.libraries, layout.entry)},
        )
        return completed(own, self.name, design, machine, **values)


def _values(layout: Layout) -> dict[str, object]:
    camel = ((each.name.title().replace("_", ""), each) for each in layout.settings)
    return {
        **template_values(layout.design),
        **layout.values(),
        "layout": layout,
        "framework": layout.template,
        "fields": {name[0].lower() + name[1:]: each for name, each in camel},
    }


def _manifest(layout: Layout) -> bytes:
    name, kind = layout.design.product, layout.kind
    published = {"version": "0.1.0", "files": ["dist", *(["migrations"] if layout.database else [])]}
    by_kind: dict[str, dict[str, object]] = {
        "service": {"private": True},
        "command": {**published, "bin": {name: "dist/main.js"}},
        "library": {**published, "exports": "./dist/index.js"},
    }
    built_first = dict.fromkeys(["prepack", "pretest"], "npm run build")
    scripts = {
        "build": "tsc -p tsconfig.build.json",
        **({"start": "node dist/main.js"} if kind == "service" else built_first),
        "test": "vitest run",
        "typecheck": "tsc",
        "lint": "biome lint --only=correctness/noUndeclaredDependencies",
    }
    manifest = {"name": name, **by_kind[kind], "type": "module", "engines": {"node": ">=20.19"}, "scripts": scripts}
    return f"{json.dumps(manifest | {key: each for key, each in layout.packages.items() if each}, indent=2)}\n".encode()


def _files(layout: Layout, values: dict[str, object]) -> Tree:
    wanted = {
        **dict.fromkeys(["biome.json", "tsconfig.json", "tsconfig.build.json", "vitest.config.ts"], True),
        "src/main.ts": layout.kind != "library",
        "src/app.ts": layout.kind == "service",
        "src/context.ts": layout.settings,
        "src/database.ts": layout.database,
        "migrations/README.md": layout.database,
        "tests/fixtures.ts": True,
        "tests/smoke.test.ts": True,
    }
    files = dict(render_files({path: f"node/templates/{path}" for path in wanted if wanted[path]}, **values))
    for unit in (*layout.libraries, layout.entry):
        files |= render_files({f"src/{layout.module(unit)}.ts": "node/templates/src/unit.ts"}, unit=unit, **values)
    return files
