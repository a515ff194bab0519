"""Gives new Go software its scaffold, and its roles their guides."""

import re

from devloop.api import Design, Environment, EnvironmentFault, Machine, RoleName, Scaffold, Tree
from devloop_plugins.recipes.go import INSTALL, TEST, VET
from devloop_plugins.stacks.go.layout import ROUTERS, Layout, Router
from devloop_plugins.stacks.shared.front_end import front_end
from devloop_plugins.stacks.shared.repository import completed, template_values
from devloop_plugins.stacks.shared.templates import render, render_files

_OLDEST = 19
_WITH_PATTERNS = 22  # from which `http.ServeMux` matches methods and parameters
_INITIALISMS = {"API", "DB", "HTTP", "ID", "JWT", "SMTP", "TLS", "TTL", "URL"}


class GoStack:
    name = "go"

    def guide(self, role: RoleName, design: Design | None) -> str:
        if design and role in ("coder", "tester"):
            return render(f"go/guides/{role}.md", role=role, **_values(Layout(design))).strip()
        return render("go/guides/architect.md", routers=ROUTERS).strip()

    def design_problems(self, design: Design) -> list[str]:
        return list(Layout(design).all_problems())

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        layout, minor = Layout(design), _minor_version(machine)
        standard = Router("net/http", "*http.ServeMux", "http.NewServeMux()")
        if minor < _WITH_PATTERNS:
            standard = Router(f"{layout.module}/internal/httpx", "*httpx.Router", "&httpx.Router{}")
        values = {**_values(layout), "go": f"1.{minor}", "router": layout.router or standard}
        build = "" if layout.kind == "library" else "go build -o bin/ ./cmd/..."
        own = Scaffold(
            files=_files(layout, values, needs_router=minor < _WITH_PATTERNS and not layout.router),
            environments=[Environment(install=INSTALL, build=build, test=TEST, checks=[VET], start="./run")],
            locks=["go.sum"] if layout.required or layout.unused else [],
            needs=f"Go 1.{minor} or later" + (", and a C compiler" if layout.database == "sqlite" else ""),
            paths={unit.id: layout.paths(unit) for unit in (*layout.libraries, layout.entry)},
        )
        return completed(own, self.name, design, machine, **values)


def _minor_version(machine: Machine) -> int:
    found = re.search(r"\b1\.(\d+)", machine.go or "")
    if not found or int(found[1]) < _OLDEST:
        raise EnvironmentFault(
            f"The stack go needs Go 1.{_OLDEST} or later, and this machine has {machine.go or 'none'}. "
            "Its operator can install it with `apt install golang-go`."
        )
    return int(found[1])


def _values(layout: Layout) -> dict[str, object]:
    fields = [
        {
            "name": "".join(word if word in _INITIALISMS else word.title() or "_" for word in each.name.split("_")),
            "variable": each.name,
            "description": each.description,
            "default": each.default or "",
        }
        for each in layout.settings
    ]
    return {
        **template_values(layout.design),
        **layout.values(),
        "layout": layout,
        "module": layout.module,
        "fields": fields,
        "has_platform": bool(fields),
    }


def _files(layout: Layout, values: dict[str, object], *, needs_router: bool) -> Tree:
    kind, main = layout.kind, f"cmd/{layout.design.product}/main.go"
    by_kind = {
        "command": {main: "main.go", "internal/cli/cli.go": "cli.go", "internal/cli/smoke_test.go": "smoke_test.go"},
        "library": {"smoke_test.go": "smoke_test.go"},
        "service": {
            main: "main.go",
            **{f"internal/app/{name}": name for name in ("app.go", "routes.go", "smoke_test.go")},
            "internal/httpx/json.go": "json.go",
            **({"internal/httpx/router.go": "router.go"} if needs_router else {}),
            **({"internal/httpx/pages.go": "pages.go"} if front_end(layout.design) else {}),
        },
    }
    wanted = {
        "go.mod": "go.mod",
        **{path: f"{kind}/{name}" for path, name in by_kind[kind].items()},
        "internal/deps/deps.go": layout.unused and "deps.go",
        "internal/platform/platform.go": layout.settings and "platform/platform.go",
        "internal/platform/database.go": layout.database and "platform/database.go",
        "internal/platform/migrations/README.md": layout.database and "migrations.md",
        "internal/test/apptest/apptest.go": (kind != "library" or layout.settings) and "apptest.go",
    }
    files = dict(render_files({path: f"go/templates/{name}" for path, name in wanted.items() if name}, **values))
    for unit in [*layout.libraries, *([layout.entry] if kind == "library" else [])]:
        files |= render_files({layout.file(unit): "go/templates/unit.go"}, unit=unit, **values)
    return files
